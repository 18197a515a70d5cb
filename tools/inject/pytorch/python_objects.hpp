// Small helpers for Python's objects. All need the GIL.
#pragma once

#include <inject/pytorch/checked_memory.hpp>
#include <inject/pytorch/python_api.hpp>

#include <cstddef>
#include <memory>
#include <string_view>

namespace pytorch {

struct Release {
  void operator()(PyObject* object) const { python().release(object); }
};

/// Owns one reference.
using Owned = std::unique_ptr<PyObject, Release>;

/// Returns a new reference.
inline PyObject* kept(PyObject* object) {
  python().keep(object);
  return object;
}

/// Holds in every build of Python that has the GIL; the hooks leave other builds alone.
inline PyObject* type_of(PyObject* object) {
  return pointer_to<PyObject>(read(address_of(object) + sizeof(ssize_t)));
}

inline bool is_a(PyObject* object, PyTypeFlag type) {
  return (python().type_flags(type_of(object)) & type) != 0;
}

/// Empty unless `object` is a valid string. It lives as long as `object`.
inline std::string_view utf8_of(PyObject* object) {
  ssize_t size = 0;
  const char* text = python().utf8(object, &size);
  if (text != nullptr) return {text, static_cast<std::size_t>(size)};
  python().clear_error();
  return "";
}

}  // namespace pytorch
