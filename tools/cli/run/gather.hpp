// The launcher's side of the board: its window, and the profiles that come back.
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
  std::vector<std::string> problems;      ///< the warnings of those that did not
  std::vector<LostProcess> lost;          ///< those that may have, but did not finish
  bool any_joined = false;
  bool is_partial = false;
};

/// Owns a temporary folder.
class Gatherer {
 public:
  Gatherer(bool is_open, int toggle_signal, bool keeps_timeline);
  ~Gatherer();
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] bool is_open() const { return control_->is_open != 0; }

  /// Waits until each living process has heeded it and written its file, or until `patience` ends.
  void set_window(bool is_open, std::chrono::milliseconds timeout,
                  const std::function<void()>& meanwhile);

  [[nodiscard]] Gathered gather() const;

 private:
  [[nodiscard]] std::uint32_t slots_taken() const;
  void gather_slot(std::uint32_t number, Gathered& all) const;

  std::string folder_;
  inject::ControlBlock* control_ = nullptr;
};

}  // namespace command
