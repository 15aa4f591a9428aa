/* Runs all the kernels of a graph in one call. */
#include "binding/launches.h"

#include "binding/values.h"

#include <stdbool.h>
#include <time.h>

/* Looking for signals takes the GIL, which a busy thread gives up only after 5 ms. */
static const double seconds_between_signals = 0.1;

enum { INTERRUPTED = -1 }; /* in place of an lw_status, with an exception set */

/* The arguments of one launch, within those of all. */
typedef struct {
    char **arrays;
    lw_number *scalars;
} launch_values;

typedef struct {
    PyThreadState *state; /* for taking the GIL back */
    double last_look;
} signal_watch;

static const lw_program *program_of(const lw_launch *launch)
{
    return (const lw_program *)launch->program; // NOLINT(performance-no-int-to-ptr)
}

static launch_values values_after(launch_values values, const lw_program *program)
{
    return (launch_values){values.arrays + program->array_count + 1, values.scalars + program->scalar_count};
}

static int open_launch(const lw_launch *launch, PyObject *slots, launch_values values)
{
    const lw_program *program = program_of(launch);
    values.arrays[program->array_count] = NULL;
    for (size_t i = 0; i < program->array_count + (program->temporary_bytes ? 1 : 0); i++) {
        const numpy_array *array = lw_as_array(PyList_GetItem(slots, (Py_ssize_t)launch->arrays[i].slot));
        const bool may_be_unaligned = i < program->array_count && program->arrays[i].unaligned;
        const int needed = (may_be_unaligned ? 0 : NUMPY_ALIGNED) | (i ? 0 : NUMPY_WRITEABLE);
        if (!array || (array->flags & needed) != needed)
            return LW_MISMATCH;
        values.arrays[i] = array->data + launch->arrays[i].offset;
    }
    for (size_t i = 0; i < program->scalar_count; i++)
        values.scalars[i] = lw_as_number(PyList_GetItem(slots, (Py_ssize_t)launch->scalars[i]));
    if (program->scalar_count && PyErr_Occurred())
        return LW_MISMATCH;
    return launch->writes_out && lw_may_overlap(program, values.arrays) ? LW_OVERLAP : LW_DONE;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Whether a signal's handler has raised an exception. */
static bool is_interrupted(signal_watch *watch)
{
    if (seconds() - watch->last_look < seconds_between_signals)
        return false;
    PyEval_RestoreThread(watch->state);
    const bool has_raised = PyErr_CheckSignals() != 0;
    watch->state = PyEval_SaveThread();
    watch->last_look = seconds();
    return has_raised;
}

static PyObject *failure(int status, size_t index)
{
    return PyErr_Occurred() ? NULL : Py_BuildValue("in", status, (Py_ssize_t)index);
}

/* Runs a launch, or the block that begins with it. */
static int run_launch(const lw_launch *launch, launch_values values, signal_watch *watch)
{
    if (launch->block) {
        lw_call calls[LW_MOST_BLOCK_LAYERS];
        for (size_t i = 0; i < launch->block->layer_count; i++) {
            calls[i] = (lw_call){program_of(launch + i), values.arrays, values.scalars};
            values = values_after(values, calls[i].program);
        }
        const int status = lw_run_block(launch->block, calls);
        return status == LW_DONE && is_interrupted(watch) ? INTERRUPTED : status;
    }
    const lw_program *program = program_of(launch);
    for (size_t stage = 0; stage < program->stage_count; stage++) {
        const int status = lw_run_stages(program, stage, stage + 1, values.arrays, values.scalars);
        if (status != LW_DONE)
            return status;
        if (is_interrupted(watch))
            return INTERRUPTED;
    }
    return LW_DONE;
}

static PyObject *open_and_run(const lw_launch_list *list, PyObject *slots, launch_values first)
{
    launch_values values = first;
    for (size_t i = 0; i < list->launch_count; i++) {
        const int status = open_launch(&list->launches[i], slots, values);
        if (status != LW_DONE)
            return failure(status, i);
        values = values_after(values, program_of(&list->launches[i]));
    }

    signal_watch watch = {PyEval_SaveThread(), seconds()};
    values = first;
    for (size_t i = 0; i < list->launch_count;) {
        const lw_launch *launch = &list->launches[i];
        const int status = run_launch(launch, values, &watch);
        if (status != LW_DONE) {
            PyEval_RestoreThread(watch.state);
            return failure(status, i);
        }
        for (size_t left = launch->block ? launch->block->layer_count : 1; left; left--)
            values = values_after(values, program_of(&list->launches[i++]));
    }
    PyEval_RestoreThread(watch.state);
    return Py_NewRef(Py_None);
}

PyObject *lw_run_launches(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module, (void)count;
    assert(count == 2 && PyList_Check(arguments[1]));
    const lw_launch_list *list = PyLong_AsVoidPtr(arguments[0]);
    lw_number *room = PyMem_Malloc(list->scalar_count * sizeof(lw_number) + list->array_count * sizeof(char *));
    if (!room)
        return PyErr_NoMemory();
    PyObject *outcome = open_and_run(list, arguments[1], (launch_values){(char **)(room + list->scalar_count), room});
    PyMem_Free(room);
    return outcome;
}
