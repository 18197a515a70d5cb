// The parts of the hooks that need neither Python nor PyTorch.
#include <common/pytorch/op_fields.hpp>
#include <common/pytorch/op_key.hpp>
#include <inject/pytorch/forward_ops.hpp>
#include <inject/pytorch/varying_shapes.hpp>

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace {

using Shape = std::vector<std::int64_t>;

void add_op(pytorch::RangeKey& key, const std::vector<Shape>& shapes) {
  pytorch::OpCall call;
  for (Shape shape : shapes) {
    shape.reserve(1);
    call.add_argument(pytorch::OpCall::Kind::tensor);
    call.add_tensor(pytorch::dtypes[6], shape.size(), shape.data(), nullptr);
  }
  key.add(pytorch::KeyToken::title, "op(x, y)");
  pytorch::add_arguments(key, call);
}

std::string name_of(const pytorch::RangeKey& key) {
  std::string name;
  autokernel::detail::format_key(name, key.data(), key.size());
  return name;
}

}  // namespace

TEST_CASE("an op's name parses back into its shapes") {
  std::mt19937 random(15);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 500; ++round) {
    std::vector<Shape> shapes(random() % 4);
    std::vector<std::string> texts;
    for (Shape& shape : shapes) {
      for (auto rank = random() % 7; rank != 0; --rank)
        shape.push_back(static_cast<std::int64_t>(random() >> (random() % 32)));
      texts.push_back(fmt::format("({})", fmt::join(shape, ",")));
    }
    pytorch::RangeKey key;
    add_op(key, shapes);
    autokernel::Op op;
    op.name = name_of(key);
    pytorch::parse_op_name(op);
    REQUIRE(op.operator_name == "op(x, y)");
    REQUIRE(op.shapes == texts);
    REQUIRE(op.dtypes == std::vector<std::string>(shapes.size(), "fp32"));
  }
}

TEST_CASE("only the extents that vary are folded, and only after the first few shapes") {
  pytorch::VaryingShapes shapes;
  const auto folded = [&](std::int64_t length, const void* owner = nullptr) {
    pytorch::RangeKey key;
    add_op(key, {{4, length}, {7}});
    shapes.fold(key, owner, 3);
    return name_of(key);
  };
  std::set<std::string> names;
  for (std::int64_t length = 1; length < 100; ++length) names.insert(folded(length));
  CHECK(names == std::set<std::string>{"op(x, y)[(4,1)fp32,(7)fp32]", "op(x, y)[(4,2)fp32,(7)fp32]",
                                       "op(x, y)[(4,3)fp32,(7)fp32]",
                                       "op(x, y)[(4,*)fp32,(7)fp32]"});
  CHECK(folded(2) == "op(x, y)[(4,2)fp32,(7)fp32]");
  CHECK(folded(50, &names) == "op(x, y)[(4,50)fp32,(7)fp32]");
}

TEST_CASE("a graph too large to remember is remembered whole from a later step on") {
  constexpr std::int64_t nodes = 100'000;
  pytorch::ForwardOps ops;
  const auto op = std::make_shared<const pytorch::ForwardRange>();
  std::vector<std::int64_t> found;
  for (std::int64_t first = 0; first < 2 * nodes; first += nodes) {
    for (std::int64_t node = 0; node < nodes; ++node) ops.add(1, first + node, op);
    found.push_back(0);
    for (std::int64_t node = nodes; node-- != 0;) found.back() += ops.find(1, first + node) ? 1 : 0;
  }
  CHECK(found == std::vector<std::int64_t>{1 << 15, nodes});
  CHECK(op.use_count() <= 1 + (1 << 17));
  CHECK(ops.find(2, 2 * nodes - 1).use_count() == 0);
}
