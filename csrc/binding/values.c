#include "binding/values.h"

#include "kernels/shared/chain/wide.h"

#include <math.h>

PyObject *lw_array_type;

/* For an integer that a double may not hold. On failure, it leaves Python's error set. */
static lw_number split_integer(PyObject *integer, double nearest)
{
    PyObject *rounded = PyLong_FromDouble(nearest);
    PyObject *difference = rounded ? PyNumber_Subtract(integer, rounded) : NULL;
    const double remainder = difference ? PyLong_AsDouble(difference) : 0;
    Py_XDECREF(rounded);
    Py_XDECREF(difference);
    if (fabs(nearest) <= 0x1p64)
        return lw_rounded_to_odd((lw_number){nearest, remainder});         /* as an element of an array would be */
    return (lw_number){nearest, fmax(-0x1p126, fmin(remainder, 0x1p126))}; /* kernels take it as a float */
}

lw_number lw_as_number(PyObject *value)
{
    const double nearest = PyFloat_AsDouble(value);
    return PyLong_CheckExact(value) && fabs(nearest) >= 0x1p53 ? split_integer(value, nearest)
                                                               : (lw_number){nearest, 0};
}
