// Replays what record_stream.cu printed on a GPU into the fake CUPTI.
#pragma once

#include "fake/session.hpp"

#include <string>
#include <vector>

namespace fake {

class Recording {
 public:
  /// One scenario of a file in streams/. Empty if either is missing.
  Recording(const std::string& file, const std::string& scenario);

  /// Makes each call on the thread and in the order recorded, inside a session.
  [[nodiscard]] Profile play() const;

  /// The fields of the lines that begin with `event`, that word included.
  [[nodiscard]] std::vector<std::vector<std::string>> lines(const std::string& event) const;

 private:
  std::vector<std::vector<std::string>> lines_;
};

}  // namespace fake
