// Splitting input into lines, and a CSV line into cells.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/input.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace command::import {

/// Lines end in LF, CRLF or a lone CR.
class Lines {
 public:
  explicit Lines(Input& input) : input_(input) {}

  /// Appends the next line to `text`. False at the end.
  bool append_next(std::string& text) {
    if (input_.has_more() && after_cr_ && input_.window().front() == '\n') input_.consume(1);
    if (!input_.has_more()) return false;
    ++number_;
    ended_ = false;
    while (!ended_ && input_.has_more()) {
      const std::string_view window = input_.window();
      std::size_t size = 0;
      while (size < window.size() && window[size] != '\n' && window[size] != '\r') ++size;
      text += window.substr(0, size);
      if (text.size() > max_csv_line_bytes) {
        throw BadInput(fmt::format("a line or a quoted cell is longer than {}, which is the limit",
                                   in_mebibytes(max_csv_line_bytes)),
                       number_);
      }
      ended_ = size < window.size();
      after_cr_ = ended_ && window[size] == '\r';
      input_.consume(size + (ended_ ? 1 : 0));
    }
    return true;
  }

  [[nodiscard]] std::uint64_t number() const { return number_; }
  /// Whether the latest line had a line break.
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  Input& input_;
  std::uint64_t number_ = 0;
  bool ended_ = true;
  bool after_cr_ = false;
};

class Cells {
 public:
  /// False if the line ends inside quotes.
  bool split(std::string_view line, char delimiter) {
    text_.clear();
    ends_.clear();
    quoted_ = false;
    return resume(line, delimiter);
  }

  /// Continues after a line that ended inside quotes.
  bool resume(std::string_view line, char delimiter) {
    bool may_open = !quoted_;
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char byte = line[at];
      if (quoted_) {
        const std::size_t quote = std::min(line.find('"', at), line.size());
        text_ += line.substr(at, quote - at);
        at = quote;
        if (at == line.size()) break;
        quoted_ = at + 1 < line.size() && line[at + 1] == '"';
        if (quoted_) text_ += line[++at];
      } else if (byte == delimiter) {
        if (ends_.size() < max_csv_columns) ends_.push_back(text_.size());
        may_open = true;
      } else {
        quoted_ = may_open && byte == '"';
        may_open &= byte == ' ';
        if (!quoted_) text_ += byte;
      }
    }
    if (!quoted_) ends_.push_back(text_.size());
    return !quoted_;
  }

  [[nodiscard]] std::size_t size() const { return ends_.size(); }

  /// Returns the cell without surrounding spaces, or "" past the last column.
  std::string_view operator[](std::size_t column) const { return trim(raw(column)); }

  /// The number of cells, not counting trailing empty ones.
  [[nodiscard]] std::size_t used_size() const {
    std::size_t used = size();
    while (used > 0 && (*this)[used - 1].empty()) --used;
    return used;
  }

  [[nodiscard]] std::string joined(char delimiter) const {
    std::string line;
    const std::size_t used = used_size();
    for (std::size_t column = 0; column < used; ++column) {
      if (column != 0) line += delimiter;
      line += raw(column);
    }
    return line;
  }

 private:
  [[nodiscard]] std::string_view raw(std::size_t column) const {
    if (column >= size()) return {};
    const std::size_t start = column == 0 ? 0 : ends_[column - 1];
    return std::string_view(text_).substr(start, ends_[column] - start);
  }

  std::string text_;
  std::vector<std::size_t> ends_;
  bool quoted_ = false;
};

}  // namespace command::import
