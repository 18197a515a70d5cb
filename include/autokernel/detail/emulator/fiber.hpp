// Fibers: a separate stack for each GPU thread that has to wait. A switch takes a few nanoseconds,
// whereas swapcontext makes a system call.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <pthread.h>
#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#if defined(__SANITIZE_ADDRESS__)
#define AK_DETAIL_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define AK_DETAIL_ASAN
#endif
#endif

#ifdef AK_DETAIL_ASAN
#include <sanitizer/asan_interface.h>
#endif

// Without noipa, g++ may see which registers a function does not touch, and keep values in them.
#ifdef __clang__
#define AK_DETAIL_OPAQUE __attribute__((noinline))
#else
#define AK_DETAIL_OPAQUE __attribute__((noipa))
#endif

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

struct Registers {
  void* stack;
  void* resume;
  void* frame;
};

/// The compiler saves all other registers: the caller those that a call may change, and this
/// function those that it lists.
AK_DETAIL_OPAQUE inline void swap_registers(Registers* from, const Registers* to) {
#if defined(__x86_64__)
  asm volatile(
      "lea 1f(%%rip), %%rax; mov %%rsp, (%0); mov %%rax, 8(%0); mov %%rbp, 16(%0)\n"
      "mov (%1), %%rsp; mov 16(%1), %%rbp; jmp *8(%1)\n"
      "1: endbr64"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "memory",
        "cc");
#elif defined(__aarch64__)
  register Registers* first asm("x0") = from;
  register const Registers* second asm("x1") = to;
  asm volatile(
      "mov x2, sp; adr x3, 1f; stp x2, x3, [%0]; str x29, [%0, 16]\n"
      "ldp x2, x16, [%1]; ldr x29, [%1, 16]; mov sp, x2; mov x30, xzr; br x16\n"
      "1: hint 36"  // bti j
      : "+r"(first), "+r"(second)
      :
      : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
        "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28",
        "x30", "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15", "memory", "cc");
#else
#error "autokernel's emulator runs on x86-64 and AArch64 only"
#endif
}

/// Stacks are kept for later launches: mapping a block's worth takes tens of milliseconds.
class Stacks {
 public:
  /// A GPU thread may have 512 KiB. Only the pages that are touched take memory.
  static constexpr std::size_t bytes = std::size_t{768} << 10U;

  /// Null if there is no memory.
  static void* acquire() {
    Stacks& all = shared();
    const std::lock_guard<std::mutex> lock(all.mutex_);
    if (!all.free_.empty()) {
      void* stack = all.free_.back();
      all.free_.pop_back();
      return stack;
    }
    void* stack = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return nullptr;
    // Each guard region is a separate mapping, and Linux allows a process 65,530.
    if (++all.created_ <= 16'384) mprotect(stack, std::size_t{64} << 10U, PROT_NONE);
    return stack;
  }

  static void release(void* stack) {
    const std::lock_guard<std::mutex> lock(shared().mutex_);
    shared().free_.push_back(stack);
  }

 private:
  static Stacks& shared() {
    static auto* const stacks = new Stacks;  // launches may follow exit()
    return *stacks;
  }

  std::mutex mutex_;
  std::vector<void*> free_;
  std::size_t created_ = 0;
};

/// Must stay on the thread that created it. Its stack is discarded without unwinding.
class Fiber {
 public:
  /// Represents the calling thread's own stack.
  Fiber() {
#ifdef AK_DETAIL_ASAN
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom_, &size_);
    pthread_attr_destroy(&attributes);
#endif
  }

  /// `entry` must call finish_switch() first, and never return. `number` staggers the stacks, whose
  /// tops would otherwise share a few cache sets.
  Fiber(void (*entry)(), std::size_t number)
      : bottom_(Stacks::acquire()), size_(Stacks::bytes), owns_stack_(bottom_ != nullptr) {
    if (!owns_stack_) return;
    char* top = static_cast<char*>(bottom_) + size_ - 64 - number % 16 * 192;
#ifdef __x86_64__
    top -= sizeof(void*);  // a null return address, where a backtrace ends
    __builtin_memset(top, 0, sizeof(void*));
#endif
    registers_ = {top, reinterpret_cast<void*>(entry), nullptr};
  }

  ~Fiber() {
    if (!owns_stack_) return;
#ifdef AK_DETAIL_ASAN
    // ASan frees a fiber's records only at its final switch, so simulate a switch there and back.
    void* ours = nullptr;
    const void* our_bottom = nullptr;
    std::size_t our_size = 0;
    __sanitizer_start_switch_fiber(&ours, bottom_, size_);
    __sanitizer_finish_switch_fiber(asan_frames_, &our_bottom, &our_size);
    __sanitizer_start_switch_fiber(nullptr, our_bottom, our_size);
    __sanitizer_finish_switch_fiber(ours, nullptr, nullptr);
    char* used = static_cast<char*>(registers_.stack);
    __asan_unpoison_memory_region(
        used, static_cast<std::size_t>(static_cast<char*>(bottom_) + size_ - used));
#endif
    Stacks::release(bottom_);
  }

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  [[nodiscard]] bool has_stack() const { return owns_stack_; }

  /// Whether `address` is a local variable of this fiber, which must be running.
  [[nodiscard]] bool contains(const void* address) const {
#ifdef AK_DETAIL_ASAN
    if (__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), const_cast<void*>(address),
                                     nullptr, nullptr) != nullptr)
      return true;
#endif
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(bottom_) <
           size_;
  }

  /// Call it on the running fiber. Returns when another switches back.
  void switch_to(const Fiber& next) {
#ifdef AK_DETAIL_ASAN
    __sanitizer_start_switch_fiber(&asan_frames_, next.bottom_, next.size_);
#endif
    swap_registers(&registers_, &next.registers_);
    finish_switch();
  }

  void finish_switch() const {
#ifdef AK_DETAIL_ASAN
    __sanitizer_finish_switch_fiber(asan_frames_, nullptr, nullptr);
#endif
  }

 private:
  Registers registers_{};
  void* bottom_ = nullptr;
  std::size_t size_ = 0;
  [[maybe_unused]] void* asan_frames_ = nullptr;
  bool owns_stack_ = false;
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
