// Built by the host compiler, and by nvcc through nvcc_test.cu. All must give the same names.
#include "recording.hpp"

#include <doctest/doctest.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

// Only the types of the ops' functions are used, so they are not defined.
namespace model::layers {

struct Softmax {
  static constexpr auto signature = "(x, out)";
  void forward(const Matrix&, Matrix&);
};
struct Linear {
  Matrix forward(const Matrix&, int) const noexcept;
  void operator()(float);
};
struct Gelu {
  void operator()(Matrix*, unsigned long) &;
};
struct Concat {
  static void forward(const std::vector<Matrix>&, std::optional<Matrix>&&, const std::string&);
};
struct Derived : Linear {};
struct Overloaded {
  void forward(int);
  void forward(float);
};
struct Generic {
  template <class T>
  void forward(T);
};
struct Unbracketed {
  static constexpr std::string_view signature = "q, k";
};
template <class T, int N>
struct Tiled {
  struct Inner {};
};

}  // namespace model::layers

namespace {

using namespace model::layers;

struct Hidden {};

struct Counted {
  static inline int reads = 0;
  struct Text {
    operator std::string_view() const {
      ++reads;
      return "(x)";
    }
  };
  static constexpr Text signature{};
};

void add_bias(const Matrix& x, const Matrix& w, float scale) { AK_OP(x, w, scale); }
void barrier() { AK_OP(); }

}  // namespace

TEST_CASE("a class's range is its name, its signature and the shapes") {
  const Matrix x{65536, 576};
  CHECK(name_of<Softmax>(x, autokernel::arg("out", x)) ==
        "Softmax(x, out)[(65536,576)fp32,out=(65536,576)fp32]");
  CHECK(name_of<Unbracketed>() == "Unbracketed(q, k)[]");
}

TEST_CASE("without a signature, the parameter types of forward, or else of operator(), are used") {
  CHECK(name_of<Linear>() == "Linear(const Matrix&, int)[]");
  CHECK(name_of<Derived>() == "Derived(const Matrix&, int)[]");
  CHECK(name_of<Gelu>() == "Gelu(Matrix*, unsigned long)[]");
  CHECK(name_of<Concat>() == "Concat(const vector<Matrix>&, optional<Matrix>&&, const string&)[]");
}

TEST_CASE("the signature is () if the function is overloaded or a template") {
  CHECK(name_of<Overloaded>() == "Overloaded()[]");
  CHECK(name_of<Generic>() == "Generic()[]");
}

TEST_CASE("the name has no scopes") {
  struct Local {};
  CHECK(name_of<Hidden>() == "Hidden()[]");
  CHECK(name_of<Local>() == "Local()[]");
  CHECK(name_of<const Hidden&>() == "Hidden()[]");
  CHECK(name_of<Tiled<Softmax, 64>>() == "Tiled<Softmax, 64>()[]");
  CHECK(name_of<Tiled<Softmax, 64>::Inner>() == "Inner()[]");
}

TEST_CASE("name and signature are computed once for each class") {
  CHECK(name_of<Counted>() == "Counted(x)[]");
  CHECK(name_of<Counted>(Matrix{1, 1}) == "Counted(x)[(1,1)fp32]");
  CHECK(Counted::reads == 1);
}

TEST_CASE("AK_OP gives the function and its arguments as written") {
  const Recording recording;
  add_bias({2, 3}, {3, 4}, 1);
  barrier();
  CHECK(Recording::events ==
        Events{"add_bias(x, w, scale)[(2,3)fp32,(3,4)fp32]", "pop", "barrier()[]", "pop"});
}

TEST_CASE("OpRange takes a name at run time, of any length and with any characters") {
  const Recording recording;
  const std::string long_name(5000, 'n');
  const autokernel::OpRange built("layer" + std::to_string(3), Matrix{1, 2});
  const autokernel::OpRange viewed(std::string_view("{} %s and more").substr(0, 5));
  const autokernel::OpRange null(static_cast<const char*>(nullptr));
  const autokernel::OpRange lengthy(long_name);
  CHECK(Recording::events == Events{"layer3[(1,2)fp32]", "{} %s[]", "[]", long_name + "[]"});
}
