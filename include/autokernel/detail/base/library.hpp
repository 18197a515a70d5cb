// Calling C libraries that we load at run time, and whose headers we do not include.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <dlfcn.h>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Like dlopen, but leaves no error for the application's next dlerror().
inline void* open_library(const char* name, int flags = 0) {
  void* library = dlopen(name, RTLD_LAZY | flags);
  if (library == nullptr) dlerror();
  return library;
}

/// The status of a call to a function that the library lacks.
constexpr int missing_function = -1;

/// A library's function that returns a status, 0 for success.
template <class... Parameters>
class Imported {
 public:
  Imported(void* library, const char* name) : name_(name) {
    if (library == nullptr) return;
    function_ = reinterpret_cast<int (*)(Parameters...)>(dlsym(library, name));
    if (function_ == nullptr) dlerror();
  }

  int operator()(Parameters... arguments) const {
    return function_ != nullptr ? function_(arguments...) : missing_function;
  }

  [[nodiscard]] const char* name() const { return name_; }

 private:
  const char* name_;
  int (*function_)(Parameters...) = nullptr;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
