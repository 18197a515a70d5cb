// Memory access patterns of one warp, each with its sectors and conflicts worked out by arithmetic.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

constexpr int masked_off = -1;
constexpr int buffer_bytes = 1 << 15;

/// The element size, and the element that each lane accesses.
struct Shape {
  int bytes;
  int elements[32];  ///< by lane
};

struct Cost {
  std::uint64_t sectors;
  std::uint64_t ideal_sectors;
  std::uint64_t load_conflicts;
  std::uint64_t store_conflicts;
};

struct Pattern {
  std::string name;
  Shape shape;
  std::optional<Cost> cost;  ///< empty if it is random
};

template <class ElementOf>
Shape shape_of(int bytes, ElementOf&& element_of) {
  Shape shape{bytes, {}};
  for (int lane = 0; lane < 32; ++lane) shape.elements[lane] = element_of(lane);
  return shape;
}

/// Few or many elements, some lanes off, and now and then lanes in pairs.
inline Shape random_shape(std::mt19937& random, int bytes) {
  const auto below = [&](int limit) {
    return static_cast<int>(random() % static_cast<unsigned>(limit));
  };
  const int range = 8 << below(6);
  const int off_in_four = below(2) * below(4);
  const int partner = below(4);
  const Shape drawn = shape_of(bytes, [&](int) { return below(range); });
  return shape_of(bytes, [&](int lane) {
    return below(4) < off_in_four ? masked_off : drawn.elements[lane & ~(partner % 3)];
  });
}

inline std::vector<Pattern> patterns() {
  struct Row {
    const char* name;
    int bytes;
    int (*element_of)(int lane);
    Cost cost;
  };
  const Row rows[] = {
      {"contiguous", 4, [](int i) { return i; }, {4, 4, 0, 0}},
      {"reversed", 4, [](int i) { return 31 - i; }, {4, 4, 0, 0}},
      {"misaligned", 4, [](int i) { return i + 1; }, {5, 4, 0, 0}},
      {"stride 2", 4, [](int i) { return 2 * i; }, {8, 4, 1, 1}},
      {"stride 32", 4, [](int i) { return 32 * i; }, {32, 4, 31, 31}},
      {"padded to 33", 4, [](int i) { return 33 * i; }, {32, 4, 0, 0}},
      {"broadcast", 4, [](int) { return 5; }, {1, 1, 0, 0}},
      {"two rows", 4, [](int i) { return i / 16 * 64 + i % 16; }, {4, 4, 1, 1}},
      {"first 10 lanes", 4, [](int i) { return i < 10 ? i : masked_off; }, {2, 2, 0, 0}},
      {"odd lanes", 4, [](int i) { return i % 2 == 1 ? i : masked_off; }, {4, 2, 0, 0}},
      {"no lanes", 4, [](int) { return masked_off; }, {0, 0, 0, 0}},
      {"contiguous", 1, [](int i) { return i; }, {1, 1, 0, 0}},
      {"stride 8", 1, [](int i) { return 8 * i; }, {8, 1, 1, 1}},
      {"misaligned", 2, [](int i) { return i + 3; }, {3, 2, 0, 0}},
      {"contiguous", 8, [](int i) { return i; }, {8, 8, 0, 0}},
      {"stride 2", 8, [](int i) { return 2 * i; }, {16, 8, 2, 2}},
      {"broadcast", 8, [](int) { return 3; }, {1, 1, 0, 0}},
      {"halves interleaved", 8, [](int i) { return i % 2 * 16 + i / 2; }, {8, 8, 2, 2}},
      {"pairs in two rows", 8, [](int i) { return i / 16 * 16 + i % 16 / 2; }, {4, 4, 1, 0}},
      {"contiguous", 16, [](int i) { return i; }, {16, 16, 0, 0}},
      {"misaligned", 16, [](int i) { return i + 1; }, {17, 16, 0, 0}},
      {"stride 8", 16, [](int i) { return 8 * i; }, {32, 16, 28, 28}},
      {"padded to 9", 16, [](int i) { return 9 * i; }, {32, 16, 0, 0}},
      {"broadcast", 16, [](int) { return 3; }, {1, 1, 0, 0}},
      {"pairs in four rows", 16, [](int i) { return i / 8 * 8 + i % 8 / 2; }, {8, 8, 2, 0}},
  };
  std::vector<Pattern> all;
  std::mt19937 random(7);  // NOLINT(cert-msc*, bugprone-random-generator-seed): the same every time
  for (const Row& row : rows) {
    const Shape shape = shape_of(row.bytes, row.element_of);
    all.push_back({std::to_string(row.bytes) + " B, " + row.name, shape, row.cost});
  }
  for (int i = 0; i < 30; ++i) {
    const int bytes = i < 10 ? 1 << i % 5 : 8 << i % 2;
    all.push_back({std::to_string(bytes) + " B, random " + std::to_string(i),
                   random_shape(random, bytes),
                   {}});
  }
  return all;
}

/// Blocks of one warp, each of which loads and stores by the pattern once in each memory.
constexpr unsigned pattern_warps = 3;

/// Launches once per pattern, with its index as AK_KERNEL's value. Returns false if a launch
/// failed.
bool launch_patterns(const std::vector<Pattern>& all);
