// Controls the stand-in for libcuda.so.1. Its device memory is host memory, and it is never busy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace fake {

/// Streams, graphs and nodes are plain numbers, which CUPTI's stand-in gives as their ids.
using Number = std::uintptr_t;
inline void* handle_of(Number number) { return reinterpret_cast<void*>(number); }
inline Number number_of(const void* handle) { return reinterpret_cast<Number>(handle); }
Number new_number();

/// While it lives, a function of the driver or of CUPTI does nothing and returns `status`.
class Failing {
 public:
  Failing(std::string function, int status);
  ~Failing();
  Failing(const Failing&) = delete;
  Failing& operator=(const Failing&) = delete;

 private:
  std::string function_;
};

/// Counts a call of `function`, and returns the status that it has been told to fail with, or 0.
int called(const char* function);
std::uint64_t calls_of(const std::string& function);

/// One at first; at most two.
void set_device_count(int count);

/// Makes a device's primary context current. True if it had to be created.
bool enter_context(int device);
/// Of the calling thread, where that is device 0 until it enters another.
int current_device();
void* current_context();
/// Frees the current context's memory. As on a GPU, its successor has the same handle.
void destroy_context();
/// Never reused; 0 while the context does not exist.
std::uint32_t id_of_context(const void* context);

/// The current context's copy of a device variable of up to 16 bytes, zero at first.
void* symbol_address(const void* symbol);

struct GraphNode {
  Number id;
  int type;
  Number child;
};

/// What cuGraphGetNodes will say.
void define_graph(Number graph, const std::vector<GraphNode>& nodes);

/// Hears of each copy or memset made through the driver.
using TransferHook = void (*)(std::uint32_t kind, std::uint8_t direction, std::uint64_t bytes,
                              Number stream);
void set_transfer_hook(TransferHook hook);

}  // namespace fake
#pragma GCC visibility pop
