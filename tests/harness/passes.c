/* The slots of lw_kernels.passes: every opcode, the activations, and the operations in the elements' own type. */
#include "harness.h"
#include "kernels/portable/elements.h"

#include <math.h>

#define EACH_LENGTH(n) for (size_t index = 0, n; ((n) = LENGTHS[index]); index++) /* NOLINT(bugprone-macro-paren*) */
#define COUNT(array) (sizeof(array) / sizeof *(array))

static bool adds_scaled(int code)
{
    return code >= LW_ADD_SCALED_F32 && code <= LW_ADD_SCALED_U8;
}

static bool stores(int code)
{
    return code >= LW_STORE_F32 && code <= LW_STORE_BOOL;
}

static int operand_type(int code)
{
    if (code <= LW_LOAD_BOOL)
        return code - LW_LOAD_F32;
    if (stores(code))
        return code - LW_STORE_F32;
    if (adds_scaled(code))
        return code - LW_ADD_SCALED_F32;
    return code == LW_MUL_F16 || code == LW_MAX_F16 || code == LW_MIN_F16 ? LW_F16 : LW_F32;
}

/* Vector tiers fuse a scaled sum, so its product must be exact: a scale of 1 or -1, or plain values. */
static lw_instruction random_step(int code, size_t n, values kind)
{
    static const float scalars[] = {1, -1, 0.375F, 2.5F, 0, -0.0F, -7, INFINITY, -INFINITY, 0x1p-140F, 0.1F};
    const size_t choices = !adds_scaled(code) ? COUNT(scalars) : kind == PLAIN ? 4 : 2;
    const float value = scalars[draw(choices)];
    return (lw_instruction){code, value, buffer(operand_type(code), n, kind)};
}

/* Loads any type, runs `count` steps of which the first is `code`, and stores any type, or in place. */
static void run_program(const lw_kernels *kernels, int code, size_t count, size_t n)
{
    const values kind = draw(4) ? ANY : PLAIN;
    lw_instruction program[24] = {0};
    lw_instruction *step = program;
    *step++ = random_step(count == 1 ? LW_LOAD_F32 : LW_LOAD_F32 + (int)draw(LW_BOOL + 1), n, kind);
    for (size_t i = 0; i < count; i++, code = 1 + (int)draw(LW_OPCODE_COUNT - 1)) {
        *step++ = random_step(code == LW_QUANTIZE_SCALAR ? LW_DIV_SCALAR : code, n, kind);
        if (code == LW_SELECT || code == LW_SELECT_SCALAR)
            *step++ = (lw_instruction){.data = buffer(LW_BOOL, n, ANY)};
    }
    if (draw(2))
        *step = (lw_instruction){.code = LW_STORE_F32 + operand_type(program->code), .data = program->data};
    else
        *step = random_step(count == 1 ? LW_STORE_F32 : LW_STORE_F32 + (int)draw(LW_BOOL + 1), n, ANY);
    kernels->passes[LW_PASS_REGISTERS](program, n);
}

/* Quotients a few ulps from a tie, rare or common among others, with and without a zero point. */
static void check_quantize(int slot, size_t n)
{
    const float divisor = ldexpf(1 + ((float)draw(1 << 23) * 0x1p-23F), 5 - (int)draw(draw(2) ? 12 : 66));
    const int type = (const int[]){LW_I8, LW_U8, LW_I16}[draw(slot == LW_PASS_REGISTERS ? 3 : 2)];
    const size_t range = type == LW_I16 ? 65536 : 1024;
    const float zero_point = (float)draw(521) - 260;
    CASE(kernels, "quantize by %a to type %d, n = %zu", divisor, type, n)
    {
        const int source = draw(4) ? LW_F32 : LW_F16;
        void *x = buffer(source, n, (values)draw(3));
        for (size_t i = 0, apart = draw(2) ? 2 : 200; i < n; i += 1 + draw(apart)) {
            const float tie = (float)draw(range) - ((float)(range - 1) / 2);
            store_element(source, x, i, tie * divisor * (1 + (((float)draw(5) - 2) * 0x1p-23F)));
        }
        lw_instruction program[6] = {{LW_LOAD_F32 + source, 0, x},
                                     {LW_QUANTIZE_SCALAR, divisor, NULL},
                                     {LW_ROUND, 0, NULL},
                                     {LW_ADD_SCALAR, zero_point, NULL}};
        const size_t store = draw(2) ? 2 : 4;
        program[store] = (lw_instruction){LW_STORE_F32 + type, 0, buffer(type, n, ANY)};
        program[store + 1].code = LW_END;
        kernels->passes[slot](program, n);
    }
}

/* Two tensors of float16, a fair share of whose pairs are zeros of either sign; sometimes in place. */
static void check_extremes(int code, size_t n)
{
    CASE(kernels, "opcode %d alone, n = %zu", code, n)
    {
        void *a = buffer(LW_F16, n, ANY);
        void *b = buffer(LW_F16, n, ANY);
        for (size_t i = 0; i < n; i += 1 + draw(8)) {
            store_element(LW_F16, a, i, draw(2) ? 0 : -0.0F);
            store_element(LW_F16, b, i, draw(2) ? 0 : -0.0F);
        }
        void *const results[] = {a, b, buffer(LW_F16, n, ANY)};
        const lw_instruction program[4] = {{LW_LOAD_F16, 0, a}, {code, 0, b}, {LW_STORE_F16, 0, results[draw(3)]}};
        kernels->passes[LW_PASS_EXTREME_F16](program, n);
    }
}

/* With and without each optional step. The scales make products exact, since only vector tiers fuse the sum. */
static void check_add_bytes(int type, size_t n)
{
    static const float scales[] = {1, -1, 0.375F, 0.5F, 2.5F, 0};
    static const float bounds[] = {0, 6, -20.5F, 21.5F, 100.25F, -300, 1e20F, -INFINITY};
    CASE(kernels, "sum of bytes of type %d, n = %zu", type, n)
    {
        void *const arrays[] = {buffer(type, n, ANY), buffer(type, n, ANY), buffer(type, n, ANY)};
        lw_instruction program[7] = {{LW_LOAD_F32 + type, 0, arrays[0]}};
        lw_instruction *step = program + 1;
        if (draw(2))
            *step++ = (lw_instruction){LW_MUL_SCALAR, scales[draw(COUNT(scales))], NULL};
        *step++ = (lw_instruction){LW_ADD_SCALED_F32 + type, scales[draw(COUNT(scales))], arrays[1]};
        if (draw(2))
            *step++ = (lw_instruction){LW_MAX_SCALAR, bounds[draw(COUNT(bounds))], NULL};
        if (draw(2))
            *step++ = (lw_instruction){LW_MIN_SCALAR, bounds[draw(COUNT(bounds))], NULL};
        *step = (lw_instruction){LW_STORE_F32 + type, 0, arrays[draw(3)]};
        kernels->passes[LW_PASS_ADD_BYTES](program, n);
    }
}

/* The weights make products exact, since only vector tiers fuse the sum. */
static void check_weighted_sum(size_t terms, size_t n)
{
    static const float weights[] = {1, -1, 0.375F, 0.5F, 2.5F, 0};
    CASE(kernels, "weighted sum of %zu, n = %zu", terms, n)
    {
        lw_instruction program[LW_SUM_TERMS + 3] = {{LW_LOAD_F32, 0, buffer(LW_F32, n, PLAIN)}};
        lw_instruction *step = program + 1;
        const size_t special = draw(n);
        ((float *)program->data)[special] = draw(2) ? NAN : INFINITY;
        if (draw(2))
            *step++ = (lw_instruction){LW_MUL_SCALAR, weights[draw(COUNT(weights))], NULL};
        for (size_t t = 1; t < terms; t++) {
            const float weight = weights[draw(COUNT(weights))];
            *step++ = (lw_instruction){LW_ADD_SCALED_F32, weight, buffer(LW_F32, n, PLAIN)};
        }
        void *const results[] = {program->data, step[-1].data, buffer(LW_F32, n, ANY)};
        *step = (lw_instruction){LW_STORE_F32, 0, results[draw(3)]};
        kernels->passes[LW_PASS_WEIGHTED_SUM](program, n);
    }
}

static void check_shortcuts(void)
{
    for (size_t round = 0; CHECKS(passes[LW_PASS_WEIGHTED_SUM]) && round < 2 * (LW_SUM_TERMS - 1); round++)
        EACH_LENGTH(n) check_weighted_sum(2 + (round / 2), n);
    for (int round = 0; CHECKS(passes[LW_PASS_QUANTIZE]) && round < 30; round++)
        EACH_LENGTH(n) check_quantize(LW_PASS_QUANTIZE, n);
    for (int round = 0; CHECKS(passes[LW_PASS_ADD_BYTES]) && round < 20; round++)
        EACH_LENGTH(n) check_add_bytes(round % 2 ? LW_I8 : LW_U8, n);
    for (int round = 0; CHECKS(passes[LW_PASS_EXTREME_F16]) && round < 6; round++)
        EACH_LENGTH(n) check_extremes(round % 2 ? LW_MAX_F16 : LW_MIN_F16, n);
}

static void check_registers(void)
{
    if (!CHECKS(passes[LW_PASS_REGISTERS]))
        return;
    for (int round = 0; round < 30; round++)
        EACH_LENGTH(n) check_quantize(LW_PASS_REGISTERS, n);
    for (int code = LW_END + 1; code < LW_OPCODE_COUNT; code++) {
        EACH_LENGTH(n)
        {
            CASE(kernels, "opcode %d, n = %zu", code, n) run_program(kernels, code, 1, n);
            if (n < 300)
                CASE(kernels, "a chain from opcode %d, n = %zu", code, n) run_program(kernels, code, 2 + draw(4), n);
        }
    }
}

static void check_activation(int slot)
{
    static const float parameters[] = {1, 0.5F, 3, 2.25F, 5, 0.1F, -0.5F, -1, -4, 0};
    const size_t choices = slot == LW_PASS_POW ? COUNT(parameters) : 6;
    EACH_LENGTH(n)
    {
        const float parameter = parameters[index % choices];
        CASE(kernels, "activation %d of %g, n = %zu", slot, parameter, n)
        {
            void *source = buffer(LW_F32, n, ANY);
            const lw_instruction program[] = {{.value = parameter, .data = source},
                                              {.data = draw(2) ? source : buffer(LW_F32, n, ANY)}};
            const bool is_gelu = slot == LW_PASS_GELU || slot == LW_PASS_GELU_TANH;
            tolerate(0x1p-20, is_gelu ? 0x1p-24 : 0x1p-147);
            kernels->passes[slot](program, n);
        }
    }
}

static bool has_operator(int type, int code)
{
    if (type == LW_F64 || type == LW_I32)
        return type == LW_F64 || code != LW_OP_DIV;
    if (type == LW_F32 || type == LW_F16)
        return code == LW_OP_ADD || code == LW_OP_SUB || code == LW_OP_MUL;
    return code <= LW_OP_MIN;
}

/* Two sources and a result, which is one of them or a third. */
static void add_operands(lw_instruction *program, int type, size_t n)
{
    program[0].data = buffer(type, n, ANY);
    program[1].data = buffer(type, n, ANY);
    const size_t place = draw(3);
    program[2].data = place < 2 ? program[place].data : buffer(type, n, ANY);
}

static void check_binary(int slot, int type)
{
    for (int code = 0; code < LW_OP_COUNT; code++) {
        if (!has_operator(type, code))
            continue;
        EACH_LENGTH(n) CASE(kernels, "operator %d on type %d, n = %zu", code, type, n)
        {
            lw_instruction program[3] = {{.code = code}};
            add_operands(program, type, n);
            kernels->passes[slot](program, n);
        }
    }
}

static void check_select(int slot, int type)
{
    EACH_LENGTH(n) CASE(kernels, "select on type %d, n = %zu", type, n)
    {
        lw_instruction program[4] = {{.data = buffer(LW_BOOL, n, ANY)}};
        add_operands(program + 1, type, n);
        kernels->passes[slot](program, n);
    }
}

static void check_narrow(void)
{
    EACH_LENGTH(n) CASE(kernels, "narrow, n = %zu", n)
    {
        void *source = buffer(LW_F64, n, ANY);
        kernels->passes[LW_PASS_NARROW]((lw_instruction[]){{.data = source}, {.data = buffer(LW_F32, n, ANY)}}, n);
    }
}

static void check_scale(int type, size_t n)
{
    CASE(kernels, "scale of type %d, n = %zu", type, n)
    {
        lw_scaled_rows s = {.rows = 1 + draw(n < 200 && !draw(8) ? 140 : 3), .n = n};
        s.by_rows = draw(2);
        s.epilogue = draw_clamp();
        const size_t operands = 1 + draw(3);
        const values kind = draw(2) ? RARE : PLAIN; /* float16 holds the latter, which may then be applied in it */
        s.epilogue.scales = operands & 1 ? buffer(LW_F32, s.by_rows ? s.rows : n, kind) : NULL;
        s.epilogue.biases = operands & 2 ? buffer(LW_F32, s.by_rows ? s.rows : n, kind) : NULL;
        s.dst = buffer(type, s.rows * n, ANY);
        s.src = draw(2) ? s.dst : buffer(type, s.rows * n, RARE);
        kernels->scale[type](&s);
    }
}

void check_passes(void)
{
    for (int type = LW_F32; type <= LW_F16; type++)
        for (int again = 0; CHECKS(scale[type]) && again < 24; again++)
            EACH_LENGTH(n) check_scale(type, n);
    static const int binary_types[] = {LW_F32, LW_F16, LW_I8, LW_U8, LW_I16, LW_U16, LW_I32, LW_F64};
    static const int select_types[] = {LW_U8, LW_U16, LW_I32};
    check_registers();
    check_shortcuts();
    for (int slot = LW_PASS_EXP; slot <= LW_PASS_POW; slot++)
        if (CHECKS(passes[slot]))
            check_activation(slot);
    for (int slot = LW_PASS_BINARY_F32; slot <= LW_PASS_BINARY_F64; slot++)
        if (CHECKS(passes[slot]))
            check_binary(slot, binary_types[slot - LW_PASS_BINARY_F32]);
    for (int slot = LW_PASS_SELECT_8; slot <= LW_PASS_SELECT_32; slot++)
        if (CHECKS(passes[slot]))
            check_select(slot, select_types[slot - LW_PASS_SELECT_8]);
    if (CHECKS(passes[LW_PASS_NARROW]))
        check_narrow();
}
