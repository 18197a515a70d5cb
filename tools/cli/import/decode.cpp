// Turns bytes into UTF-8 text. RapidJSON detects the encoding and converts it; this file only
// adapts our streams to RapidJSON's.
#include <cli/import/input.hpp>

#include <cli/import/text.hpp>

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace command::import {
namespace {

std::size_t code_unit_bytes(rapidjson::UTFType type) {
  constexpr std::size_t by_type[] = {1, 2, 2, 4, 4};
  return by_type[type];
}

/// An Input as a RapidJSON byte stream, which yields zeros after its end.
struct ByteStream {
  using Ch = char;

  static const char* Peek4() { return nullptr; }  // the encoding has been detected already

  char Take() {
    if (!input.has_more()) {
      ++bytes_past_end;
      return '\0';
    }
    const char byte = input.window().front();
    input.consume(1);
    return byte;
  }

  Input input;
  std::size_t bytes_past_end = 0;
};

using UnitStream = rapidjson::AutoUTFInputStream<unsigned, ByteStream>;

/// Reads the code units of one character, and writes its UTF-8. The last unit read stays in the
/// stream, because after an unpaired surrogate it belongs to the next character.
struct CharacterStream {
  using Ch = unsigned;

  [[nodiscard]] rapidjson::UTFType GetType() const { return units.GetType(); }
  Ch Take() {
    if (units_read++ != 0) units.Take();
    return units.Peek();
  }
  void Put(unsigned byte) { *out++ = static_cast<char>(byte); }

  UnitStream& units;
  char* out;
  int units_read = 0;
};

class Transcoded : public Source {
 public:
  Transcoded(Input bytes, rapidjson::UTFType type, std::string_view replacement)
      : bytes_{std::move(bytes)}, units_(bytes_, type), replacement_(replacement) {}

  std::size_t read(char* out, std::size_t capacity) override {
    using Transcoder =
        rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<unsigned>>;
    std::size_t size = 0;
    while (capacity - size >= 4 && bytes_.bytes_past_end == 0) {
      CharacterStream character{units_, &out[size]};
      const bool is_valid = Transcoder::Transcode(character, character);
      if (is_valid || character.units_read == 1) units_.Take();
      size += is_valid ? static_cast<std::size_t>(character.out - &out[size])
                       : replacement_.copy(&out[size], 4);
    }
    return size;
  }

  [[nodiscard]] bool is_truncated() const override {
    return bytes_.input.is_truncated() ||
           bytes_.bytes_past_end % code_unit_bytes(units_.GetType()) != 0;
  }

 private:
  ByteStream bytes_;
  UnitStream units_;
  std::string_view replacement_;
};

/// Without a byte order mark, RapidJSON looks at only two characters, but a log may start with any.
/// In UTF-16 text that is mostly ASCII, every other byte is zero.
std::optional<rapidjson::UTFType> unmarked_utf16(std::string_view start) {
  const std::size_t units = std::min<std::size_t>(start.size() / 2, 256);
  std::size_t zeros[2] = {};
  for (std::size_t i = 0; i < 2 * units; ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  if (zeros[1] > units / 2 && zeros[0] <= units / 16) return rapidjson::kUTF16LE;
  if (zeros[0] > units / 2 && zeros[1] <= units / 16) return rapidjson::kUTF16BE;
  return std::nullopt;
}

}  // namespace

Input decode_text(Input bytes, std::string_view replacement, bool may_be_log) {
  std::string start(bytes.window().substr(0, 4));
  start.resize(8, ' ');  // RapidJSON reads a mark and one code unit, even from a shorter file
  rapidjson::MemoryStream stream(start.data(), start.size());
  const rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> detected(stream);
  rapidjson::UTFType type = detected.GetType();
  bytes.consume(stream.Tell() - code_unit_bytes(type));
  if (may_be_log && !detected.HasBOM()) type = unmarked_utf16(bytes.window()).value_or(type);
  if (type != rapidjson::kUTF8)
    bytes = Input(std::make_unique<Transcoded>(std::move(bytes), type, replacement));
  bytes.consume(bytes.window().size() - without_stray_marks(bytes.window()).size());
  return bytes;
}

}  // namespace command::import
