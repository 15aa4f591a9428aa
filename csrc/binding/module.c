/* The two functions that every call goes through. They read Python's objects themselves, which costs a fraction of
 * taking them apart in Python for cffi. The rest of lanewise._native is this folder's too, or cffi's. */
#include <Python.h>

#include "binding/launches.h"
#include "binding/unchanged.h"
#include "binding/values.h"
#include "lanewise.h"

#include <math.h>
#include <stdbool.h>

enum { FEW_VALUES = 32, TEMPORARY_ALIGNMENT = 64 };

static bool has_signature(const numpy_array *array, const lw_array *expected)
{
    if (array->rank != expected->rank)
        return false;
    for (int d = 0; d < array->rank; d++) {
        const lw_dim *dim = &expected->dims[d];
        if (array->shape[d] != dim->size || (dim->size > 1 && array->strides[d] != dim->stride))
            return false;
    }
    return PyObject_RichCompareBool(array->dtype, (PyObject *)expected->dtype, Py_EQ) == 1; /* mostly by identity */
}

/* Takes the next array's data pointer, or returns false if it is not what the program was built for. */
static bool open_array(const lw_program *program, PyObject *value, size_t slot, long trust, char **arrays)
{
    const numpy_array *array = lw_as_array(value);
    if (!array || slot >= program->array_count)
        return false;
    const lw_array *expected = &program->arrays[slot];
    const int needed = (expected->unaligned ? 0 : NUMPY_ALIGNED) | (slot ? 0 : NUMPY_WRITEABLE);
    arrays[slot] = array->data;
    return (array->flags & needed) == needed && (trust != LW_TRUST_NOTHING || has_signature(array, expected));
}

static int run_opened(const lw_program *program, long trust, char **arrays, const lw_number *scalars)
{
    if (trust != LW_TRUST_DISJOINT && lw_may_overlap(program, arrays))
        return LW_OVERLAP;
    char *temporary = program->temporary_bytes ? PyMem_Malloc(program->temporary_bytes + TEMPORARY_ALIGNMENT) : NULL;
    if (program->temporary_bytes && !temporary)
        return LW_NO_MEMORY;
    arrays[program->array_count] = temporary ? temporary + -(uintptr_t)temporary % TEMPORARY_ALIGNMENT : NULL;
    PyThreadState *state = PyEval_SaveThread();
    const int status = lw_run(program, arrays, scalars);
    PyEval_RestoreThread(state);
    if (temporary)
        PyMem_Free(temporary);
    return status;
}

/* Gives a signature the array's own lengths and strides, which it keeps in `dims`. */
static bool take_dims(lw_array *signature, const numpy_array *array, lw_dim *dims)
{
    if (array->rank != signature->rank)
        return false;
    ptrdiff_t low = 0;
    ptrdiff_t high = signature->itemsize;
    bool is_empty = false;
    for (int d = 0; d < array->rank; d++) {
        dims[d] = (lw_dim){array->shape[d], array->strides[d]};
        is_empty |= dims[d].size == 0;
        *(dims[d].stride < 0 ? &low : &high) += ((ptrdiff_t)dims[d].size - 1) * dims[d].stride;
    }
    signature->low = is_empty ? 0 : low;
    signature->high = is_empty ? 0 : high;
    signature->dims = dims;
    return true;
}

/* For a program that was compiled for other lengths and strides than these arrays have. */
static int run_with_own_dims(const lw_program *program, PyObject *result, PyObject *values, long trust, char **arrays,
                             const lw_number *scalars)
{
    lw_array *signatures =
        PyMem_Malloc(program->array_count * (sizeof(lw_array) + (LW_MAX_VIEW_RANK * sizeof(lw_dim))));
    if (!signatures)
        return LW_NO_MEMORY;
    memcpy(signatures, program->arrays, program->array_count * sizeof(lw_array));
    lw_dim *dims = (lw_dim *)(signatures + program->array_count);
    bool fits = true;
    for (size_t slot = 0, i = 0; slot < program->array_count; i++) {
        const numpy_array *array = lw_as_array(i ? PyTuple_GetItem(values, (Py_ssize_t)i - 1) : result);
        if (array) {
            fits = fits && take_dims(&signatures[slot], array, dims + (slot * LW_MAX_VIEW_RANK));
            slot++;
        }
    }
    lw_program own = *program;
    own.arrays = signatures;
    const int status = fits ? run_opened(&own, trust, arrays, scalars) : LW_MISMATCH;
    PyMem_Free(signatures);
    return status;
}

static int open_and_run(const lw_program *program, PyObject *result, PyObject *values, long trust, char **arrays,
                        lw_number *scalars)
{
    size_t slot = 0;
    size_t numbers = 0;
    if (!open_array(program, result, slot++, trust, arrays))
        return LW_MISMATCH;
    for (Py_ssize_t i = 0, count = PyTuple_Size(values); i < count; i++) {
        PyObject *value = PyTuple_GetItem(values, i);
        if (PyFloat_CheckExact(value) || PyLong_CheckExact(value))
            scalars[numbers++] = lw_as_number(value);
        else if (!open_array(program, value, slot++, trust, arrays))
            return LW_MISMATCH;
    }
    if (slot != program->array_count || numbers != program->scalar_count || (numbers && PyErr_Occurred()))
        return LW_MISMATCH;
    if (program->reads_dims && trust != LW_TRUST_NOTHING)
        return run_with_own_dims(program, result, values, trust, arrays, scalars);
    return run_opened(program, trust, arrays, scalars);
}

/* run(program's address, result, tuple of arrays and numbers[, lw_trust]) -> lw_status */
static PyObject *run(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    assert((count == 3 || count == 4) && PyTuple_Check(arguments[2]));
    const size_t size = (size_t)PyTuple_Size(arguments[2]) + 2; /* with the result and the temporary */
    lw_number few[2 * FEW_VALUES];
    lw_number *room = size <= FEW_VALUES ? few : PyMem_Malloc(2 * size * sizeof *room);
    if (!room)
        return PyErr_NoMemory();
    const long trust = count == 4 ? PyLong_AsLong(arguments[3]) : LW_TRUST_NOTHING;
    const int status =
        open_and_run(PyLong_AsVoidPtr(arguments[0]), arguments[1], arguments[2], trust, (char **)(room + size), room);
    if (room != few)
        PyMem_Free(room);
    if (status == LW_MISMATCH)
        PyErr_Clear(); /* an integer beyond float64, which Python then explains */
    return PyLong_FromLong(status);
}

static uint64_t mixed(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32);
}

static uint64_t with_array(uint64_t hash, const numpy_array *array)
{
    hash = mixed(hash, (uintptr_t)array->dtype + (array->flags & NUMPY_ALIGNED ? 1 : 0));
    for (int d = 0; d < array->rank; d++)
        hash = mixed(hash, array->shape[d] ^ ((uint64_t)array->strides[d] << 24));
    return hash;
}

enum kind { OTHER, ARRAY, FLOAT_ZERO, FLOAT_ONE, FLOAT_NAN, ANY_FLOAT, INTEGER };

/* Tells numbers apart at least as finely as compiled calls do: integers by their sign and their length in bits. */
static uint8_t kind_of(PyObject *value)
{
    if (lw_as_array(value))
        return ARRAY;
    if (PyFloat_CheckExact(value)) {
        const double x = PyFloat_AsDouble(value);
        if (isnan(x))
            return FLOAT_NAN;
        return x == 1 ? FLOAT_ONE : x == 0 && !signbit(x) ? FLOAT_ZERO : ANY_FLOAT;
    }
    int overflow = 1;
    const long long x = PyLong_CheckExact(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : 0;
    if (overflow)
        return OTHER;
    const uint64_t magnitude = x < 0 ? ~x : x;
    return INTEGER + (x < 0 ? 64 : 0) + (magnitude ? 64 - __builtin_clzll(magnitude) : 0);
}

/* fingerprint(out, tuple of values) -> bytes: each value's kind, and a hash of the arrays' signatures, which `run`
 * checks again. It is None if `out` is neither None nor an array, or if a value is no plain array or number. */
static PyObject *fingerprint(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module, (void)count;
    assert(count == 2 && PyTuple_Check(arguments[1]));
    const numpy_array *out = lw_as_array(arguments[0]);
    if (!out && arguments[0] != Py_None)
        return Py_NewRef(Py_None);
    uint64_t hash = out ? with_array(1, out) : 0;
    const Py_ssize_t size = PyTuple_Size(arguments[1]);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size + 1 + (Py_ssize_t)sizeof hash);
    if (!bytes)
        return NULL;
    uint8_t *kinds = (uint8_t *)PyBytes_AsString(bytes);
    for (Py_ssize_t i = 0; i < size; i++) {
        PyObject *value = PyTuple_GetItem(arguments[1], i);
        kinds[i] = kind_of(value);
        if (kinds[i] == OTHER) {
            Py_DECREF(bytes);
            return Py_NewRef(Py_None);
        }
        if (kinds[i] == ARRAY)
            hash = with_array(hash, lw_as_array(value));
    }
    kinds[size] = out != NULL;
    memcpy(kinds + size + 1, &hash, sizeof hash);
    return bytes;
}

static PyMethodDef functions[] = {
    {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL, NULL},
    {"run_launches", (PyCFunction)(void (*)(void))lw_run_launches, METH_FASTCALL, NULL},
    {"fingerprint", (PyCFunction)(void (*)(void))fingerprint, METH_FASTCALL, NULL},
    {"unchanged", (PyCFunction)(void (*)(void))lw_unchanged, METH_FASTCALL, NULL},
    {0},
};

PyObject *lw_init_cffi(void); /* cffi's PyInit__native, renamed by the build */

PyMODINIT_FUNC PyInit__native(void) // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
{
    PyObject *numpy = PyImport_ImportModule("numpy");
    lw_array_type = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    Py_XDECREF(numpy);
    PyObject *module = lw_array_type ? lw_init_cffi() : NULL;
    return module && PyModule_AddFunctions(module, functions) == 0 ? module : NULL;
}
