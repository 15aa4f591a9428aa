/* NumPy's arrays, read without its headers. */
#pragma once

#include <Python.h>

#include <stddef.h>

/* The start of NumPy's array object. NumPy 1 and 2 share it, since their C API reads these fields inline. */
typedef struct {
    PyObject head;
    char *data;
    int rank;
    const size_t *shape;
    const ptrdiff_t *strides;
    const PyObject *base;
    PyObject *dtype;
    int flags;
} numpy_array;

enum { NUMPY_C_CONTIGUOUS = 0x1, NUMPY_ALIGNED = 0x100, NUMPY_WRITEABLE = 0x400 };
