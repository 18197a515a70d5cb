// The launcher's side of the control block: switching recording, and collecting the profiles.
#pragma once

#include "inject/control_block.hpp"

#include <autokernel/model/profile.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace command {

struct ProcessProfile {
  pid_t pid;
  autokernel::Profile profile;
};

struct LostProcess {
  pid_t pid;
  std::optional<std::uint32_t> rank;
};

struct Gathered {
  std::vector<ProcessProfile> processes;  ///< those that recorded something
  std::vector<std::string> problems;      ///< the warnings of processes that recorded nothing
  std::vector<LostProcess> lost;          ///< processes that did not save a complete profile
  bool has_clients = false;
  bool is_partial = false;
};

/// Owns the temporary folder that holds the control block and the clients' profiles.
class Gatherer {
 public:
  Gatherer(bool is_open, int toggle_signal, bool keeps_timeline);
  ~Gatherer();
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] bool is_recording() const { return control_->is_recording != 0; }

  /// Opens or closes the recording window, and waits up to `timeout` for each live client to handle
  /// that and write its profile. Calls `while_waiting` every 10 ms.
  void set_window(bool is_open, std::chrono::milliseconds timeout,
                  const std::function<void()>& while_waiting);

  [[nodiscard]] Gathered gather() const;

 private:
  [[nodiscard]] std::uint32_t used_slots() const;
  void gather_client(std::uint32_t number, Gathered& all) const;

  std::string folder_;
  inject::ControlBlock* control_ = nullptr;
};

}  // namespace command
