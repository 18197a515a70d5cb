#include "recording.hpp"

#include <doctest/doctest.h>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

using autokernel::arg;
using autokernel::DType;
using autokernel::TensorMeta;

namespace {

constexpr Matrix a{1, 2};
constexpr Matrix b{3, 4};

struct Span {
  const Matrix* first;
  const Matrix* last;
  [[nodiscard]] const Matrix* begin() const { return first; }
  [[nodiscard]] const Matrix* end() const { return last; }
};

/// A list that must not be walked.
struct Floats {
  [[nodiscard]] const float* begin() const {
    FAIL("walked");
    return nullptr;
  }
  [[nodiscard]] const float* end() const { return nullptr; }
};

template <class T>
struct Buffer : std::vector<T> {
  using std::vector<T>::vector;
};

/// Nothing, a tensor, or a list of more trees.
struct Tree : std::vector<std::variant<int, Matrix, Tree>> {};

/// Fills `tree`, and returns what it should leave in a name.
std::string grow(Tree& tree, std::mt19937& random, int depth) {
  std::string items;
  for (auto count = random() % 4; count > 0; --count) {
    std::string item;
    if (const auto choice = random() % 4; choice == 0) {
      const int rows = static_cast<int>(random() % 1000);
      tree.emplace_back(Matrix{rows, 7});
      item = "(" + std::to_string(rows) + ",7)fp32";
    } else if (choice == 1 || depth == 0) {
      tree.emplace_back(0);
    } else {
      item = grow(std::get<Tree>(tree.emplace_back(Tree{})), random, depth - 1);
    }
    if (!item.empty()) items += (items.empty() ? "" : ",") + item;
  }
  return items.empty() ? "" : "[" + items + "]";
}

}  // namespace

template <class T>
struct autokernel::tensor_traits<Buffer<T>> {
  static TensorMeta meta(const Buffer<T>& buffer) {
    return buffer.empty() ? TensorMeta() : tensor(buffer.data(), {buffer.size()});
  }
};

TEST_CASE("shapes are joined by commas") {
  CHECK(shapes_of() == "[]");
  CHECK(shapes_of(a) == "[(1,2)fp32]");
  CHECK(shapes_of(a, TensorMeta({}, DType::i64), b) == "[(1,2)fp32,()i64,(3,4)fp32]");
}

TEST_CASE("arg labels a tensor, a list or a tuple") {
  CHECK(shapes_of(a, arg("k", b)) == "[(1,2)fp32,k=(3,4)fp32]");
  CHECK(shapes_of(arg(std::string("kv"), std::vector{a, b})) == "[kv=[(1,2)fp32,(3,4)fp32]]");
  CHECK(shapes_of(std::tuple(arg("q", a), b)) == "[(q=(1,2)fp32,(3,4)fp32)]");
  CHECK(fmt::format("{}", arg("k", a)) == "k=(1,2)fp32");
}

TEST_CASE("arg keeps a temporary alive") {
  const auto kept = arg(std::string(30, 'n'), std::vector{a});
  CHECK(shapes_of(kept) == "[" + std::string(30, 'n') + "=[(1,2)fp32]]");
}

TEST_CASE("vectors, arrays and spans give square brackets") {
  const Matrix plain[] = {a, b};
  const std::string expected = "[[(1,2)fp32,(3,4)fp32]]";
  CHECK(shapes_of(std::vector{a, b}) == expected);
  CHECK(shapes_of(std::array{a, b}) == expected);
  CHECK(shapes_of(plain) == expected);
  CHECK(shapes_of(Span{plain, plain + 2}) == expected);
}

TEST_CASE("tuples and pairs give parentheses, to any depth") {
  CHECK(shapes_of(std::pair(a, b)) == "[((1,2)fp32,(3,4)fp32)]");
  CHECK(shapes_of(std::tie(a)) == "[((1,2)fp32)]");
  CHECK(shapes_of(std::vector{std::tuple(1, a, std::vector{b})}) == "[[((1,2)fp32,[(3,4)fp32])]]");
  CHECK(shapes_of(std::map<std::string, Matrix>{{"w", a}}) == "[[((1,2)fp32)]]");
}

TEST_CASE("what holds no tensor leaves nothing, not even a comma") {
  const float* raw = nullptr;
  CHECK(shapes_of(1, 2.0, "text", std::string("text"), raw, nullptr, std::nullopt) == "[]");
  CHECK(shapes_of(std::vector<int>{1}, a, std::tuple<>(), std::pair(1, 2), b, std::vector{true}) ==
        "[(1,2)fp32,(3,4)fp32]");
  CHECK(shapes_of(std::optional<Matrix>(), std::vector<Matrix>(), TensorMeta(), a) ==
        "[(1,2)fp32]");
  CHECK(shapes_of(a, arg("eps", 1e-5), arg("bias", std::optional<Matrix>())) == "[(1,2)fp32]");
  CHECK(shapes_of(std::vector<std::vector<std::optional<Matrix>>>{{}, {std::nullopt}}) == "[]");
}

TEST_CASE("a list that cannot hold a tensor is not walked") { CHECK(shapes_of(Floats{}) == "[]"); }

TEST_CASE("optionals, pointers, references and variants show what they hold") {
  const std::string expected = "[(1,2)fp32]";
  CHECK(shapes_of(std::optional(a)) == expected);
  CHECK(shapes_of(&a, static_cast<Matrix*>(nullptr)) == expected);
  CHECK(shapes_of(std::make_unique<Matrix>(a), std::shared_ptr<Matrix>()) == expected);
  CHECK(shapes_of(std::cref(a)) == expected);
  CHECK(shapes_of(std::variant<int, Matrix>(a), std::variant<int, Matrix>(1)) == expected);
}

TEST_CASE("tensor_traits makes a tensor even of a container, and may say that there is none") {
  CHECK(shapes_of(Buffer<double>(6), Buffer<int>()) == "[(6)fp64]");
}

TEST_CASE("any nesting keeps its tensors and drops its empty lists") {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    Tree tree;
    const std::string expected = grow(tree, random, 6);
    REQUIRE(shapes_of(tree) == "[" + expected + "]");
  }
}
