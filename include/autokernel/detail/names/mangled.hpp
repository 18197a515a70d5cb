// Reads a mangled name in one pass, without recursion. __cxa_demangle rejects names that are long,
// truncated or newer than it is, and some short names take it hours. This reader gives an outline
// of the former and detects the latter.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

inline bool is_mangled(std::string_view name) {
  const char first = peek(name, 2);
  return starts_with(name, "_Z") && (is_digit(first) || is_upper(first));
}

/// The one-letter builtin types of the Itanium ABI; empty for any other letter.
inline std::string_view builtin_type(char code) {
  std::string_view table =
      "asigned char,bbool,cchar,ddouble,ffloat,hunsigned char,iint,junsigned int,llong,"
      "munsigned long,sshort,tunsigned short,vvoid,xlong long,yunsigned long long";
  while (!table.empty()) {
    const std::string_view entry = take_until(table, ',');
    if (entry[0] == code) return entry.substr(1);
  }
  return {};
}

class MangledReader {
 public:
  /// `name` passes `is_mangled`, and outlives the constructor.
  explicit MangledReader(std::string_view name) : rest_(name.substr(2, read_limit)) {
    groups_.push_back({'Z', 0, true});
    while (!rest_.empty()) step();
  }

  /// `scope::function<arguments>`, with no parameters, and `_` for each back-reference.
  [[nodiscard]] const std::string& outline() const { return outline_; }

  /// An overestimate of the demangled length. Back-references can make it exponential.
  [[nodiscard]] double demangled_size() const { return size_ * pack_factor_; }

  /// How deeply names and types nest.
  [[nodiscard]] std::size_t depth() const { return depth_; }

 private:
  static constexpr std::size_t read_limit = 16384;
  static constexpr double saturated = 1e12;

  /// What an `E` closes: N a nested name, I arguments, J a pack, L a literal, X an expression,
  /// F a function type, U a closure type, Z a function that a local name belongs to.
  struct Group {
    char kind;
    double start;  // size_ where the type that it is part of began
    bool empty;
  };

  static bool is_hidden(char kind) { return kind == 'L' || kind == 'F' || kind == 'U'; }

  void step() {
    const char code = rest_[0];
    if (is_digit(code)) {
      source_name();
      return;
    }
    rest_.remove_prefix(1);
    size_ += 8;
    if (code == 'P' || code == 'K' || code == 'R' || code == 'O' || code == 'V') {
      update_depth(++qualifiers_);
    } else if (code == 'E') {
      close();
    } else if (code == 'S' || code == 'T') {
      reference(code);
    } else if (code == 'L') {
      literal();
    } else if (code == 'N' || code == 'I' || code == 'J' || code == 'X' || code == 'F' ||
               code == 'Z') {
      open(code);
    } else {
      other(code);
    }
  }

  void source_name() {
    std::size_t length = 0;
    for (const char digit : take_while(rest_, is_digit)) {
      if (length < read_limit) length = (length * 10) + static_cast<std::size_t>(digit - '0');
    }
    const std::string_view name = rest_.substr(0, length);
    rest_.remove_prefix(name.size());
    last_start_ = size_;
    size_ += static_cast<double>(name.size());
    if (!starts_with(name, "_GLOBAL__N")) item(name);
    completed(groups_.back().kind == 'N' ? groups_.back().start : last_start_);
    if (groups_.size() == 1 && peek(rest_, 0) != 'I') finished_ = true;
  }

  /// `S3_` repeats an earlier component, `T0_` a template argument; `St` is `std::`.
  void reference(char code) {
    last_start_ = size_;
    if (is_lower(peek(rest_, 0))) {
      rest_.remove_prefix(1);
      return;
    }
    std::size_t index = 0;
    const std::string_view digits = take_while(rest_, is_alnum);
    for (const char digit : digits.substr(0, 4)) {
      index = (index * 36) + static_cast<unsigned char>(is_digit(digit) ? digit - '0' : digit - 55);
    }
    consume(rest_, "_");
    index += 1 + functions_;  // a function's own name is counted here, but not by the ABI
    const bool known = code == 'S' && index < largest_.size();
    if (size_ < saturated) size_ += known ? largest_[index] : largest_so_far_;
    if (groups_.back().kind != 'N' || !is_digit(peek(rest_, 0))) item("_");
    skip_enumerator();
  }

  /// An array's length or a closure's number, which is not the length of a name.
  void skip_number() {
    take_while(rest_, is_digit);
    consume(rest_, "_");
  }

  /// The digits after a literal's type are its value, not the length of a name.
  void skip_enumerator() {
    if (groups_.back().kind != 'L') return;
    consume(rest_, "n");
    take_while(rest_, is_digit);
  }

  void literal() {
    if (consume(rest_, "_Z")) {
      open('Z');
      return;
    }
    const char type = peek(rest_, 0);
    if (is_digit(type) && (groups_.size() == 1 || groups_.back().kind == 'N')) return;  // `static`
    if (!is_lower(type)) {
      open('L');
      return;
    }
    rest_.remove_prefix(1);
    std::string value = consume(rest_, "n") ? "-" : "";
    value += take_until(rest_, 'E');
    if (type == 'b') value = value == "0" ? "false" : "true";
    item(value);
  }

  void other(char code) {
    if (code == 'D' && consume(rest_, "F16b")) {
      item("__bf16");
    } else if (code == 'D' && (consume(rest_, "F16_") || consume(rest_, "h"))) {
      item("half");
    } else if ((code == 'D' || code == 's') && consume(rest_, "p")) {
      pack_factor_ *= pack_factor_ < saturated ? 16 : 1;
    } else if (code == 'D' && (consume(rest_, "T") || consume(rest_, "t"))) {
      open('X');
    } else if (code == 'U' && consume(rest_, "l")) {
      open('U');
    } else if (code == 'A' || (code == 'U' && consume(rest_, "t"))) {
      skip_number();
      if (code == 'A') update_depth(++qualifiers_);
    } else if (code == '_') {  // a discriminator: `_7` or `__12_`
      if (consume(rest_, "_")) {
        skip_number();
      } else if (is_digit(peek(rest_, 0))) {
        rest_.remove_prefix(1);
      }
    } else if (code == 'D') {
      take_while(rest_, is_digit);
      rest_.remove_prefix(rest_.empty() ? 0 : 1);
    } else if (groups_.back().kind == 'I' || groups_.back().kind == 'J') {
      item(builtin_type(code));
    }
  }

  void open(char kind) {
    double start = size_;
    if (kind == 'I') {
      start = groups_.back().kind == 'N' ? groups_.back().start : last_start_;
      write("<");
    } else if (!is_hidden(kind)) {
      separate();
    }
    if (kind == 'Z') ++functions_;
    if (is_hidden(kind)) ++hidden_;
    if (kind == 'X') ++expressions_;
    groups_.push_back({kind, start, true});
    update_depth(qualifiers_);
  }

  void close() {
    if (groups_.size() == 1) return;
    const Group group = groups_.back();
    groups_.pop_back();
    if (group.kind == 'U') skip_number();
    if (is_hidden(group.kind)) --hidden_;
    if (group.kind == 'X') --expressions_;
    if (size_ - group.start > largest_so_far_) largest_so_far_ = size_ - group.start;
    if (group.kind == 'I') {
      write(">");
      completed(group.start);
    }
    skip_enumerator();
    if (groups_.size() == 1 && group.kind != 'Z') finished_ = true;
  }

  /// Records a component that back-references can name. Some are missed, so an index may refer to a
  /// later component than intended; storing the largest size so far makes that an overestimate.
  void completed(double start) {
    if (size_ - start > largest_so_far_) largest_so_far_ = size_ - start;
    if (expressions_ == 0) largest_.push_back(largest_so_far_);
    skip_enumerator();
  }

  void update_depth(std::size_t qualifiers) {
    if (groups_.size() + qualifiers > depth_) depth_ = groups_.size() + qualifiers;
  }

  void item(std::string_view text) {
    qualifiers_ = 0;
    if (text.empty()) return;
    separate();
    write(text);
  }

  void separate() {
    Group& group = groups_.back();
    if (!group.empty) write(group.kind == 'N' || groups_.size() == 1 ? "::" : ", ");
    group.empty = false;
  }

  void write(std::string_view text) {
    if (!finished_ && hidden_ == 0) outline_ += text;
  }

  std::string_view rest_;
  std::string outline_;
  std::vector<Group> groups_;
  std::vector<double> largest_;  // by back-reference index
  double size_ = 0;
  double last_start_ = 0;
  double largest_so_far_ = 0;
  double pack_factor_ = 1;
  std::size_t depth_ = 0;
  std::size_t qualifiers_ = 0;
  std::size_t functions_ = 0;
  std::size_t expressions_ = 0;
  std::size_t hidden_ = 0;
  bool finished_ = false;
};

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
