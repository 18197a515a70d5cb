// A Source that decompresses a gzip stream, including concatenated ones.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/input.hpp>

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

namespace command::import {

class Gunzip : public Source {
 public:
  explicit Gunzip(Input compressed) : compressed_(std::move(compressed)) {
    constexpr int gzip_only = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() override { inflateEnd(&stream_); }

  std::size_t read(char* out, std::size_t capacity) override {
    const auto out_bytes = static_cast<uInt>(std::min(capacity, mebibyte));
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = out_bytes;
    while (stream_.avail_out == out_bytes) {
      const bool has_more = compressed_.has_more();
      if (in_member_) {
        inflate_some();
        is_truncated_ = in_member_ && !has_more && stream_.avail_out == out_bytes;
        if (is_truncated_) return 0;
      } else if (!has_more) {
        return 0;
      } else if (compressed_.window().front() == '\0') {
        compressed_.consume(1);  // padding to a block's size
      } else {
        inflateReset(&stream_);
        in_member_ = true;
      }
    }
    const std::size_t got = out_bytes - stream_.avail_out;
    decompressed_bytes_ += got;
    if (decompressed_bytes_ > gzip_ratio_applies_from_bytes &&
        decompressed_bytes_ / max_gzip_ratio > compressed_bytes_) {
      throw BadInput(
          fmt::format("it decompresses to over {} times its size, which is the limit. If you trust "
                      "the file, pipe it through zcat.",
                      max_gzip_ratio));
    }
    return got;
  }

  [[nodiscard]] bool is_truncated() const override { return is_truncated_; }

 private:
  void inflate_some() {
    const auto offered = static_cast<uInt>(compressed_.window().size());
    stream_.next_in = reinterpret_cast<Bytef*>(compressed_.writable_window());
    stream_.avail_in = offered;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    compressed_.consume(offered - stream_.avail_in);
    compressed_bytes_ += offered - stream_.avail_in;
    in_member_ = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR) return;
    throw BadInput(fmt::format("the gzip data is damaged near byte {}: {}", compressed_bytes_,
                               stream_.msg != nullptr ? stream_.msg : zError(status)));
  }

  Input compressed_;
  z_stream stream_{};
  std::uint64_t compressed_bytes_ = 0;
  std::uint64_t decompressed_bytes_ = 0;
  bool in_member_ = true;
  bool is_truncated_ = false;
};

}  // namespace command::import
