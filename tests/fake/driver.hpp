// Controls the stand-in for libcuda.so.1. Its device memory is host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace fake {

/// Streams, graphs and nodes are plain numbers, which CUPTI's stand-in gives as their ids.
using Number = std::uintptr_t;
inline void* handle_of(Number number) { return reinterpret_cast<void*>(number); }
inline Number number_of(const void* handle) { return reinterpret_cast<Number>(handle); }
Number new_number();

/// While it lives, a function of the driver or of CUPTI does nothing and returns `status`:
/// `times` times, after `spared` calls that succeed.
class Failing {
 public:
  Failing(std::string function, int status, std::uint64_t spared = 0,
          std::uint64_t times = UINT32_MAX);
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

/// Contexts 0 and 1 are those devices' primary ones. This is a second one on device 0.
constexpr int side_context = 2;

/// Makes a context current. True if it had to be created.
bool enter_context(int number);
/// Of the calling thread, where that is 0 until it enters another.
int current_context_number();
int current_device();
void* current_context();
/// Frees the current context's memory. As on a GPU, its successor has the same handle.
void destroy_context();
/// In all contexts.
std::size_t allocated_bytes();
/// Never reused; 0 while the context does not exist.
std::uint32_t id_of_context(const void* context);

/// Gives the current context work, which it does only once something waits for it.
void queue_work(std::function<void()> work);

/// Of a non-blocking stream. As on a GPU, it breaks if a whole context is waited for meanwhile.
void begin_stream_capture();
void end_stream_capture();
std::uint64_t broken_captures();

/// Takes the next of the numbers that graphs are printed with, as each capture does.
Number new_graph();

/// Starts or ends a kernel that waits for a copy from the program, and that no tracer knows of.
void set_persistent_kernel(bool runs);
/// Calls made while it ran that on a GPU would have waited for it and held up that copy.
std::uint64_t hangs();

/// As the first use of a module does, which waits for every kernel.
void load_code();

/// Runs `action` on the thread that next calls `function`, before that does anything. For
/// cuCtxRecordEvent, cuFuncGetAttribute, cuLinkComplete and cuModuleLoadData.
void before_next_call(const std::string& function, std::function<void()> action);
/// For those functions to call.
void run_action(const char* function);

/// New memory is full of rubbish unless this is called. Filling it is most of a short test's time.
void allocate_clean_memory();

/// The current context's copy of a device variable of up to 16 bytes, zero at first.
void* symbol_address(const void* symbol);

struct Twin {
  std::string text;
  std::vector<std::uint64_t> table;
};

/// Null if the function is not a twin.
Twin* twin_with_handle(const void* function);

struct GraphNode {
  Number id;
  int type;
  Number child;
};

/// What cuGraphGetNodes will say.
void define_graph(Number graph, const std::vector<GraphNode>& nodes);

/// Called for each copy or memset made through the driver.
using TransferHook = void (*)(std::uint32_t kind, std::uint8_t direction, std::uint64_t bytes,
                              Number stream);
void set_transfer_hook(TransferHook hook);

}  // namespace fake
#pragma GCC visibility pop
