// Ranges on the recorder's real stacks and tree.
#include <autokernel/detail/ranges/range_stacks.hpp>

#include "allocations.hpp"
#include "recording.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <map>
#include <memory>
#include <thread>

using autokernel::DType;
using autokernel::OpRange;
using autokernel::TensorMeta;
using namespace autokernel::detail;

namespace {

using Calls = std::map<std::string, std::uint64_t>;

RangeStacks& stacks() {
  static auto* const only = new RangeStacks;
  return *only;
}

/// A minimal session that only counts ranges.
class Counting {
 public:
  explicit Counting(std::size_t max_ranges = 1000) {
    static const RecorderApi api = [] {
      RecorderApi result{};
      result.open_range = [](const std::uint64_t* key, std::size_t size) {
        return stacks().push(key, size, true);
      };
      result.close_range = [](std::uint64_t token) { stacks().close(token); };
      return result;
    }();
    tree_->reserve_rows(max_ranges);
    stacks().use(tree_);
    store_shared(process_state().recorder, &api);
  }

  /// The calls of each range, by path. Checks that each path has only one node.
  [[nodiscard]] Calls calls() const {
    Calls all;
    std::vector<std::string> paths;
    tree_->for_each([&](const RangeEvent& range) {
      paths.push_back((range.id == no_range ? "" : paths[range.parent]) +
                      std::string(range.name, range.name_size));
      if (range.calls != 0) CHECK(all.emplace(paths.back(), range.calls).second);
    });
    return all;
  }

 private:
  Recording recording_;
  std::shared_ptr<RangeTree> tree_ = std::make_shared<RangeTree>();
};

struct Layer {};

void f(const Matrix& x) { AK_OP(x); }
void eight_ch(const Matrix& x) { AK_OP(x); }
void a_longer_name(const Matrix& its_argument) { AK_OP(its_argument); }

}  // namespace

TEST_CASE("in a session, a range whose shape is known allocates nothing") {
  const Counting session;
  const std::vector<Matrix> many(50, Matrix{1, 2});
  const TensorMeta odd({1, 2, 3, 4, 5, 6, 7, 8}, DType::custom("a dtype with a very long name"));
  const float* data = nullptr;
  const auto step = [&](int rows) {
    const autokernel::ScopedOpRange<Layer> outer(Matrix{rows, 2}, Matrix{2, 3}, Matrix{rows, 3});
    const OpRange inner("a name that is too long for a small string", many, odd);
    const OpRange last("last", autokernel::arg("x", autokernel::tensor(data, {rows, 4})));
    f(Matrix{rows, 5});
  };
  for (int rows = 0; rows < 100; ++rows) step(rows);
  const std::size_t before = allocations;
  for (int round = 0; round < 1000; ++round) step(round * 37 % 100);
  CHECK(allocations == before);
  CHECK(session.calls().size() == 400);
}

TEST_CASE("equal names are one op, however they were written") {
  const Counting session;
  const Matrix x{1, 2};
  f(x);
  eight_ch(x);
  a_longer_name(x);
  for (const char* name : {"f(x)", "eight_ch(x)", "a_longer_name(its_argument)"}) {
    const OpRange range(name, 7, TensorMeta(),
                        TensorMeta(std::vector{1, 2}, DType::custom("fp32")));
  }
  CHECK(session.calls() == Calls{{"f(x)[(1,2)fp32]", 2},
                                 {"eight_ch(x)[(1,2)fp32]", 2},
                                 {"a_longer_name(its_argument)[(1,2)fp32]", 2}});
}

TEST_CASE("a range that differs from the predicted one is counted separately") {
  const Counting session;
  for (const int rows : {1, 1, 2, 1}) {
    {
      const OpRange first("a");
      if (rows == 2) const OpRange inside("b", Matrix{1, 1});
    }
    const OpRange second("b", Matrix{rows, 1});
  }
  CHECK(session.calls() ==
        Calls{{"a[]", 4}, {"a[]b[(1,1)fp32]", 1}, {"b[(1,1)fp32]", 3}, {"b[(2,1)fp32]", 1}});
}

TEST_CASE("calls from many threads add up, also when the threads have ended or the rows run out") {
  const Counting session(500);
  for (int wave = 0; wave < 2; ++wave) {
    std::vector<std::thread> threads(8);
    for (std::thread& thread : threads) {
      thread = std::thread([] {
        for (int call = 0; call < 3000; ++call) const OpRange range("op", Matrix{call % 600, 1});
      });
    }
    CHECK(session.calls().size() <= 501);  // while they run
    for (std::thread& thread : threads) thread.join();
  }
  const Calls calls = session.calls();
  CHECK(calls.size() == 501);
  for (const auto& [name, count] : calls) CHECK(count == (name == "other" ? 100 : 1) * 2 * 8 * 5);
}

TEST_CASE("names and keys of every length are formatted correctly") {
  const std::string letters("ab\0cdefghijklmnopqrstuvwxyz\xFF", 28);
  for (std::size_t size = 0; size <= letters.size(); ++size) {
    for (const std::string& name :
         {letters.substr(0, size), letters.substr(letters.size() - size)}) {
      CHECK(shapes_of(autokernel::arg(name, TensorMeta({INT64_MIN, -1}, DType::custom(name)))) ==
            '[' + name + "=(-9223372036854775808,-1)" + name + ']');
    }
  }
  CHECK(shapes_of(std::vector<Matrix>(1000, Matrix{1, 2})).size() == 3 + 1000 * 10);
}

TEST_CASE("a TensorMeta of any rank survives copies and moves") {
  for (const std::size_t rank : {0U, 3U, 8U, 9U, 12U}) {
    std::vector<int> extents(rank, 2);
    if (rank > 0) extents.back() = 5;
    const TensorMeta original(extents, DType::i8);
    CHECK(TensorMeta(extents.data(), rank, DType::i8) == original);
    TensorMeta copy = original;
    TensorMeta assigned(std::vector<int>(10, 1), DType::u8);
    assigned = copy;
    const TensorMeta moved = std::move(copy);
    copy = std::move(assigned);
    CHECK(moved == original);
    CHECK(shapes_of(copy) == '[' + original.text() + ']');
  }
}
