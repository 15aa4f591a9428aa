/* Runs a chain: binds each pass's instructions to the tile at hand, and calls its kernel. */
#include "drivers/driver.h"
#include "kernels/portable/elements.h"

#include <math.h>

/* Within this range a reciprocal is a normal number, so multiplying by it is within an ulp of dividing. */
static bool inverts_safely(float divisor)
{
    return fabsf(divisor) >= 0x1p-126F && fabsf(divisor) <= 0x1p126F;
}

/* The comparison with `nearest` that gives what one with the number would, since no float lies between the two. */
static lw_instruction exact_comparison(int32_t code, float nearest, const lw_number *number)
{
    const double excess = (number->value - nearest) + number->remainder;
    if (excess == 0)
        return (lw_instruction){.code = code, .value = nearest};
    if (code == LW_LT_SCALAR || code == LW_LE_SCALAR)
        return (lw_instruction){.code = excess > 0 ? LW_LE_SCALAR : LW_LT_SCALAR, .value = nearest};
    if (code == LW_GT_SCALAR || code == LW_GE_SCALAR)
        return (lw_instruction){.code = excess > 0 ? LW_GT_SCALAR : LW_GE_SCALAR, .value = nearest};
    return (lw_instruction){.code = code, .value = NAN}; /* no float equals it */
}

static void bind_value(const lw_work *work, const lw_binding *binding, size_t index)
{
    const lw_view *view = &binding->view;
    float value;
    if (view->slot == LW_SCALARS_SLOT)
        value = (float)*(const double *)lw_view_base(work, view);
    else if (view->type < LW_F64 && !view->swapped && !view->unaligned)
        value = load_element(view->type, lw_view_locate(work, view, index), 0);
    else
        lw_view_gather(work, view, LW_F32, index, 1, &value);

    lw_instruction *instruction = (lw_instruction *)work->chain_scratch + binding->instruction;
    int32_t code = work->chain->instructions[binding->instruction].code;
    if (binding->is_exact) {
        *instruction = exact_comparison(code, value, (const lw_number *)lw_view_base(work, view));
        return;
    }
    if (binding->may_invert && inverts_safely(value)) {
        code = LW_MUL_SCALAR;
        value = 1 / value;
    } else if (isnan(value) && (code == LW_MAX_SCALAR || code == LW_MIN_SCALAR)) {
        code = LW_LOAD_SCALAR;
    } else if (code == LW_QUANTIZE_SCALAR && !(value >= 0x1p-60F && value <= 0x1p6F)) {
        code = LW_DIV_SCALAR;
    }
    instruction->code = code;
    instruction->value = value;
}

static bool invert_all(float *divisors, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (!inverts_safely(divisors[i]))
            return false;
    for (size_t i = 0; i < n; i++)
        divisors[i] = 1 / divisors[i];
    return true;
}

/* Repeats one period until a tile that starts anywhere in it fits. */
static void expand_period(const lw_work *work, const lw_binding *binding)
{
    char *buffer = work->chain_scratch + binding->buffer;
    lw_view_gather(work, &binding->view, binding->type, 0, binding->period, buffer);
    if (binding->may_invert && invert_all((float *)buffer, binding->period))
        ((lw_instruction *)work->chain_scratch)[binding->instruction].code = LW_MUL;
    const int shift = lw_type_shift(binding->type);
    lw_repeat(work->kernels, buffer, binding->period << shift, (binding->period - 1 + work->chain->tile) << shift);
}

void lw_chain_begin(const lw_work *work)
{
    const lw_chain *chain = work->chain;
    lw_instruction *instructions = (lw_instruction *)work->chain_scratch;
    for (int i = 0; i < chain->instruction_count; i++)
        instructions[i] = chain->instructions[i];
    for (const lw_binding *binding = chain->bindings; binding < chain->bindings + chain->fixed_count; binding++) {
        if (binding->access == LW_ACCESS_BUFFER)
            instructions[binding->instruction].data = work->chain_scratch + binding->buffer;
        else if (binding->access == LW_ACCESS_CONSTANT)
            bind_value(work, binding, 0);
        else
            expand_period(work, binding);
    }
}

static void run_pass(const lw_work *work, const lw_pass *pass, const void *produced, size_t start, size_t n)
{
    lw_instruction *instructions = (lw_instruction *)work->chain_scratch;
    const lw_instruction *program = instructions + pass->first_instruction;
    const lw_binding *binding = work->chain->bindings + pass->first_binding;
    for (const lw_binding *end = binding + pass->binding_count; binding < end; binding++) {
        const lw_view *view = &binding->view;
        void **data = &instructions[binding->instruction].data;
        char *buffer = work->chain_scratch + binding->buffer;
        switch (binding->access) {
        case LW_ACCESS_PRODUCED: *data = (void *)produced; break;
        case LW_ACCESS_READ: *data = (void *)lw_view_read(work, view, binding->type, start, n, buffer); break;
        case LW_ACCESS_PERIODIC: *data = buffer + ((start % binding->period) << lw_type_shift(binding->type)); break;
        case LW_ACCESS_PER_ROW: bind_value(work, binding, start); break;
        default:
            *data = binding->type == view->type ? lw_view_run(work, view, start, n) : NULL;
            if (pass->kernel == LW_PASS_MOVE) {
                if (*data != program->data)
                    lw_view_write(work, view, binding->type, start, n, program->data);
                return;
            }
            if (!*data) {
                *data = buffer;
                work->kernels->passes[pass->kernel](program, n);
                lw_view_write(work, view, binding->type, start, n, buffer);
                return;
            }
        }
    }
    work->kernels->passes[pass->kernel](program, n);
}

void lw_chain_run(const lw_work *work, const void *produced, size_t start, size_t n)
{
    const lw_chain *chain = work->chain;
    for (size_t done = 0, count; done < n; done += count) {
        count = lw_min(n - done, chain->tile);
        if (chain->row)
            count = lw_min(count, chain->row - ((start + done) % chain->row));
        const char *part = produced ? (const char *)produced + (done << lw_type_shift(chain->produced_type)) : NULL;
        for (int p = 0; p < chain->pass_count; p++)
            run_pass(work, &chain->passes[p], part, start + done, count);
    }
}

void lw_chain_run_rows(const lw_work *work, lw_produced block)
{
    if (block.step == block.n && block.pitch == (ptrdiff_t)(block.n << lw_type_shift(work->chain->produced_type))) {
        lw_chain_run(work, block.data, block.start, block.rows * block.n);
        return;
    }
    for (size_t r = 0; r < block.rows; r++)
        lw_chain_run(work, block.data + ((ptrdiff_t)r * block.pitch), block.start + (r * block.step), block.n);
}

void lw_drive_chain(const lw_work *work, size_t begin, size_t end)
{
    const lw_span *span = work->parameters;
    const size_t start = begin * span->unit;
    const size_t n = lw_min(end * span->unit, span->count) - start;
    /* NumPy's arrays start 16 bytes into a cache line. A short first run keeps the others' vectors within lines. */
    const lw_view *result = &work->chain->result;
    const uintptr_t address = n >= 4096 && !work->chain->row ? (uintptr_t)lw_view_run(work, result, start, n) : 0;
    const size_t head = (-address % 64) >> lw_type_shift(result->type);
    lw_chain_run(work, NULL, start, head);
    lw_chain_run(work, NULL, start + head, n - head);
}
