// The parts of Python's C API that we use, found at run time so that one binary serves every
// Python.
#pragma once

#include <dlfcn.h>
#include <sys/types.h>

#include <cstdint>

namespace pytorch {

struct PyObject;

/// PyMethodDef, for a function that takes an array of arguments.
struct PyMethod {
  const char* name;
  PyObject* (*function)(PyObject* module, PyObject* const* arguments, ssize_t count);
  int flags = 0x80;  // METH_FASTCALL
  const char* doc = nullptr;
};

/// The bits of a type's flags that mark it as one of these types, or as a subclass.
enum PyTypeFlag : std::uint32_t {
  py_list = 1U << 25U,
  py_tuple = 1U << 26U,
  py_dict = 1U << 29U,
};

/// Converts to a pointer to the symbol, which is null if this Python lacks it.
struct PySymbol {
  const char* name;

  template <class Pointer>
  operator Pointer*() const {  // NOLINT(google-explicit-constructor)
    void* address = dlsym(RTLD_DEFAULT, name);
    if (address == nullptr) static_cast<void>(dlerror());
    return reinterpret_cast<Pointer*>(address);
  }
};

/// Every Python from 3.10 on has all of these but `frame_variable`, which came with 3.12.
struct PythonApi {
  // These five need no GIL.
  int (*add_pending_call)(int (*)(void*), void*) = PySymbol{"Py_AddPendingCall"};
  void* (*this_thread)() = PySymbol{"PyGILState_GetThisThreadState"};
  int (*line_of)(PyObject* code, int offset) = PySymbol{"PyCode_Addr2Line"};
  ssize_t (*text_length)(PyObject*) = PySymbol{"PyUnicode_GetLength"};
  std::uint32_t (*character)(PyObject*, ssize_t) = PySymbol{"PyUnicode_ReadChar"};

  PyObject* none = PySymbol{"_Py_NoneStruct"};
  PyObject* code_type = PySymbol{"PyCode_Type"};
  PyObject* int_type = PySymbol{"PyLong_Type"};
  PyObject* bool_type = PySymbol{"PyBool_Type"};
  PyObject* float_type = PySymbol{"PyFloat_Type"};
  PyObject* text_type = PySymbol{"PyUnicode_Type"};
  PyObject** exception_type = PySymbol{"PyExc_Exception"};

  void (*keep)(PyObject*) = PySymbol{"Py_IncRef"};
  void (*release)(PyObject*) = PySymbol{"Py_DecRef"};
  PyObject* (*error)() = PySymbol{"PyErr_Occurred"};
  int (*error_is)(PyObject*) = PySymbol{"PyErr_ExceptionMatches"};
  void (*clear_error)() = PySymbol{"PyErr_Clear"};
  void (*fetch_error)(PyObject**, PyObject**, PyObject**) = PySymbol{"PyErr_Fetch"};
  void (*restore_error)(PyObject*, PyObject*, PyObject*) = PySymbol{"PyErr_Restore"};
  PyObject* (*call)(PyObject*, ...) = PySymbol{"PyObject_CallFunctionObjArgs"};
  PyObject* (*run)(const char*, int, PyObject*, PyObject*, void*) = PySymbol{"PyRun_StringFlags"};
  PyObject* (*build)(const char*, ...) = PySymbol{"Py_BuildValue"};
  int (*add_functions)(PyObject*, PyMethod*) = PySymbol{"PyModule_AddFunctions"};
  PyObject* (*frame)() = PySymbol{"PyEval_GetFrame"};
  PyObject* (*frame_variable)(PyObject*, PyObject*) = PySymbol{"PyFrame_GetVar"};
  PyObject* (*weak_reference)(PyObject*, PyObject*) = PySymbol{"PyWeakref_NewRef"};
  int (*is_subtype)(PyObject*, PyObject*) = PySymbol{"PyType_IsSubtype"};
  unsigned long (*type_flags)(PyObject*) = PySymbol{"PyType_GetFlags"};
  long long (*to_integer)(PyObject*) = PySymbol{"PyLong_AsLongLong"};
  PyObject* (*to_text)(PyObject*) = PySymbol{"PyObject_Str"};
  const char* (*utf8)(PyObject*, ssize_t*) = PySymbol{"PyUnicode_AsUTF8AndSize"};
  ssize_t (*tuple_size)(PyObject*) = PySymbol{"PyTuple_Size"};
  PyObject* (*tuple_item)(PyObject*, ssize_t) = PySymbol{"PyTuple_GetItem"};
  ssize_t (*list_size)(PyObject*) = PySymbol{"PyList_Size"};
  PyObject* (*list_item)(PyObject*, ssize_t) = PySymbol{"PyList_GetItem"};
  int (*next_item)(PyObject*, ssize_t*, PyObject**, PyObject**) = PySymbol{"PyDict_Next"};
};

/// Call it first once Python has been loaded.
inline const PythonApi& python() {
  static const PythonApi api;
  return api;
}

}  // namespace pytorch
