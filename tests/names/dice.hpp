// Seeded choices for the property tests, the same with every standard library.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <random>
#include <string>

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }

  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};
