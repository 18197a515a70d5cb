// Detects launches in a child that was forked while a session was open, where nothing is recorded.
#pragma once

#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Takes no lock, since a forked child may have inherited any of them held.
class AK_DETAIL_PER_OBJECT ForkedLaunches {
 public:
  /// Call it before any fork that matters. Later calls do nothing.
  static void watch() {
    if (__atomic_exchange_n(&is_watching, 1, __ATOMIC_ACQ_REL) != 0) return;
    pthread_atfork([] { store_shared(was_recording, load_shared(process_state().recording)); },
                   nullptr,
                   [] {
                     is_unrecorded |= was_recording;
                     has_reported = 0;
                   });
  }

  /// How many of this process's forked descendants have launched, since the first call.
  static std::uint32_t count() {
    watch();
    static const bool is_mapped = [] {
      void* page = mmap(nullptr, sizeof *shared_count, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
      if (page != MAP_FAILED) shared_count = static_cast<std::uint32_t*>(page);
      return page != MAP_FAILED;
    }();
    return is_mapped ? load_shared(*shared_count) : 0;
  }

  /// Call it for a launch that no session records. Only a forked child's first has any effect.
  static void on_launch() {
    if (is_unrecorded == 0 || __atomic_exchange_n(&has_reported, 1, __ATOMIC_ACQ_REL) != 0) return;
    if (shared_count != nullptr) __atomic_fetch_add(shared_count, 1, __ATOMIC_ACQ_REL);
    warn("The launches of process " + std::to_string(getpid()) +
         " are not recorded, since it was forked after profiling began. " + remedy);
  }

  /// For the parent's profile.
  static std::string warning(std::uint32_t processes) {
    return "The launches of " + std::to_string(processes) +
           (processes == 1 ? " process" : " processes") +
           " forked after profiling began are missing. " + remedy;
  }

 private:
  static constexpr const char* remedy = "Start workers with exec or spawn.";

  static inline std::uint32_t is_watching = 0;
  static inline std::uint32_t was_recording = 0;  ///< at the last fork
  static inline std::uint32_t is_unrecorded = 0;
  static inline std::uint32_t has_reported = 0;
  static inline std::uint32_t* shared_count = nullptr;  ///< in memory that forks share
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
