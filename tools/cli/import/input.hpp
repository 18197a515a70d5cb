// Buffered input: a sliding window over a stream of bytes. It never seeks, so pipes work too.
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
  /// Whether the stream ended in the middle of gzip data or of a character.
  [[nodiscard]] virtual bool is_truncated() const { return false; }
};

class Input {
 public:
  /// Reads the first window, which is the whole stream or nearly `window_bytes`.
  explicit Input(std::unique_ptr<Source> source, std::size_t window_bytes = std::size_t{1} << 17U);

  [[nodiscard]] std::string_view window() const { return {bytes_.data() + begin_, end_ - begin_}; }
  [[nodiscard]] char* writable_window() { return bytes_.data() + begin_; }
  void consume(std::size_t bytes) { begin_ += bytes; }

  /// Appends more bytes to the window, which invalidates views of it. False at the end of the
  /// stream.
  bool extend();

  /// Extends the window if it is empty. False at the end of the stream.
  bool has_more() { return begin_ != end_ || extend(); }

  /// Lifts `max_text_bytes`, and the limits on a JSON entry.
  void lift_limits() { is_limited_ = false; }
  [[nodiscard]] bool is_limited() const { return is_limited_; }

  /// The line number, from 1, of an offset into the window. It scans the buffer, so it is slow.
  [[nodiscard]] std::uint64_t line_at(std::size_t offset) const;
  [[nodiscard]] bool is_truncated() const { return source_->is_truncated(); }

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

/// Converts UTF-16 and UTF-32 to UTF-8, and drops the byte order mark. An invalid character becomes
/// `replacement`, a literal of at most 4 bytes. Other input passes through unvalidated, so Latin-1
/// still reads. If it `may_be_log`, UTF-16 without a mark may start with any characters.
Input decode_text(Input bytes, std::string_view replacement, bool may_be_log = false);

/// Decompresses the stream if it is gzipped, and decodes it.
Input open_text(std::unique_ptr<Source> source);

}  // namespace command::import
