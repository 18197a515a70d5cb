#include <cli/import/input.hpp>

#include <cli/import/bad_input.hpp>
#include <cli/import/gunzip.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <cstring>
#include <utility>

namespace command::import {
namespace {

std::uint64_t count_newlines(const char* bytes, std::size_t size) {
  constexpr std::size_t block = 128;  // a fixed count, which -O2 vectorises
  std::uint64_t count = 0;
  for (; size >= block; size -= block, bytes += block) {
    std::uint8_t in_block = 0;
    for (std::size_t i = 0; i < block; ++i)
      in_block = static_cast<std::uint8_t>(in_block + (bytes[i] == '\n' ? 1 : 0));
    count += in_block;
  }
  for (std::size_t i = 0; i < size; ++i) count += bytes[i] == '\n' ? 1 : 0;
  return count;
}

}  // namespace

Input::Input(std::unique_ptr<Source> source, std::size_t window_bytes)
    : source_(std::move(source)), bytes_(window_bytes) {
  extend();
}

bool Input::extend() {
  if (ended_) return false;
  earlier_lines_ += count_newlines(bytes_.data(), begin_);
  const std::size_t kept = end_ - begin_;
  std::memmove(bytes_.data(), bytes_.data() + begin_, kept);
  begin_ = 0;
  end_ = kept;
  if (kept > bytes_.size() / 2) bytes_.resize(2 * bytes_.size());
  // Fill the whole buffer, so that a parser that restarts after each call takes linear time.
  while (!ended_ && bytes_.size() - end_ >= 4) {
    const std::size_t got = source_->read(&bytes_[end_], bytes_.size() - end_);
    end_ += got;
    ended_ = got == 0;
  }
  total_bytes_ += end_ - kept;
  if (is_limited_ && total_bytes_ > max_text_bytes) {
    throw BadInput(
        fmt::format("it holds more than {} GiB, which is the limit. Profile fewer steps.",
                    max_text_bytes >> 30U));
  }
  return end_ != kept;
}

std::uint64_t Input::line_at(std::size_t offset) const {
  return 1 + earlier_lines_ + count_newlines(bytes_.data(), begin_ + offset);
}

Input open_text(std::unique_ptr<Source> source) {
  Input input(std::move(source));
  if (starts_with(input.window(), "\x1F\x8B"))
    input = Input(std::make_unique<Gunzip>(std::move(input)));
  return decode_text(std::move(input), "\uFFFD", /*may_be_log=*/true);
}

}  // namespace command::import
