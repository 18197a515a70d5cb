// Loads plugin.cpp, a shared object with its own hidden copy of the library.
#pragma once

#include "fake/session.hpp"

#include <dlfcn.h>

#include <stdexcept>

namespace fake {

class Plugin {
 public:
  Plugin() : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }

  ~Plugin() { dlclose(handle_); }
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  static bool is_loaded() {
    void* handle = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    return handle != nullptr && dlclose(handle) == 0;
  }

  /// Runs kernel "p" in op "plugin", with 7 of 32 threads idle.
  void work() const { reinterpret_cast<void (*)()>(dlsym(handle_, "plugin_work"))(); }

  /// Runs `work` in a session that the shared object opens.
  [[nodiscard]] Profile profile(const Work& work) const {
    Profile result;
    reinterpret_cast<void (*)(const Work*, Profile*)>(dlsym(handle_, "plugin_profile"))(&work,
                                                                                        &result);
    return result;
  }

  /// Opens a session in a static variable of the shared object.
  void leave_session_open(const Options& options) const {
    reinterpret_cast<void (*)(const Options*)>(dlsym(handle_, "plugin_open"))(&options);
  }

 private:
  static constexpr const char* file = "libsession_plugin.so";  // the program's RPATH leads to it

  void* handle_;
};

}  // namespace fake
