// Parses options and operands with CLI11. Only main.cpp includes it, as CLI11 is slow to compile.
#pragma once

#include <cli/failure.hpp>

#include <CLI/CLI.hpp>

#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace command {

using Words = std::vector<std::string>;

struct Operands {
  Words words;
  bool follow_output = false;  ///< some come after `-o OUT`
};

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

inline void add_option(CLI::App& app, const std::string& name, const char* value,
                       const std::string& help,
                       const std::function<void(const std::string&)>& take) {
  const auto take_each = [take, name](const std::string& text) {
    if (text.empty()) throw Failure("{} was given an empty value.", name.substr(name.find("--")));
    take(text);
  };
  app.add_option(name, help)->type_name(value)->each(take_each);
}

inline void add_text(CLI::App& app, const char* name, const char* value, std::string& text,
                     const std::string& help) {
  add_option(app, name, value, help, [&text](const std::string& given) { text = given; });
}

inline void add_list(CLI::App& app, const char* name, const char* value, Words& list,
                     const char* help) {
  add_option(app, name, value, help, [&list](const std::string& item) { list.push_back(item); });
  app.get_option(name)->take_all();
}

enum class Zero : std::uint8_t { allowed, refused };

/// Adds an option that takes a number, which may be followed by its `unit`: '%' or 's'.
inline void add_amount(CLI::App& app, const std::string& name, char unit, Zero zero,
                       std::optional<double>& amount, const char* help) {
  add_option(app, name, unit == '%' ? "PCT" : "SECONDS", help, [=, &amount](std::string_view text) {
    amount = number_in<double>(text.substr(0, text.size() - (text.back() == unit ? 1 : 0)));
    if (amount && std::isfinite(*amount) && (zero == Zero::allowed ? *amount >= 0 : *amount > 0))
      return;
    throw Failure("{} takes {} {}, such as 2.5, not \"{}\".", name,
                  unit == '%' ? "a percentage" : "a number of seconds",
                  zero == Zero::allowed ? "of 0 or more" : "above 0", text);
  });
}

inline void add_top(CLI::App& app, std::optional<std::size_t>& top, const char* help) {
  add_option(app, "--top", "N", help, [&top](const std::string& text) {
    top = number_in<std::size_t>(text);
    if (top.value_or(0) == 0)
      throw Failure("--top takes a whole number above 0, not \"{}\".", text);
  });
}

/// Only lists the operands in the help. `parse` finds them.
inline void name_operands(CLI::App& app, const char* name, const std::string& help) {
  app.add_option(name, help)->type_name("");
}

/// Parses the options and returns the operands. CLI11 sees only the options: it would split an
/// operand such as "[a, b]", and would look for our options among the profiled program's arguments.
inline Operands parse(CLI::App& app, const Words& words) {
  Words options;
  Operands operands;
  bool has_output = false;
  bool has_options = true;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (has_options && word == "--") {
      has_options = false;
    } else if (has_options && word.size() > 1 && word[0] == '-') {
      const bool is_long = word[1] == '-';
      const std::string name = word.substr(0, is_long ? word.find('=') : 2);
      const CLI::Option* option = app.get_option_no_throw(name);
      if (option == nullptr)
        throw Failure("{0} has no option \"{1}\". See autokernel {0} --help.", app.get_name(),
                      word);
      options.push_back(word == name + '=' ? name : word);
      if (word == name + '=') options.emplace_back();
      if (word == name && option->get_items_expected_max() > 0 && i + 1 < words.size())
        options.push_back(words[++i]);
      has_output |= word == "-o" || word == "--output";
    } else {
      operands.words.push_back(word);
      operands.follow_output = has_output;
      has_options = has_options && app.get_name() != "run";
    }
  }
  app.parse(Words(options.rbegin(), options.rend()));
  return operands;
}

}  // namespace command
