// ProcessState: the data that all executables and shared objects in a process share.
//
// device.hpp includes this file, so it must not include the C++ library's heavy headers.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/elf.hpp>

#include <pthread.h>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct KernelEvent;  // process/events.hpp
struct Listener;     // process/listeners.hpp
struct RecorderApi;  // process/recorder_api.hpp
struct Unit;         // process/units.hpp

/// What a thread is about to do, for `ProcessState::on_thread_event`.
enum class ThreadEvent : std::uint32_t {
  open_range,
  launch_kernel,
  launch_graph,
  other_call,  ///< a copy, a memset or an ApiCall
  end_call,    ///< follows each of the three above
  begin_capture,
  end_capture,
};

/// Lets the injection library replace launches, since CUPTI has only one subscriber.
struct Interceptor {
  std::size_t struct_size = sizeof(Interceptor);
  /// Receives each of CUPTI's callbacks: after the tracer on entry to a call, and else before it.
  void (*on_callback)(std::uint32_t domain, std::uint32_t id, const void* data);
  /// May change a kernel's record before the sessions get it.
  void (*on_kernel)(KernelEvent* event, std::uint32_t correlation);
};

/// The version of the C structures that objects share: ProcessState, everything that it points to,
/// and the counter table. Raise it for any change other than those in process/struct_size.hpp.
/// Objects with different versions keep a ProcessState each.
#define AK_DETAIL_INTERFACE_VERSION 4

/// Starts zeroed, which also means an unlocked mutex, and is never freed. Objects of other
/// interface versions read `whole_process`, so it must stay where it is.
struct ProcessState {
  /// Non-zero while a session is open. All but `units` are read without the lock.
  std::uint32_t recording;
  std::uint32_t units_registered;  ///< incremented whenever a unit registers
  std::uint32_t whole_process;     ///< non-zero once an object has acted on AUTOKERNEL_PROFILE
  std::uint32_t emulator;          ///< non-zero once an object with emulated kernels has loaded
  std::size_t struct_size = sizeof(ProcessState);
  const RecorderApi* recorder;  ///< set once, by the first object to open a session
  Listener* listeners;
  Unit* units;
  pthread_mutex_t lock;  ///< guards `units`
  /// Called on the thread that calls cudaProfilerStart or cudaProfilerStop, while kernels are
  /// traced.
  void (*on_profiler_toggle)(bool on);
  std::uint32_t tracing;  ///< non-zero while CUPTI reports launches
  /// Lets the injection library open PyTorch's ranges late, and only if something happens in them.
  void (*on_thread_event)(ThreadEvent event);
  const Interceptor* interceptor;  ///< set before tracing begins, if at all
};

template <class T>
T load_shared(const T& shared) {
  return __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
}

template <class T, class Value>
void store_shared(T& shared, Value value) {
  __atomic_store_n(&shared, static_cast<T>(value), __ATOMIC_RELEASE);
}

#define AK_DETAIL_JOIN_TOKENS(a, b) a##b
#define AK_DETAIL_JOIN(a, b) AK_DETAIL_JOIN_TOKENS(a, b)

#define AK_DETAIL_STATE_POINTER \
  AK_DETAIL_JOIN(autokernel_process_state_v, AK_DETAIL_INTERFACE_VERSION)
extern "C" {
/// This object's pointer to the ProcessState.
AK_DETAIL_PER_OBJECT __attribute__((used)) inline ProcessState* AK_DETAIL_STATE_POINTER = nullptr;
}

/// Another object's pointer cannot be found by its symbol, which may be hidden, loaded with
/// RTLD_LOCAL, or in an executable that exports nothing. So each object has an ELF note with the
/// offset of its pointer.
struct ProcessStateNote {
  elf::NoteHeader header;  ///< its type is the interface version
  char owner[12];
  std::int32_t slot_offset;  ///< from this field
};

/// Calls `visit(interface_version, state)` for each of our notes in one loaded segment. The state
/// is null if that object has not looked for it yet.
template <class Visit>
void for_each_process_state_in(const char* notes, std::size_t size, std::size_t alignment,
                               Visit& visit) {
  const auto padded = [&](std::size_t bytes) { return (bytes + alignment - 1) & ~(alignment - 1); };
  for (std::size_t at = 0; at + sizeof(ProcessStateNote) <= size;) {
    const auto* note = reinterpret_cast<const ProcessStateNote*>(notes + at);
    if (note->header.owner_size == sizeof "autokernel" &&
        __builtin_memcmp(note->owner, "autokernel", sizeof "autokernel") == 0) {
      const char* slot = notes + at + offsetof(ProcessStateNote, slot_offset) + note->slot_offset;
      visit(note->header.type, load_shared(*reinterpret_cast<ProcessState* const*>(slot)));
    }
    at += padded(padded(sizeof note->header + note->header.owner_size) + note->header.data_size);
  }
}

/// The same for the whole process.
template <class Visit>
void for_each_process_state(Visit visit) {
  elf::find_object([&](const elf::LoadedObject& object) {
    for (int i = 0; i < object.segment_count; ++i) {
      const elf::Segment& segment = object.segments[i];
      if (!segment.holds_notes()) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives an integer
      const auto* notes = reinterpret_cast<const char*>(object.mapping.base + segment.address);
      for_each_process_state_in(notes, segment.size, segment.alignment == 8 ? 8 : 4, visit);
    }
    return false;
  });
}

AK_DETAIL_PER_OBJECT __attribute__((noinline, cold)) inline ProcessState* find_process_state() {
#ifndef __CUDA_ARCH__
  asm(".pushsection .note.autokernel, \"a\", %note\n"
      ".balign 4\n"
      ".long 11, 4, " AK_DETAIL_QUOTE(AK_DETAIL_INTERFACE_VERSION) "\n"
      ".ascii \"autokernel\\0\\0\"\n"
      ".long " AK_DETAIL_QUOTE(AK_DETAIL_STATE_POINTER) " - .\n"
      ".popsection");
#endif
  // The outer walk only holds the loader's lock, so that two objects cannot both find nothing and
  // create a ProcessState each.
  elf::find_object([](const elf::LoadedObject& /*first*/) {
    ProcessState* found = nullptr;
    for_each_process_state([&](std::uint32_t version, ProcessState* known) {
      if (version == AK_DETAIL_INTERFACE_VERSION && known != nullptr) found = known;
    });
    store_shared(AK_DETAIL_STATE_POINTER, found != nullptr ? found : new ProcessState{});
    return true;
  });
  return load_shared(AK_DETAIL_STATE_POINTER);
}

/// Any thread may call this, also from a static initialiser.
AK_DETAIL_PER_OBJECT inline ProcessState& process_state() {
  ProcessState* known = load_shared(AK_DETAIL_STATE_POINTER);
  return known != nullptr ? *known : *find_process_state();
}

AK_DETAIL_PER_OBJECT inline void notify_thread_event(ThreadEvent event) {
  if (const auto hook = load_shared(process_state().on_thread_event)) hook(event);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
