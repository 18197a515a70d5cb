// The C side of the Python package's hooks. `tools/python/autokernel/_hooks.py` is the other.
#pragma once

#include <inject/pytorch/python_api.hpp>

#include <autokernel/model/profile.hpp>

namespace pytorch {

/// Adds our functions to a Python module. Returns false if that was done before. Needs the GIL.
bool add_python_functions(PyObject* module);

/// For a Python process that did not run our sitecustomize, as under `python -I` or with a
/// PYTHONPATH of its own: has its main thread install the hooks now. Does nothing elsewhere.
void hook_python_late();

/// Fills in the fields of PyTorch's ops, and warns of what the hooks could not record.
void finish_profile(autokernel::Profile& profile);

}  // namespace pytorch
