// Demangling and parsing kernel names, and the syntax of patterns.
#include <autokernel/detail/names/labels.hpp>
#include <autokernel/names/shortener.hpp>

#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <string>

namespace names = autokernel::detail::names;
using autokernel::detail::demangle;

namespace {

std::string parts(const std::string& name) {
  const names::ParsedName parsed = names::parse_name(name);
  return parsed.scope + '|' + parsed.function + '|' + parsed.arguments + '|' + parsed.parameters;
}

std::string identifier(sample::Seeded& dice) {
  return dice.pick({"a", "Tile", "E2", "op_N", "I", "x9"});
}

std::string type_list(sample::Seeded& dice, int depth) {
  std::string list;
  for (std::size_t count = 1 + dice.below(3); count > 0; --count) {
    if (!list.empty()) list += ", ";
    const std::size_t choice = dice.below(depth > 0 ? 4 : 2);
    if (choice == 0) list += dice.pick({"float", "unsigned int", "char const*", "-4", "true"});
    if (choice == 1) list += dice.pick({"n::T", "void (*)(int, int)", "((a)>(b))", "&n::f"});
    if (choice == 2) list += "n::Box<" + type_list(dice, depth - 1) + '>';
    if (choice == 3) list += "f(" + type_list(dice, depth - 1) + ")::{lambda(int)#2}";
  }
  return list;
}

std::string source_name(const std::string& name) { return std::to_string(name.size()) + name; }

/// `S_` is always the outermost namespace, and serves as a scope, a type and an enumeration.
std::string mangled_arguments(sample::Seeded& dice, int depth) {
  std::string list = "I";
  for (std::size_t count = 1 + dice.below(3); count > 0; --count) {
    const std::size_t choice = dice.below(depth > 0 ? 6 : 3);
    if (choice == 0) list += dice.pick({"f", "PKc", "S_", "A12_3Foo", "PFviE", "JifE", "Dn"});
    if (choice == 1) list += dice.pick({"Li16E", "Lb1E", "Lin2E", "Lm3E", "L4Mode1E", "LS_1E"});
    if (choice == 2) list += dice.pick({"LS_n2E", "LNS_4ModeE2E", "ZNS_1fEvEUlfE0_", "PFviE3Foo"});
    if (choice == 3) list += source_name(identifier(dice));
    if (choice == 4) list += "St5array";
    if (choice == 5) list += "NS_" + source_name(identifier(dice));
    if (choice >= 3) list += mangled_arguments(dice, depth - 1);
    if (choice == 5) list += 'E';
  }
  return list + 'E';
}

bool finds(const std::string& pattern, const std::string& name) {
  return autokernel::classify(name, {{pattern, autokernel::OpType::pooling}}) ==
         autokernel::OpType::pooling;
}

}  // namespace

TEST_CASE("a mangled name is demangled, and any other is left alone") {
  CHECK(demangle("_ZN2my4stepILi4EEEvPf") == "void my::step<4>(float*)");
  for (const std::string name : {"", "f", "i", "_Z", "_ZN2my", "_Zebra", "step(int)"}) {
    CHECK(demangle(name) == name);
  }
}

TEST_CASE("a name splits into namespaces, function, arguments and parameters") {
  CHECK(parts("void a::b::f<int, c::D<2> >(int*, E)") == "a::b|f|int, c::D<2>|int*, E");
  CHECK(parts("f") == "|f||");
  CHECK(parts("std::enable_if<((8)>(0)), void>::type a::f<8>(int)") == "a|f|8|int");
  CHECK(parts("std::enable_if<T2>0, void>::type a::f<8>(int)") == "a|f|8|int");
  CHECK(parts("void f[abi:cxx11]<1>(int) [clone .kd]") == "|f|1|int");
  CHECK(parts("Memcpy HtoD (Pageable -> Device)") == "|Memcpy HtoD (Pageable -> Device)||");
}

TEST_CASE("the names that GCC, Nsight and nvprof give one kernel parse the same") {
  const std::string expected = "a|f|4, true, g()::{lambda(int)#2}|float*";
  CHECK(parts("void a::(anonymous namespace)::f<4ul, true, g()::{lambda(int)#2}>(float*)") ==
        expected);
  CHECK(parts("void a::<unnamed>::f<(int)4, (bool)1, g()::[lambda(int) (instance 2)]>(float *)") ==
        expected);
  CHECK(parts("void a::_GLOBAL__N_1::f<unsigned int=4, bool=1, g()::{lambda(int)#2}>(float*)") ==
        expected);
}

TEST_CASE("a name that was cut short keeps its function") {
  CHECK(parts("void a::f<int, b::C<fl") == "a|f|int, b::C<fl|");
  CHECK(names::parse_name("_ZN2my4stepIN3foo3Ba").function == "step");
}

TEST_CASE("a name put together from random parts splits into those parts") {
  sample::Seeded dice(1);
  for (int round = 0; round < 500; ++round) {
    const std::string scope = dice.pick({"a", "a::b", "at::native::x"});
    const std::string function = identifier(dice);
    const std::string arguments = type_list(dice, 3);
    const std::string parameters = type_list(dice, 1);
    const std::string name = dice.pick({"", "void ", "std::enable_if<(1<2), void>::type "}) +
                             scope + "::" + function + '<' + arguments + ">(" + parameters + ')';
    CAPTURE(name);
    REQUIRE(parts(name) == scope + '|' + function + '|' + arguments + '|' + parameters);
  }
}

TEST_CASE("a mangled name too long for the C++ runtime gives the function that a short one does") {
  const std::string many_parameters(2000, 'i');
  sample::Seeded dice(2);
  for (int round = 0; round < 500; ++round) {
    const std::string function = identifier(dice);
    const std::string name =
        "_ZN2my" + source_name(function) + mangled_arguments(dice, 2) + "EvNT_6ParamsE";
    CAPTURE(name);
    REQUIRE(demangle(name).rfind("void my::" + function + '<', 0) == 0);
    const names::ParsedName parsed = names::parse_name(name + many_parameters);
    REQUIRE(parsed.scope == "my");
    REQUIRE(parsed.function == function);
  }
}

TEST_CASE("a phrase is found whatever the case and the separators") {
  for (const std::string name : {"my_rms_norm", "MyRMSNorm", "my::rmsNorm(int)"}) {
    CAPTURE(name);
    CHECK(finds("rms_norm", name));
    CHECK(finds("rmsnorm", name));
    CHECK(finds("RMSNorm", name));
  }
  CHECK(finds("my::step", "_ZN2my4stepEv"));
}

TEST_CASE("a pattern can match word edges, ends, numbers, alternatives and absence") {
  CHECK(finds("rope", "europe"));
  CHECK_FALSE(finds("_rope_", "europe"));
  CHECK(finds("_rope_", "applyRope2d"));
  CHECK(finds("^step$", "void step()"));
  CHECK_FALSE(finds("^step$", "step_twice"));
  CHECK(finds("tile#x#", "tile128x64"));
  CHECK_FALSE(finds("tile#x#", "tile128"));
  CHECK(finds("a|step twice", "step_twice"));
  CHECK_FALSE(finds("step !twice", "step_twice"));
  CHECK_FALSE(finds("", "step"));
}

TEST_CASE("a term can select one part of the name") {
  const std::string name = "void lib::device_kernel<Advect<float> >(Grid)";
  CHECK(finds("ns=^lib$ fn=^device_kernel$ args=float params=grid op=^advect$", name));
  for (const char* pattern : {"ns=advect", "fn=lib", "args=grid", "params=float", "op=kernel"}) {
    CHECK_FALSE(finds(pattern, name));
  }
}
