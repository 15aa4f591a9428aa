#pragma once

#include <Python.h>

/* unchanged(bindings, contents) -> bool: whether all that a fused function can read is as it was.
 *
 * Each binding is (root, names, expected). The names are looked up one after the other: as attributes, except that the
 * first is a key if the root is a dict, where a missing one gives Ellipsis. The last must give `expected` itself.
 * Each of the contents is (list, its items), (dict, its keys and values in turns), or (array, its bytes, a view of it).
 * Whatever a look-up raises counts as a change. */
PyObject *lw_unchanged(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
