/* Every call of a fused function asks this, and in Python it would cost as much as the rest of a small call. */
#include "binding/unchanged.h"

#include "binding/numpy_array.h"

#include <stdbool.h>

static bool is_still_bound(PyObject *binding)
{
    PyObject *found = PyTuple_GetItem(binding, 0);
    PyObject *names = PyTuple_GetItem(binding, 1);
    Py_ssize_t next = 0;
    if (PyDict_CheckExact(found)) {
        found = PyDict_GetItem(found, PyTuple_GetItem(names, next++));
        found = found ? found : Py_Ellipsis;
    }
    Py_INCREF(found);
    for (const Py_ssize_t count = PyTuple_Size(names); found && next < count; next++) {
        PyObject *owner = found;
        found = PyObject_GetAttr(owner, PyTuple_GetItem(names, next));
        Py_DECREF(owner);
    }
    const bool is_same = found == PyTuple_GetItem(binding, 2);
    Py_XDECREF(found);
    return is_same;
}

static bool list_holds(PyObject *list, PyObject *items)
{
    const Py_ssize_t count = PyTuple_Size(items);
    bool is_same = PyList_Size(list) == count;
    for (Py_ssize_t i = 0; is_same && i < count; i++)
        is_same = PyList_GetItem(list, i) == PyTuple_GetItem(items, i);
    return is_same;
}

static bool dict_holds(PyObject *dict, PyObject *items)
{
    bool is_same = 2 * PyDict_Size(dict) == PyTuple_Size(items);
    PyObject *key = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t i = 0, position = 0; is_same && PyDict_Next(dict, &position, &key, &value); i += 2)
        is_same = key == PyTuple_GetItem(items, i) && value == PyTuple_GetItem(items, i + 1);
    return is_same;
}

static bool array_holds(PyObject *object, PyObject *bytes, const numpy_array *before)
{
    const numpy_array *array = (const numpy_array *)object;
    if (array->dtype != before->dtype || array->rank != before->rank)
        return false;
    for (int d = 0; d < array->rank; d++) {
        if (array->shape[d] != before->shape[d])
            return false;
    }
    if (array->flags & NUMPY_C_CONTIGUOUS)
        return memcmp(array->data, PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)) == 0;
    PyObject *now = PyObject_CallMethod(object, "tobytes", NULL);
    const bool is_same = now && PyObject_RichCompareBool(now, bytes, Py_EQ) == 1;
    Py_XDECREF(now);
    return is_same;
}

static bool still_holds(PyObject *contents)
{
    PyObject *holder = PyTuple_GetItem(contents, 0);
    PyObject *held = PyTuple_GetItem(contents, 1);
    if (PyTuple_Size(contents) == 3)
        return array_holds(holder, held, (const numpy_array *)PyTuple_GetItem(contents, 2));
    return PyList_Check(holder) ? list_holds(holder, held) : dict_holds(holder, held);
}

static bool all_pass(PyObject *entries, bool (*test)(PyObject *))
{
    for (Py_ssize_t i = 0, count = PyTuple_Size(entries); i < count; i++) {
        if (!test(PyTuple_GetItem(entries, i)))
            return false;
    }
    return true;
}

PyObject *lw_unchanged(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module, (void)count;
    assert(count == 2 && PyTuple_Check(arguments[0]) && PyTuple_Check(arguments[1]));
    if (all_pass(arguments[0], is_still_bound) && all_pass(arguments[1], still_holds))
        return Py_NewRef(Py_True);
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return NULL; /* such as KeyboardInterrupt */
    PyErr_Clear();
    return Py_NewRef(Py_False);
}
