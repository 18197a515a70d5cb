// A window that slides over a stream of bytes. Nothing seeks, so pipes serve as well as files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace command::import {

class Source {
 public:
  virtual ~Source() = default;
  /// Returns 0 at the end, and only there. `capacity` is at least 4.
  virtual std::size_t read(char* out, std::size_t capacity) = 0;
  /// Whether the bytes stopped where their encoding does not allow it.
  [[nodiscard]] virtual bool was_cut() const { return false; }
};

class Input {
 public:
  /// Reads the first window, which is the whole stream or nearly `window_bytes`.
  explicit Input(std::unique_ptr<Source> source, std::size_t window_bytes = std::size_t{1} << 17U);

  [[nodiscard]] std::string_view window() const { return {bytes_.data() + begin_, end_ - begin_}; }
  [[nodiscard]] char* writable_window() { return bytes_.data() + begin_; }
  void consume(std::size_t bytes) { begin_ += bytes; }

  /// Makes the window longer, and moves it. False at the end of the stream.
  bool extend();

  /// Lets the stream be longer than `max_text_bytes`.
  void lift_limit() { is_limited_ = false; }

  /// Of a place in the window, from 1. Takes time.
  [[nodiscard]] std::uint64_t line_at(std::size_t offset) const;
  [[nodiscard]] bool was_cut() const { return source_->was_cut(); }

 private:
  std::unique_ptr<Source> source_;
  std::vector<char> bytes_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t earlier_lines_ = 0;
  std::uint64_t total_bytes_ = 0;
  bool ended_ = false;
  bool is_limited_ = true;
};

/// The stream as UTF-8 with no byte order mark, whether or not it is gzipped or in UTF-16.
Input open_text(std::unique_ptr<Source> source);

}  // namespace command::import
