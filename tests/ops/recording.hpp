// A fake recorder, and a user's tensor type.
#pragma once

#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/ops/range.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

using Events = std::vector<std::string>;

/// While one lives, `events` gets the name of each range that the thread opens, and "pop".
class Recording {
 public:
  static inline thread_local Events events;

  Recording() {
    static const autokernel::detail::RecorderApi api = [] {
      autokernel::detail::RecorderApi result{};
      result.open_range = [](const std::uint64_t* key, std::size_t size) {
        autokernel::detail::format_key(events.emplace_back(), key, size);
        return std::uint64_t{1};
      };
      result.close_range = [](std::uint64_t) { events.emplace_back("pop"); };
      return result;
    }();
    events.clear();
    autokernel::detail::store_shared(autokernel::detail::process_state().recorder, &api);
    autokernel::detail::store_shared(autokernel::detail::process_state().recording, 1);
  }
  ~Recording() {
    autokernel::detail::store_shared(autokernel::detail::process_state().recording, 0);
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
};

template <class Op, class... Args>
std::string name_of(const Args&... args) {
  const Recording recording;
  const autokernel::ScopedOpRange<Op> range(args...);
  return Recording::events.at(0);
}

/// The brackets that a range with these arguments ends in.
template <class... Args>
std::string shapes_of(const Args&... args) {
  const Recording recording;
  const autokernel::OpRange range("", args...);
  return Recording::events.at(0);
}

struct Matrix {
  int rows;
  int cols;
};

template <>
struct autokernel::tensor_traits<Matrix> {
  static TensorMeta meta(const Matrix& m) { return TensorMeta({m.rows, m.cols}, DType::fp32); }
};
