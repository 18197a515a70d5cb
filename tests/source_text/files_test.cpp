#include "scratch.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <string>

namespace {

const std::string macro = "AK_MASK(i < n)";
const std::string statement = "x = AK_MASK(i < n);";

autokernel::Profile recorded;

int record(std::uint32_t line, const char* text) {
  recorded.sites.push_back(site_at(AK_SOURCE_DIR "/tests/source_text/files_test.cpp", line, text));
  return 0;
}

}  // namespace

// Records its line and its text as the real macro does.
#undef AK_LOAD
#define AK_LOAD(...) record(__LINE__, "AK_LOAD(" #__VA_ARGS__ ")")
#define LOAD_ROW(i) AK_LOAD(row + i, i < WIDTH)
#define LANE (id % 32)

TEST_CASE("statements are found from this compiler's own __LINE__ and stringified arguments") {
  // clang-format off
  int sum = AK_LOAD(p,  /* "( */
                    "\"\\" == R"(")") + 1;
  sum += LOAD_ROW(
      LANE
  );
  sum += AK_LOAD(q
  ); sum -= AK_LOAD(q);
  // clang-format on
  CHECK(sum == 1);
  // A session gives ordinals to identical calls on one line, so do the same here.
  recorded.sites.at(3).ordinal = recorded.sites[2].line == recorded.sites[3].line ? 1 : 0;
  autokernel::detail::attach_code(recorded);
  CHECK(recorded.sites[0].code == R"x(int sum = AK_LOAD(p,  /* "( */
                  "\"\\" == R"(")") + 1;)x");
  CHECK(recorded.sites[1].code == "sum += LOAD_ROW(\n    LANE\n);");
  CHECK(recorded.sites[2].code == "sum += AK_LOAD(q\n);");
  CHECK(recorded.sites[3].code == "sum -= AK_LOAD(q);");
}

TEST_CASE("CRLF, a byte order mark, tabs and no final newline read like a clean file") {
  const std::string expected = "x = 1 +\n    AK_MASK(i < n);";
  CHECK(code_in("    x = 1 +\n        AK_MASK(i < n);\n", 2, macro) == expected);
  CHECK(code_in("    x = 1 + \r\n        AK_MASK(i < n);\r\n", 2, macro) == expected);
  CHECK(code_in("    x = 1 +\r        AK_MASK(i < n);\r", 2, macro) == expected);
  CHECK(code_in("\xEF\xBB\xBFx = 1 +\n    AK_MASK(i < n);", 2, macro) == expected);
  CHECK(code_in("\tx = 1 +\t\n\t\tAK_MASK(i < n);", 2, macro) == expected);
}

TEST_CASE("code is the macro if the file has changed") {
  CHECK(code_in(statement, 1, macro) == statement);
  CHECK(code_in("\n" + statement, 1, macro) == macro);
  CHECK(code_in(statement + "\ng();", 2, macro) == macro);
  CHECK(code_in("x = AK_MASK(i <= n);", 1, macro) == macro);
  CHECK(code_in("// " + statement, 1, macro) == macro);
  CHECK(code_in("x = \"AK_MASK(i < n)\";", 1, macro) == macro);
  CHECK(code_in("x = AK_MASK(i < n) +", 1, macro) == macro);
  CHECK(code_in("", 1, macro) == macro);
  CHECK(code_in(statement, 0, macro) == macro);
  CHECK(code_in(statement, 0xFFFFFFFF, macro) == macro);
}

TEST_CASE("code is the macro if the file is missing, not a regular file, or huge") {
  const Scratch scratch;
  REQUIRE(mkfifo((scratch / "pipe").c_str(), 0600) == 0);
  std::filesystem::resize_file(scratch.write("huge", statement), 64 << 20);
  for (const char* name : {"missing", ".", "pipe", "huge"}) {
    CHECK(code_at(site_at(scratch / name, 1, macro)) == macro);
  }
  CHECK(code_at(site_at("", 1, macro)) == macro);
}

TEST_CASE("a relative path may start from the program's folder") {
  const Scratch scratch;
  namespace fs = std::filesystem;
  const fs::path file = fs::relative(scratch.write("kernel.cu", statement),
                                     fs::read_symlink("/proc/self/exe").parent_path());
  const fs::path elsewhere = scratch / "a/b/c/d/e/f/g/h/i/j/k/l";
  const fs::path original = fs::current_path();
  fs::create_directories(elsewhere);
  fs::current_path(elsewhere);
  const std::string code = code_at(site_at(file.string(), 1, macro));
  fs::current_path(original);
  CHECK(code == statement);
}

TEST_CASE("a file is read once, however many sites and paths lead to it") {
  const Scratch scratch;
  const std::string file = scratch.write("kernel.cu", statement);
  const int watch = inotify_init1(IN_NONBLOCK);
  // Closes too, because the kernel folds repeats of one event together.
  REQUIRE(inotify_add_watch(watch, file.c_str(), IN_OPEN | IN_CLOSE) >= 0);
  autokernel::Profile profile;
  profile.sites = {site_at(file, 1, macro), site_at(file, 9, macro),
                   site_at(scratch / "./kernel.cu", 1, macro)};
  autokernel::detail::attach_code(profile);
  char events[1024];
  CHECK(read(watch, events, sizeof events) == 2 * sizeof(inotify_event));
  close(watch);
  CHECK(profile.sites[2].code == statement);
}
