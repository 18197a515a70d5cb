// Tests how a profile is saved to files, links and pipes, and what happens when that fails.
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/json/save_profile.hpp>
#include <autokernel/report/save.hpp>

#include "report/sample_profiles.hpp"
#include "report/scratch.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

using autokernel::save;
using sample::contents;
namespace fs = std::filesystem;

std::string softmax_json() { return autokernel::detail::to_json(sample::softmax()); }

TEST_CASE("save replaces a file atomically, and keeps its permissions") {
  const Scratch folder;
  const std::string path = folder / "run.json";
  std::ofstream(path) << "old";
  fs::permissions(path, fs::perms{0640});
  std::ifstream earlier_reader(path);

  REQUIRE(save(sample::softmax(), path));
  CHECK(contents(path) == softmax_json());
  CHECK(fs::status(path).permissions() == fs::perms{0640});
  CHECK(folder.file_count() == 1);
  std::string seen;
  earlier_reader >> seen;
  CHECK(seen == "old");
}

TEST_CASE("a failed save keeps the old file, leaves no other, and does not end the program") {
  const Scratch folder;
  const std::string path = folder / "run.json";
  std::ofstream(path) << "old";

  bool saved = true;
  const std::string message = sample::stderr_of([&] {
    rlimit original{};
    ::getrlimit(RLIMIT_FSIZE, &original);
    const rlimit small{1024, original.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &small);
    saved = save(sample::transformer(), path);
    ::setrlimit(RLIMIT_FSIZE, &original);
  });
  CHECK_FALSE(saved);
  CHECK(message.find("The profile was not saved") != std::string::npos);
  CHECK(contents(path) == "old");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("a missing folder gives one message with the path and the remedy") {
  const Scratch folder;
  const std::string path = folder / "absent/run.json";
  bool saved = true;
  const std::string message = sample::stderr_of([&] { saved = save(sample::softmax(), path); });
  CHECK_FALSE(saved);
  CHECK(message == "autokernel: cannot write \"" + path +
                       "\": No such file or directory. The profile was not saved; create its "
                       "folder first.\n");
}

TEST_CASE("saving through a link leaves the link") {
  const Scratch folder;
  fs::create_symlink("first.json", folder / "latest.json");
  REQUIRE(save(sample::softmax(), folder / "latest.json"));
  CHECK(fs::is_symlink(folder / "latest.json"));
  CHECK(contents(folder / "first.json") == softmax_json());
}

TEST_CASE("a FIFO is written to, not replaced, and one with no reader times out") {
  const Scratch folder;
  const std::string path = folder / "fifo";
  REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  CHECK(autokernel::detail::write_file(path, "{}", /*timeout_ms=*/20) == ENXIO);

  const int reader = ::open(path.c_str(), O_RDONLY | O_NONBLOCK);
  CHECK(save(sample::softmax(), path));
  std::string received(softmax_json().size(), '\0');
  CHECK(::read(reader, received.data(), received.size()) > 0);
  ::close(reader);
  CHECK(received == softmax_json());
  CHECK(fs::is_fifo(path));
}

TEST_CASE("a closed pipe fails the save without ending the program") {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  ::close(ends[0]);
  CHECK(autokernel::detail::write_file("/dev/fd/" + std::to_string(ends[1]), "{}") == EPIPE);
  ::close(ends[1]);
}

TEST_CASE("a warning is one line of plain text") {
  CHECK(sample::stderr_of([] { autokernel::detail::warn("a\nb\x1b[0m"); }) ==
        "autokernel: a\\x0ab\\x1b[0m\n");
}

}  // namespace
