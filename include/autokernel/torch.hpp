// Include this in any one file, and every op range in the process also appears in torch.profiler.
// See docs/pytorch.md.
#pragma once

#include <autokernel/detail/process/listeners.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/ops/range.hpp>

#if defined(AUTOKERNEL_DISABLE)
// No range is recorded, so PyTorch is not needed.
#elif !__has_include(<ATen/record_function.h>)
#error "autokernel/torch.hpp needs PyTorch: add -I for torch.utils.cpp_extension.include_paths()"
#else

#include <ATen/record_function.h>
#include <c10/util/ThreadLocalDebugInfo.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// An annotation like that of `torch.profiler.record_function`, open for the lifetime of this
/// object.
class AK_DETAIL_PER_OBJECT TorchAnnotation {
 public:
  static constexpr at::RecordScope scope = at::RecordScope::USER_SCOPE;

  explicit TorchAnnotation(std::string_view name) { record_.before(fit_for_trace(name)); }

  /// If an annotation outlives its profiler and ends while a later one is running, PyTorch writes
  /// to an event that it has freed. So such an annotation is ended with the current profiler
  /// hidden.
  void end() {
    if (running_profiler() == nullptr || running_profiler() == profiler_) return record_.end();
    const c10::DebugInfoGuard hidden(std::make_shared<c10::ThreadLocalDebugInfo>());
    record_.end();
  }

 private:
  static const c10::DebugInfoBase* running_profiler() {
    return c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PROFILER_STATE);
  }

  /// PyTorch writes names into its JSON unescaped, and `AK_OP(arg("k", x))` has quotes in its name.
  static std::string fit_for_trace(std::string_view name) {
    std::string fit(name);
    for (char& c : fit) {
      if (c == '"') c = '\'';
      if (c == '\\') c = '/';
      if (static_cast<unsigned char>(c) < ' ') c = ' ';
    }
    return fit;
  }

  /// Owns `*profiler_`, so that no later profiler gets its address.
  std::shared_ptr<c10::ThreadLocalDebugInfo> owner_ = c10::ThreadLocalDebugInfo::current();
  const c10::DebugInfoBase* profiler_ = running_profiler();
  at::RecordFunction record_{scope};  ///< copies the name
};

/// Passes ranges on to whatever observes PyTorch's annotations on the range's thread.
class AK_DETAIL_PER_OBJECT TorchListener {
 public:
  /// Only the first object to call this registers a listener. The loader runs initialisers one at a
  /// time.
  static bool start() noexcept {
    try {
      watch_thread();
      return claim_process() && add_listener({active, push, pop});
    } catch (...) {
      return false;  // out of memory
    }
  }

 private:
  struct Open {
    TorchAnnotation annotation;
    std::size_t depth;
    Open* outer;
  };

  /// Trivial, so it outlasts the thread's destructors.
  struct Thread {
    Open* innermost;
    std::size_t depth;  ///< also counts the pushes that failed
    bool is_ending;     ///< PyTorch's thread-local state may be gone
  };

  /// Each object has its own `push`, but all agree on the address of a function of PyTorch's. So a
  /// disabled listener that holds such an address marks, for later objects, that one is already
  /// registered.
  static bool claim_process() {
    const ListenerApi claim{at::hasCallbacks, [](const char*, std::size_t) {}, [] {}};
    for (Listener* it = load_shared(process_state().listeners); it != nullptr;
         it = load_shared(it->next)) {
      if (it->api.active == claim.active) return false;
    }
    add_listener(claim);
    remove_listener(claim);
    return true;
  }

  /// Destructors of statics, and of some thread-locals, run after PyTorch's and may open ranges.
  static void watch_thread() {
    struct Watch {
      ~Watch() { thread.is_ending = true; }
    };
    [[maybe_unused]] static thread_local const Watch watch;
  }

  static bool active() noexcept {
    try {
      return !thread.is_ending &&
             at::getStepCallbacksUnlessEmpty(TorchAnnotation::scope).has_value();
    } catch (...) {
      return false;  // out of memory
    }
  }

  static void push(const char* name, std::size_t size) noexcept {
    const std::size_t depth = ++thread.depth;
    try {
      thread.innermost = new Open{TorchAnnotation({name, size}), depth, thread.innermost};
      watch_thread();
    } catch (...) {  // out of memory: the trace lacks this range
    }
  }

  static void pop() noexcept {
    Open* const open = thread.innermost;
    const std::size_t depth = thread.depth--;
    if (open == nullptr || open->depth != depth || thread.is_ending) return;
    thread.innermost = open->outer;
    try {
      open->annotation.end();
      delete open;
    } catch (...) {  // out of memory: it stays open, as its destructor would end it unguarded
    }
  }

  static inline thread_local Thread thread{};
};

AK_DETAIL_PER_OBJECT inline const bool listens_for_torch = TorchListener::start();

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#endif
