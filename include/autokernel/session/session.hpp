// Session: records GPU work into a Profile. See docs/sessions.md.
#pragma once

#include <autokernel/model/profile.hpp>
#include <autokernel/session/options.hpp>

#ifdef AK_DETAIL_WITH_BODIES
#include <autokernel/detail/session/session_state.hpp>
#endif

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class SessionState;

inline namespace AK_DETAIL_BODIES {
SessionState* new_session(const SessionOptions& options);
void delete_session(SessionState* state);
void step_session(SessionState& state);
Profile read_session(SessionState& state, bool stop);
}  // namespace AK_DETAIL_BODIES

}  // namespace detail

inline namespace AK_DETAIL_MODE {

/// Records all GPU work in the process, from any thread, from its construction to `stop()`.
/// Sessions may overlap, and any thread may call their functions.
class Session {
 public:
  Session(const Session&) = delete;  // a session cannot be copied: pass it by reference
  Session& operator=(const Session&) = delete;

#if !defined(AUTOKERNEL_DISABLE)
  /// Waits for the GPU's earlier work, so that none of it is counted.
  explicit Session(const SessionOptions& options = {}) : state_(detail::new_session(options)) {}
  ~Session() { detail::delete_session(state_); }

  /// Ends one iteration. Only the last step of the warm-up waits for the GPU.
  void step() { detail::step_session(*state_); }

  /// Waits for the GPU, and returns all that has been recorded. Recording goes on.
  [[nodiscard]] Profile snapshot() { return detail::read_session(*state_, false); }

  /// The same, but recording ends. Later calls of it and of `snapshot()` return the same profile.
  Profile stop() { return detail::read_session(*state_, true); }

 private:
  detail::SessionState* state_;
#else
  explicit Session(const SessionOptions& /*options*/ = {}) {}

  void step() {}
  [[nodiscard]] Profile snapshot() { return {}; }
  Profile stop() { return {}; }
#endif
};

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END
