/* Python's arrays and numbers, as programs take them. */
#pragma once

#include <Python.h>

#include "binding/numpy_array.h"
#include "lanewise.h"

extern PyObject *lw_array_type; /* numpy.ndarray */

/* NULL for anything but an exact ndarray. */
static inline const numpy_array *lw_as_array(PyObject *value)
{
    return (PyObject *)Py_TYPE(value) == lw_array_type ? (const numpy_array *)value : NULL;
}

/* Of an int or a float. On failure, it leaves Python's error set. */
lw_number lw_as_number(PyObject *value);
