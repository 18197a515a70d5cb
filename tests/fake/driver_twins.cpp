// The part of the stand-in for libcuda.so.1 that `autokernel run --lines` uses. It compiles
// nothing: a twin stays PTX, for the test's program to interpret.
#include "fake/driver.hpp"

#include <cstring>
#include <deque>
#include <mutex>

namespace fake {
namespace {

struct Twins {
  std::mutex mutex;
  std::deque<std::string> linked;
  std::deque<Twin> loaded;
};

Twins& twins() {
  static auto* const state = new Twins;
  return *state;
}

template <class Body>
int with_twins(const char* function, const Body& body) {
  if (const int status = called(function)) return status;
  const std::lock_guard<std::mutex> lock(twins().mutex);
  body(twins());
  return 0;
}

}  // namespace

Twin* twin_with_handle(const void* function) {
  const std::lock_guard<std::mutex> lock(twins().mutex);
  for (Twin& twin : twins().loaded) {
    if (&twin == function) return &twin;
  }
  return nullptr;
}

extern "C" {

/// A test gives each function the handle of its module.
int cuFuncGetModule(void** module, void* function) {
  *module = function;
  return called(__func__);
}

int cuLinkCreate_v2(unsigned /*options*/, int* /*keys*/, void** /*values*/, std::string** link) {
  return with_twins(__func__, [&](Twins& all) { *link = &all.linked.emplace_back(); });
}

int cuLinkAddData_v2(std::string* link, int /*type*/, const char* text) {
  return with_twins(__func__, [&](Twins&) { *link = text; });
}

int cuLinkComplete(std::string* link, const void** image, std::size_t* bytes) {
  run_action(__func__);
  *image = link->data();
  *bytes = link->size();
  return called(__func__);
}

int cuLinkDestroy(void* /*link*/) { return called(__func__); }

int cuModuleGetGlobal_v2(void** address, std::size_t* bytes, void* /*module*/, const char* name) {
  if (std::strcmp(name, "autokernel_counts") != 0) return 500;
  return with_twins(__func__, [&](Twins& all) {
    std::vector<std::uint64_t>& table = all.loaded.emplace_back().table;
    table.resize(1U << 13U);
    *address = table.data();
    *bytes = sizeof table[0] * table.size();
  });
}

/// Follows cuModuleGetGlobal, for the latest twin of that name.
int cuModuleGetFunction(void** function, void* /*module*/, const char* name) {
  return with_twins(__func__, [&](Twins& all) {
    for (const std::string& text : all.linked) {
      if (text.find(std::string(".entry ") + name + '(') != std::string::npos)
        all.loaded.back().text = text;
    }
    *function = &all.loaded.back();
  });
}

int cuFuncSetAttribute(void* /*function*/, int /*attribute*/, int /*value*/) {
  return called(__func__);
}

/// Half as many of a twin's fit.
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void* function) {
  *blocks = twin_with_handle(function) != nullptr ? 1 : 2;
  return called(__func__);
}

int cuLaunchKernel() { return called(__func__); }

}  // extern "C"
}  // namespace fake
