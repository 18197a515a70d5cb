// The contents of a gzip stream, of any number of members.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/input.hpp>

#include <zlib.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

namespace command::import {

class Gunzip : public Source {
 public:
  explicit Gunzip(Input packed) : packed_(std::move(packed)) {
    constexpr int gzip_only = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() override { inflateEnd(&stream_); }

  std::size_t read(char* out, std::size_t capacity) override {
    const auto room = static_cast<uInt>(std::min(capacity, mebibyte));
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = room;
    while (stream_.avail_out == room) {
      const bool has_more = !packed_.window().empty() || packed_.extend();
      if (in_member_) {
        inflate_some();
        cut_ = in_member_ && !has_more && stream_.avail_out == room;
        if (cut_) return 0;
      } else if (!has_more) {
        return 0;
      } else if (packed_.window().front() == '\0') {
        packed_.consume(1);  // padding to a block's size
      } else {
        inflateReset(&stream_);
        in_member_ = true;
      }
    }
    const std::size_t got = room - stream_.avail_out;
    unpacked_bytes_ += got;
    if (unpacked_bytes_ > gzip_ratio_applies_from_bytes &&
        unpacked_bytes_ / max_gzip_ratio > packed_bytes_) {
      throw BadInput("it decompresses to over " + std::to_string(max_gzip_ratio) +
                     " times its size, which is the limit. If it is sound, pipe it through zcat.");
    }
    return got;
  }

  [[nodiscard]] bool was_cut() const override { return cut_; }

 private:
  void inflate_some() {
    const auto offered = static_cast<uInt>(packed_.window().size());
    stream_.next_in = reinterpret_cast<Bytef*>(packed_.writable_window());
    stream_.avail_in = offered;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    packed_.consume(offered - stream_.avail_in);
    packed_bytes_ += offered - stream_.avail_in;
    in_member_ = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR) return;
    throw BadInput("the gzip data is damaged near byte " + std::to_string(packed_bytes_) + ": " +
                   (stream_.msg != nullptr ? stream_.msg : zError(status)));
  }

  Input packed_;
  z_stream stream_{};
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  bool in_member_ = true;
  bool cut_ = false;
};

}  // namespace command::import
