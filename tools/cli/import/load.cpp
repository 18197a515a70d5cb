#include <cli/import/load.hpp>

#include <cli/failure.hpp>
#include <cli/import/bad_input.hpp>
#include <cli/import/decimal.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/progress.hpp>
#include <cli/import/readers.hpp>
#include <cli/import/text.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

namespace command::import {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

class File : public Source {
 public:
  File(int descriptor, bool shows_progress)
      : descriptor_(descriptor), progress_(shows_progress, size_of(descriptor)) {}
  ~File() override { close(descriptor_); }

  std::size_t read(char* out, std::size_t capacity) override {
    while (true) {
      const ssize_t got = ::read(descriptor_, out, capacity);
      if (got >= 0) {
        progress_.advance(static_cast<std::uint64_t>(got));
        return static_cast<std::size_t>(got);
      }
      if (errno == EISDIR)
        throw BadInput("this is a folder. Name the files in it, as in FOLDER/*.json");
      if (errno == EAGAIN) {  // whoever shares stdin has made it non-blocking
        pollfd waiting{descriptor_, POLLIN, 0};
        poll(&waiting, 1, -1);
      } else if (errno != EINTR) {
        throw BadInput("cannot read it: " + last_error());
      }
    }
  }

 private:
  static std::uint64_t size_of(int descriptor) {
    struct stat status{};
    const bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    return is_regular ? static_cast<std::uint64_t>(status.st_size) : 0;
  }

  int descriptor_;
  Progress progress_;
};

}  // namespace

std::optional<std::uint32_t> rank_in_name(std::string_view path) {
  const std::string name = lower(path.substr(path.rfind('/') + 1));
  for (std::size_t at = name.find("rank"); at != std::string::npos;
       at = name.find("rank", at + 1)) {
    if (at != 0 && name[at - 1] >= 'a' && name[at - 1] <= 'z') continue;
    std::string_view rest = std::string_view(name).substr(at + 4);
    if (starts_with(rest, "-") || starts_with(rest, "_")) rest.remove_prefix(1);
    const auto rank = parse_digits(rest.substr(0, rest.find_first_not_of("0123456789")));
    if (rank && fits<std::uint32_t>(*rank)) return static_cast<std::uint32_t>(*rank);
  }
  return std::nullopt;
}

/// A log of ncu starts with whatever the program printed, such as "[INFO]" or a line of JSON.
bool is_json(std::string_view start) {
  if (contains(start, "\n==PROF==") || contains(start, "\n\"ID\",\"Process ID\"")) return false;
  start = trim(start);
  if (starts_with(start, "{")) return true;
  if (!starts_with(start, "[")) return false;
  start = trim(start.substr(1));
  return start.empty() || contains("{[]\"", start.substr(0, 1));
}

LoadedFile read_file(std::unique_ptr<Source> source, const std::string& name) {
  try {
    Input input = open_text(std::move(source));
    if (trim(input.window()).empty() && !input.extend()) {
      throw BadInput(input.was_cut() ? "the file is truncated before any of its contents"
                                     : "the file is empty. Did the run that wrote it finish?");
    }
    refuse_foreign(input.window(), name);
    return is_json(input.window()) ? read_json(input) : read_csv(input);
  } catch (const BadInput& bad) {
    throw Failure(name + (bad.line != 0 ? ':' + std::to_string(bad.line) : "") + ": " + bad.what());
  }
}

LoadedFile load_file(const std::string& path, bool shows_progress) {
  const bool is_stdin = path == "-";
  const std::string name = is_stdin ? "stdin" : path;
  const int descriptor =
      is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    const std::string cause = last_error();
    throw Failure(clipped(name, 400) + ": cannot open it: " + cause);
  }
  return read_file(std::make_unique<File>(descriptor, shows_progress), name);
}

autokernel::Profile profile_of(LoadedFile file, std::optional<std::uint32_t> named_rank) {
  autokernel::Profile& profile = file.profile;
  if (named_rank && profile.run.ranks.empty() && profile.source != "merged")
    profile.run.ranks = {*named_rank};
  warn_of_missing_graphs(profile, file.calls);
  return std::move(profile);
}

}  // namespace command::import

autokernel::Profile command::load_profile(const std::string& path, bool shows_progress) {
  return import::profile_of(import::load_file(path, shows_progress), import::rank_in_name(path));
}
