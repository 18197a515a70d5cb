#include "fake/session.hpp"

#include <autokernel/profile.hpp>

#include "fake/runtime.hpp"

namespace fake {

struct Session::Real : autokernel::Session {
  using autokernel::Session::Session;
};

Session::Session(const Options& options) {
  autokernel::SessionOptions real;
  real.warmup_steps = options.warmup_steps;
  real.cupti = options.cupti;
  real.masks = options.masks;
  real.loops = options.loops;
  real.per_launch = options.per_launch_limit != 0;
  real.max_launches = options.per_launch_limit;
  real.timeline = options.timeline != 0;
  real.max_events = options.timeline;
  real.max_rows = options.max_rows;
  real.snapshot_path = options.snapshot_path;
  real.snapshot_seconds = options.snapshot_seconds;
  real_ = std::make_unique<Real>(real);
}

Session::~Session() = default;

void Session::step() { real_->step(); }
Profile Session::snapshot() { return real_->snapshot(); }
Profile Session::stop() { return real_->stop(); }

Profile profile_of(const Work& work, const Options& options) {
  use_device();
  Session session(options);
  work();
  return session.stop();
}

void in_op(const std::string& name, const Work& work) {
  const autokernel::OpRange range(name);
  work();
}

void save_profile(const Profile& profile, const std::string& path) {
  autokernel::save(profile, path);
}

}  // namespace fake
