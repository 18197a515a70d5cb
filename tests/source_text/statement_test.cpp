#include "scratch.hpp"

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace {

/// The code of the `AK_MASK(m)` in a one-line function body.
std::string code_of_mask(const std::string& body) {
  return code_in("void f() { " + body + " }", 1, "AK_MASK(m)");
}

const std::string& pick(std::mt19937& random, const std::vector<std::string>& choices) {
  return choices[random() % choices.size()];
}

std::uint32_t count_lines(const std::string& text) {
  return 1 + static_cast<std::uint32_t>(std::count(text.begin(), text.end(), '\n'));
}

}  // namespace

TEST_CASE("code is the whole statement, from the macro's first line or its last") {
  const std::string text = R"x(void f() {
  int before = 0;  // it's not this;
  float v = scale *  // nor; {this
            AK_LOAD(row + c, /* ) */
                    c < cols) +
            g(";", ')', 1'000, R"(");)");  // nor this
  after();
})x";
  const std::string expected = R"x(float v = scale *  // nor; {this
          AK_LOAD(row + c, /* ) */
                  c < cols) +
          g(";", ')', 1'000, R"(");)");)x";
  CHECK(code_in(text, 4, "AK_LOAD(row + c, c < cols)") == expected);
  CHECK(code_in(text, 5, "AK_LOAD(row + c, c < cols)") == expected);
}

TEST_CASE("a macro in a condition shows the header") {
  CHECK(code_of_mask("if (AK_MASK(m)) return;") == "if (AK_MASK(m))");
  CHECK(code_of_mask("if (a) {} else if (b && AK_MASK(m)) {}") == "if (b && AK_MASK(m))");
  CHECK(code_of_mask("if (int n = g(); AK_MASK(m)) {}") == "if (int n = g(); AK_MASK(m))");
  CHECK(code_of_mask("do { g(); } while (AK_MASK(m));") == "while (AK_MASK(m))");
  CHECK(code_of_mask("for (i = 0; AK_MASK(m); ++i) g();") == "for (i = 0; AK_MASK(m); ++i)");
  CHECK(code_of_mask("AK_FOR(; AK_MASK(m);) { g(); }") == "AK_FOR(; AK_MASK(m);)");
  CHECK(code_of_mask("EACH(AK_MASK(m)) { g(); } h();") == "EACH(AK_MASK(m))");
}

TEST_CASE("a loop shows its header") {
  const std::string text = "{\n  AK_FOR_UNROLL(4,int i = 0;  // from\n    i < n; ++i) {\n  }\n}";
  CHECK(loop_code_in(text, 2, "AK_FOR_UNROLL(4, int i = 0; i < n; ++i)") ==
        "AK_FOR_UNROLL(4,int i = 0;  // from\n  i < n; ++i)");
  CHECK(loop_code_in("if (a) AK_WHILE(g()) h();", 1, "AK_WHILE(g())") == "AK_WHILE(g())");
}

TEST_CASE("labels, headers and blocks before a statement are left out") {
  for (const std::string lead :
       {"if (a)", "if constexpr (A)", "if (a) g(); else", "if (a) [[likely]]", "for (;;)",
        "{ g(); }", "AK_FOR_STATIC(;;)",
        "switch (a) case B::c: default:", "again:", "_Pragma(\"x\") while (a)",
        "struct S { int i; };", "EACH(i) { g(); }", "auto g = [] { return 1; };"}) {
    CAPTURE(lead);
    CHECK(code_of_mask(lead + " x = AK_MASK(m);") == "x = AK_MASK(m);");
  }
}

TEST_CASE("braces, lambdas and colons inside a statement do not end it") {
  for (const std::string statement :
       {"float2 v{AK_MASK(m), 0};", "int v[2][1] = {{0}, {AK_MASK(m)}};", "return {AK_MASK(m)};",
        "v = (float2){AK_MASK(m), 0};", "v = [&](int i) { g(); return i; }(1) + AK_MASK(m);",
        "g(AK_MASK(m), [] { h(); });", "v = a ? b : AK_MASK(m);", "ns::g<T>(AK_MASK(m));",
        "v = T{1} + AK_MASK(m);", "auto [a, b] = g(AK_MASK(m));"}) {
    CHECK(code_of_mask("g(); " + statement + " h();") == statement);
  }
}

TEST_CASE("a macro in a lambda shows the lambda's own statement") {
  CHECK(code_of_mask("each(n, [&](int i) { g(); x = AK_MASK(m); });") == "x = AK_MASK(m);");
  CHECK(code_of_mask("auto g = [&] { if (AK_MASK(m)) {} };") == "if (AK_MASK(m))");
}

TEST_CASE("a macro in another's arguments is found from any line of the outer one") {
  const std::string statement = "AK_STORE(p,\n  AK_LOAD(q, m),\n  m\n);";
  for (std::uint32_t line = 1; line <= 4; ++line) {
    CHECK(code_in(statement, line, "AK_LOAD(q, m)") == statement);
  }
}

TEST_CASE("macros on one line are told apart by their text, and then by their ordinal") {
  const std::string text = "a = AK_MASK(m); b = AK_MASK(n); /* AK_MASK(m) */ c = AK_MASK(m);";
  CHECK(code_in(text, 1, "AK_MASK(n)") == "b = AK_MASK(n);");
  CHECK(code_in(text, 1, "AK_MASK(m)", 0) == "a = AK_MASK(m);");
  CHECK(code_in(text, 1, "AK_MASK(m)", 1) == "c = AK_MASK(m);");
  CHECK(code_in(text, 1, "AK_MASK(m)", 2) == "AK_MASK(m)");
}

TEST_CASE("directives do not affect the statements around them") {
  const std::string text = R"(void f() {
#if A
  if (a) { g(1,
#else
  it's prose
  ; if (b) { g(2,
#endif
  3); }
#pragma unroll \
  ; 4
  x = AK_MASK(m);
})";
  CHECK(code_in(text, 11, "AK_MASK(m)") == "x = AK_MASK(m);");
}

TEST_CASE("the user's own macro shows the statement that uses it") {
  const std::string macros =
      "#define LOAD(p, i) \\\n AK_LOAD(p + i, i < n)\n"
      "#define PAIR(...) LOAD(__VA_ARGS__) * LOAD(__VA_ARGS__)\n"
      "#define KEEP AK_MASK\n";
  const std::string load = "AK_LOAD(a + j, j < n)";
  CHECK(code_in(macros + "x = LOAD(a, k); y = LOAD(a, j);", 5, load) == "y = LOAD(a, j);");
  CHECK(code_in(macros + "x = PAIR(a,\n j);", 6, load, 1) == "x = PAIR(a,\n j);");
  CHECK(code_in(macros + "if (KEEP(m)) {}", 5, "AK_MASK(m)") == "if (KEEP(m))");
  CHECK(code_in(macros + "x = LOAD(a, TILE(2));", 5, "AK_LOAD(a + (2 * 8), (2 * 8) < n)") ==
        "x = LOAD(a, TILE(2));");
  CHECK(loop_code_in("#define EACH(i) AK_FOR(; i < n; ++i)\nEACH(j) g();", 2,
                     "AK_FOR(; j < n; ++j)") == "EACH(j)");
}

TEST_CASE("the user's own macro may come from a header beside the file") {
  const Scratch scratch;
  scratch.write("util.cuh", "#include \"kernel.cu\"\n#define KEEP(c) AK_MASK(c)\n");
  const std::string file = scratch.write("kernel.cu", "#include \"util.cuh\"\nx = KEEP(m);");
  CHECK(code_at(site_at(file, 2, "AK_MASK(m)")) == "x = KEEP(m);");
}

TEST_CASE("a user's macro that does not provably expand to ours is not matched") {
  CHECK(code_in("x = KEEP(m);", 1, "AK_MASK(m)") == "AK_MASK(m)");
  CHECK(code_in("#define KEEP(c) AK_MASK(c)\nx = KEEP(n);", 2, "AK_MASK(m)") == "AK_MASK(m)");
  CHECK(code_in("#define A(x) A(x x x x) A(x x x x) A(x x x x) A(x x x x)\nA(1);", 2,
                "AK_MASK(m)") == "AK_MASK(m)");
}

TEST_CASE("a random statement is quoted exactly, whatever surrounds it") {
  const std::vector<std::string> operands{"a[i]",
                                          "1'000'000",
                                          "0xF'Fu",
                                          "'\\''",
                                          "'\"'",
                                          "';'",
                                          "u8'}'",
                                          "\"\\\\\"",
                                          "\"\\\";//\"",
                                          "R\"(\n\");)\"",
                                          "LR\"x()\";)x\"",
                                          "g(1, {2, 3})",
                                          "T{4}",
                                          "[&] { g(); return 1; }()",
                                          "(a ? b : c)",
                                          "ns::v<int>",
                                          "\"AK_MASK(i < n)\"",
                                          "1.5e+3f"};
  const std::vector<std::string> gaps{" ",    "\n",          "\n    ",     " /* ; ' \" ) */ ",
                                      "\\\n", " // }; \"\n", " // \\\n;\n"};
  const std::vector<std::string> leads{
      "",        "g();",        "{ g(); }",     "if (a)",
      "case 1:", "for (;;) {}", "#define X ;(", "// AK_MASK(i < n)"};
  const Scratch scratch;
  std::mt19937 random(3);
  for (int round = 0; round < 400; ++round) {
    const std::string before = "void f() {\n" + pick(random, leads) + "\n";
    std::string statement = "x =";
    const auto add_operands = [&] {
      for (auto count = random() % 4; count > 0; --count) {
        statement += " " + pick(random, operands);
        statement += pick(random, gaps) + "+";
      }
    };
    add_operands();
    const std::uint32_t first_line = count_lines(before + statement);
    statement += " AK_MASK(i" + pick(random, gaps) + "< n)";
    const std::uint32_t last_line = count_lines(before + statement);
    statement += " +";
    add_operands();
    statement += " 0;";
    const std::string file = scratch.write("k.cu", before + statement + " g();\n}\n");
    REQUIRE(code_at(site_at(file, first_line, "AK_MASK(i < n)")) == statement);
    REQUIRE(code_at(site_at(file, last_line, "AK_MASK(i < n)")) == statement);
  }
}

TEST_CASE("random text gives the macro or a piece of the file") {
  const std::vector<std::string> pieces{"(",
                                        ")",
                                        "{",
                                        "}",
                                        "[",
                                        "]",
                                        ";",
                                        ":",
                                        ",",
                                        "\"",
                                        "'",
                                        "\\",
                                        "R\"(",
                                        "/*",
                                        "*/",
                                        "//",
                                        "\n",
                                        "\n",
                                        "#",
                                        "if ",
                                        "else ",
                                        "case ",
                                        "_Pragma",
                                        "M",
                                        "M(m)",
                                        "AK_MASK",
                                        "AK_MASK(m)",
                                        "AK_MASK(m);",
                                        "\n#define M(",
                                        "\n#define M(c) AK_MASK(c)\n",
                                        "...",
                                        std::string(1, '\0'),
                                        "\xFF"};
  const auto squeezed = [](std::string text) {
    text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
    return text;
  };
  const Scratch scratch;
  std::mt19937 random(4);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto count = random() % 30; count > 0; --count) text += pick(random, pieces);
    const auto line = static_cast<std::uint32_t>(random() % (count_lines(text) + 2));
    const std::string code = code_at(site_at(scratch.write("k.cu", text), line, "AK_MASK(m)"));
    CAPTURE(text);
    REQUIRE_FALSE(code.empty());
    REQUIRE((code == "AK_MASK(m)" || squeezed(text).find(squeezed(code)) != std::string::npos));
  }
}
