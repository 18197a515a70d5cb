// The real Session and OpRange behind functions, so that the runtime is compiled only once.
#pragma once

#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace fake {

using autokernel::Profile;
using Work = std::function<void()>;

/// As in SessionOptions.
struct Options {
  unsigned warmup_steps = 0;
  bool cupti = true;
  bool masks = true;
  bool loops = true;
  std::size_t max_rows = 20'000;
  std::string snapshot_path = {};
  double snapshot_seconds = 60;
  std::size_t per_launch_limit = 0;  ///< `max_launches`, under `per_launch`
  std::size_t timeline = 0;          ///< `max_events`, under `timeline`
};

/// `with(&Options::cupti, false)`
template <class Field, class Value>
Options with(Field Options::* field, Value value, Options options = {}) {
  options.*field = static_cast<Field>(value);
  return options;
}

class Session {
 public:
  explicit Session(const Options& options = {});
  ~Session();

  void step();
  Profile snapshot();
  Profile stop();

 private:
  struct Real;
  std::unique_ptr<Real> real_;
};

/// Runs `work` in a session of its own, on a context that exists already.
Profile profile_of(const Work& work, const Options& options = {});

/// Runs `work` in a range, which the profile calls `name` followed by "[]".
void in_op(const std::string& name, const Work& work);

void save_profile(const Profile& profile, const std::string& path);

}  // namespace fake
