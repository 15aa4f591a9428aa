#pragma once

#include <Python.h>

/* run_launches(address of an lw_launch_list, list of slots) -> None, or (lw_status, index of the launch that failed)
 *
 * The arrays' signatures are trusted. LW_MISMATCH and LW_OVERLAP are found before anything runs. Python's signal
 * handlers get their turn between stages, and what one raises ends the run. */
PyObject *lw_run_launches(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
