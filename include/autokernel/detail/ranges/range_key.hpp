// A range's name before it is formatted: 64-bit words that are quick to write and to compare.
// Shared objects pass keys to each other, so AK_DETAIL_INTERFACE_VERSION covers their layout.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

/// For the few functions that must be inlined for a shape to stay in registers.
#define AK_DETAIL_ALWAYS_INLINE __attribute__((always_inline)) inline

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A key is a sequence of tokens. Each starts with a word that has the token's kind in its low byte
/// and a number in the other bytes. The commas between items are not stored.
enum class KeyToken : std::uint8_t {
  // The number is the length of a text, which follows, padded with zeros to whole words.
  title,  ///< the rest of the key is formatted in square brackets
  label,
  suffix,
  // The number is the character.
  opening,
  closing,
  extent,  ///< the value is in the next word
  tensor,  ///< the rank is added to this kind; the number is the packed dtype; extents follow
  /// The number is the address of a RangeSite that is never freed. These tokens come first, and are
  /// not part of the name. A range with no other token is not an op, and only carries its site.
  site = 255,
};

/// An extent that is formatted as `*`, since it differs between the calls of a range. As a size,
/// it would be hugely negative.
constexpr std::uint64_t varying_extent = std::uint64_t{1} << 63U | std::uint64_t{'*'};

constexpr std::uint64_t key_token(KeyToken kind, std::uint64_t number) {
  return number << 8U | static_cast<std::uint64_t>(kind);
}

/// Packs a name of up to seven non-zero bytes into a token's number. Returns 0 for any other name.
constexpr std::uint64_t pack_name(std::string_view name) {
  std::uint64_t packed = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (at == 7 || name[at] == '\0') return 0;
    packed |= std::uint64_t{static_cast<unsigned char>(name[at])} << 8 * at;
  }
  return packed;
}

constexpr std::size_t words_for(std::size_t bytes) { return (bytes + 7) / 8; }

/// Builds a key. It allocates only if the key has more than about ninety tensors.
class RangeKey {
 public:
  RangeKey() {}  // NOLINT(modernize-use-equals-default): `{}` would then clear all of `local_`
  ~RangeKey() {
    if (begin_ != local_) delete[] begin_;
  }
  RangeKey(const RangeKey&) = delete;
  RangeKey& operator=(const RangeKey&) = delete;

  [[nodiscard]] const std::uint64_t* data() const { return begin_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  void shrink_to(std::size_t size) { end_ = begin_ + size; }

  /// Returns space for `words` more words. They become part of the key when `end_at` is called.
  AK_DETAIL_ALWAYS_INLINE std::uint64_t* reserve(std::size_t words) {
    if (static_cast<std::size_t>(limit_ - end_) < words) grow(words);
    return end_;
  }
  void end_at(std::uint64_t* end) { end_ = end; }

  void add(KeyToken kind, char character) {
    *reserve(1) = key_token(kind, static_cast<unsigned char>(character));
    ++end_;
  }

  void add_extent(std::int64_t extent) {
    std::uint64_t* words = reserve(2);
    words[0] = key_token(KeyToken::extent, 0);
    words[1] = static_cast<std::uint64_t>(extent);
    end_ = words + 2;
  }

  void add(KeyToken kind, std::string_view text) {
    std::uint64_t* word = start_text(kind, text.size());
    for_each_word(text, [&](std::uint64_t next) { *word++ = next; });
  }

  /// Adds the two parts as one text, so that equal names have equal keys.
  AK_DETAIL_ALWAYS_INLINE void add(KeyToken kind, std::string_view first, std::string_view second) {
    std::uint64_t* word = start_text(kind, first.size() + second.size());
    for_each_word(first, [&](std::uint64_t next) { *word++ = next; });
    const std::size_t shift = first.size() % 8 * 8;
    std::uint64_t carry = shift != 0 ? *--word : 0;
    for_each_word(second, [&](std::uint64_t next) {
      *word++ = carry | next << shift;
      carry = next >> 1U >> (63 - shift);
    });
    if (word != end_) *word = carry;
  }

 private:
  template <class Take>
  AK_DETAIL_ALWAYS_INLINE static void for_each_word(std::string_view text, const Take& take) {
    const char* bytes = text.data();
    std::size_t left = text.size();
    for (; left >= 8; left -= 8, bytes += 8) take(read_as<std::uint64_t>(bytes));
    if (left != 0) take(last_word(bytes, left));
  }

  template <class Integer>
  static std::uint64_t read_as(const char* bytes) {
    Integer value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  /// Reads one to seven bytes with overlapping loads, which is several times faster than memcpy.
  static std::uint64_t last_word(const char* bytes, std::size_t size) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "every CUDA host is little-endian");
    if (size >= 4) {
      return read_as<std::uint32_t>(bytes) | read_as<std::uint32_t>(bytes + size - 4)
                                                 << 8 * (size - 4);
    }
    const auto byte = [&](std::size_t at) { return read_as<std::uint8_t>(bytes + at) << 8 * at; };
    return byte(0) | byte(size / 2) | byte(size - 1);
  }

  /// Adds a text token, and returns the address at which to write the text.
  std::uint64_t* start_text(KeyToken kind, std::size_t bytes) {
    std::uint64_t* token = reserve(1 + words_for(bytes));
    *token = key_token(kind, bytes);
    end_ = token + 1 + words_for(bytes);
    return token + 1;
  }

  __attribute__((noinline, cold)) void grow(std::size_t more) {
    const std::size_t used = size();
    auto* larger = new std::uint64_t[2 * (used + more)];
    std::memcpy(larger, begin_, used * sizeof *larger);
    if (begin_ != local_) delete[] begin_;
    begin_ = larger;
    end_ = larger + used;
    limit_ = larger + 2 * (used + more);
  }

  static constexpr std::size_t local_words = 384;

  std::uint64_t* begin_ = local_;
  std::uint64_t* end_ = local_;
  std::uint64_t* limit_ = local_ + local_words;
  std::uint64_t local_[local_words];
};

template <class Text>
void format_extent(Text& out, std::uint64_t extent) {
  if (extent == varying_extent) return out.push_back('*');
  char digits[20];
  out.append(digits,
             std::to_chars(digits, digits + sizeof digits, static_cast<std::int64_t>(extent)).ptr);
}

/// Appends a key's name to a string or a buffer. The key must have no `site` token.
template <class Text>
void format_key(Text& out, const std::uint64_t* key, std::size_t size) {
  bool has_title = false;
  bool follows_item = false;
  for (const std::uint64_t* end = key + size; key != end;) {
    const auto kind = static_cast<KeyToken>(*key & 0xFFU);
    std::uint64_t number = *key++ >> 8U;
    const bool ends_item = kind == KeyToken::suffix || kind == KeyToken::closing;
    if (follows_item && !ends_item) out.push_back(',');
    follows_item = ends_item || kind >= KeyToken::extent;
    if (kind <= KeyToken::suffix) {
      const char* text = reinterpret_cast<const char*>(key);
      out.append(text, text + number);
      key += words_for(number);
      if (kind == KeyToken::title) out.push_back('[');
      if (kind == KeyToken::label) out.push_back('=');
      has_title |= kind == KeyToken::title;
    } else if (kind <= KeyToken::closing) {
      out.push_back(static_cast<char>(number));
    } else if (kind == KeyToken::extent) {
      format_extent(out, *key++);
    } else {
      const int rank = static_cast<int>(kind) - static_cast<int>(KeyToken::tensor);
      out.push_back('(');
      for (int axis = 0; axis < rank; ++axis) {
        if (axis > 0) out.push_back(',');
        format_extent(out, *key++);
      }
      out.push_back(')');
      for (; number != 0; number >>= 8U) out.push_back(static_cast<char>(number));
    }
  }
  if (has_title) out.push_back(']');
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
