// Gets type names without RTTI, in the same form under g++, clang++ and nvcc.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Returns a plain pointer, because g++ would append the definition of an aliased return type.
template <class T>
constexpr const char* pretty_function() {
  return __PRETTY_FUNCTION__;
}

/// `T` as this compiler prints it.
template <class T>
constexpr std::string_view raw_type_name() {
  const std::string_view function = pretty_function<T>();  // "... [with T = int]", "... [T = int]"
  const std::size_t begin = function.find("T = ") + 4;
  return function.substr(begin, function.size() - 1 - begin);
}

/// Removes scopes, the standard library's default arguments and compiler-specific spellings from a
/// type name. "const std::vector<at::Tensor, std::allocator<at::Tensor> > &" becomes "const
/// vector<Tensor>&".
class TypeNameTidier {
 public:
  static std::string tidy(std::string_view printed) {
    TypeNameTidier tidier(printed);
    while (!tidier.rest_.empty()) tidier.step();
    return tidier.out_;
  }

 private:
  explicit TypeNameTidier(std::string_view printed) : rest_(printed) {}

  void step() {
    const char c = rest_[0];
    if (names::is_identifier(c)) {
      word();
    } else if (names::starts_with(rest_, "::") && !names::starts_with(rest_, "::*")) {
      out_.resize(name_begin_);
      rest_.remove_prefix(2);
    } else if (c == '\'') {
      const std::size_t quote = rest_.find('\'', names::starts_with(rest_, "'\\") ? 3 : 2);
      copy(quote == names::npos ? rest_.size() : quote + 1);
    } else if (c == '<' || c == '(' || c == '{' || c == '[') {
      // A scope may contain brackets: "{anonymous}::", "Outer<int>::", "f(int)::".
      outer_begins_.push_back(name_begin_);
      copy(1);
      name_begin_ = out_.size();
    } else if ((c == '>' || c == ')' || c == '}' || c == ']') && !outer_begins_.empty()) {
      close_bracket();
    } else if (c == ' ' && rest_.find_first_of("*&>([", 1) == 1) {
      rest_.remove_prefix(1);
    } else {
      copy(1);
      if (c == '*' && !rest_.empty() && names::is_identifier(rest_[0])) out_ += ' ';  // "*const"
      name_begin_ = out_.size();
    }
  }

  void word() {
    if (replace("long long unsigned int", "unsigned long long") ||
        replace("long unsigned int", "unsigned long") || replace("long int", "long") ||
        replace("short unsigned int", "unsigned short") || replace("short int", "short")) {
      return;
    }
    std::size_t size = 0;
    while (size < rest_.size() && names::is_identifier(rest_[size])) ++size;
    const std::string_view name = rest_.substr(0, size);
    if (name == "operator") {  // a local class's scope; `<` in its symbol is not a bracket
      size = rest_.find('(');
      copy(size == names::npos ? rest_.size() : size);
    } else if (names::is_digit(name[0])) {
      out_ += name.substr(0, name.find_last_not_of("uUlL") + 1);
      rest_.remove_prefix(size);
    } else {
      copy(size);
    }
  }

  bool replace(std::string_view from, std::string_view to) {
    if (!names::consume(rest_, from)) return false;
    out_ += to;
    return true;
  }

  void close_bracket() {
    copy(1);
    name_begin_ = outer_begins_.back();
    outer_begins_.pop_back();
    for (const std::string_view qualifier : {" const", " volatile", " mutable", " &&", " &"}) {
      const std::size_t scope = rest_.find("::");  // "f() const::Local"
      if (names::starts_with(rest_, qualifier) && scope != names::npos &&
          rest_.find_first_of(",>)") > scope) {
        rest_.remove_prefix(qualifier.size());
      }
    }
    const std::string_view name = std::string_view(out_).substr(name_begin_);
    const bool later_argument = name_begin_ >= 2 && out_[name_begin_ - 2] == ',';
    if (later_argument &&
        (names::starts_with(name, "allocator<") || names::starts_with(name, "char_traits<") ||
         names::starts_with(name, "default_delete<"))) {
      name_begin_ -= 2;
      out_.resize(name_begin_);
    } else if (name == "basic_string<char>" || name == "basic_string_view<char>") {
      out_.resize(out_.size() - std::string_view("<char>").size());
      out_.erase(name_begin_, std::string_view("basic_").size());
    }
  }

  void copy(std::size_t size) {
    out_ += rest_.substr(0, size);
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
  std::string out_;
  std::size_t name_begin_ = 0;  ///< where the name that a "::" would erase begins in `out_`
  std::vector<std::size_t> outer_begins_;  ///< `name_begin_` outside each open bracket
};

template <class T>
std::string type_name() {
  return TypeNameTidier::tidy(raw_type_name<T>());
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
