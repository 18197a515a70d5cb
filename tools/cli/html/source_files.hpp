// For --source: the source around annotated lines, from the files as they are now.
//
// A profile may be someone else's, and the page goes to others again. So only files of the current
// project or beside the profile are read, and a file gives only what stands around a macro whose
// whole text and line the profile already has.
#pragma once

#include <cli/commands/output.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/report/labels.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/report/wasted.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace command::page {

using Lines = std::vector<std::string>;
using Places = std::vector<const autokernel::Place*>;

inline Lines lines_of(std::string_view source) {
  Lines lines(1);
  for (const char byte : source) {
    std::string& line = lines.back();
    if (byte == '\n') {
      lines.emplace_back();
    } else if (byte == '\t') {
      line.append(4 - (line.size() % 4), ' ');
    } else if (byte != '\r') {
      line += byte;
    }
  }
  return lines;
}

/// With links followed; empty if there is no such file.
inline std::string real_path(const std::string& path) {
  char real[PATH_MAX];
  return ::realpath(path.c_str(), real) == nullptr ? "" : real;
}

/// The top of the Git work tree that holds the current folder, or else the current folder.
inline std::string project_folder() {
  std::string here = real_path(".");
  for (std::string folder = here; !folder.empty(); folder.resize(folder.rfind('/'))) {
    if (::access((folder + "/.git").c_str(), F_OK) == 0) return folder;
  }
  return here;
}

/// Both are real paths. The root folder is no project's, so it holds nothing.
inline bool is_below(const std::string& path, const std::string& folder) {
  return !folder.empty() && import::starts_with(path, folder + '/');
}

/// Empty unless `real` is a regular file of C++ or CUDA, of at most 2 MiB.
inline std::string read_source(const std::string& real) {
  const std::string name = import::lower(real);
  const std::string ending = ' ' + name.substr(name.rfind('.') + 1) + ' ';
  const std::string_view endings = " cu cuh c cc cpp cxx h hh hpp hxx inl inc ipp tpp ";
  struct stat facts{};
  if (endings.find(ending) == std::string_view::npos || ::stat(real.c_str(), &facts) != 0 ||
      !S_ISREG(facts.st_mode) || facts.st_size > 2 << 20) {
    return {};
  }
  const int file = ::open(real.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
  if (file < 0) return {};
  std::string source(static_cast<std::size_t>(facts.st_size), '\0');
  const bool is_whole = ::read(file, source.data(), source.size()) == facts.st_size;
  ::close(file);
  return is_whole ? source : std::string();
}

/// Whether `code`, spaces aside, stands in `lines` with some part of it on line `number`.
inline bool stands_at(const Lines& lines, std::size_t number, std::string_view code) {
  constexpr std::size_t reach = 24;
  const std::string wanted = detail::without_spaces(code);
  if (number == 0 || number > lines.size() || wanted.empty()) return false;
  std::string near;
  std::size_t begin = 0;
  std::size_t end = 0;
  for (std::size_t at = number - std::min(number, reach);
       at < std::min(lines.size(), number + reach); ++at) {
    if (at + 1 == number) begin = near.size();
    near += detail::without_spaces(lines[at]);
    if (at + 1 == number) end = near.size();
  }
  return begin < end && near.find(wanted, begin - std::min(begin, wanted.size() - 1)) < end;
}

/// Whether `code` has a call of one of our macros, up to its closing parenthesis.
inline bool has_whole_macro(std::string_view code) {
  for (const std::string_view name :
       {"AK_MASK(", "AK_EXIT_IF(", "AK_LOAD(", "AK_STORE(", "AK_READ(", "AK_WRITE(", "AK_FOR(",
        "AK_WHILE(", "AK_FOR_UNROLL(", "AK_FOR_STATIC("}) {
    int depth = 0;
    for (const char byte : code.substr(std::min(code.find(name), code.size()))) {
      if (byte == '(') ++depth;
      if (byte == ')' && --depth == 0) return true;
    }
  }
  return false;
}

/// By line number.
struct Listing {
  std::map<std::size_t, std::string> lines;
  bool is_from_file = false;
};

class SourceFinder {
 public:
  explicit SourceFinder(const std::string& profile_file)
      : folder_(profile_file.substr(0, profile_file.rfind('/') + 1)) {}

  /// `places` are all in one file. The listing is empty if that is not found, or has changed.
  Listing listing_of(const Places& places) {
    Listing listing;
    const Lines lines = matching_file(places);
    for (const autokernel::Place* place : places) {
      const auto vouches = [&](const std::string& code) {
        return has_whole_macro(code) && stands_at(lines, place->line, code);
      };
      if (lines_left_ > 0 && (vouches(place->macro) || vouches(place->code)))
        add_surroundings(listing, lines, place->line - 1);
    }
    return listing;
  }

 private:
  /// The path may be another machine's or a build folder's, so each of its endings is tried, both
  /// here and beside the profile.
  Lines matching_file(const Places& places) {
    constexpr std::size_t most_bytes = 32 << 20;
    // Without a limit, a profile could guess at a file's lines under many spellings of its path.
    constexpr int most_mismatches = 4;
    const std::string& path = places[0]->file;
    std::set<std::string> tried;
    for (std::size_t from = 0; from < path.size() && tries_left_ > 0; --tries_left_) {
      for (const std::string& folder : {std::string(), folder_}) {
        if (bytes_read_ > most_bytes) return {};
        const std::string real = real_path(folder + path.substr(from));
        if (!is_below(real, project_) && !is_below(real, real_folder_)) continue;
        if (!tried.insert(real).second || mismatches_[real] >= most_mismatches) continue;
        const std::string source = read_source(real);
        if (source.empty()) continue;
        bytes_read_ += source.size();
        Lines lines = lines_of(source);
        const auto matches = [&lines](const autokernel::Place* place) {
          return stands_at(lines, place->line, place->code) ||
                 stands_at(lines, place->line, place->macro);
        };
        if (std::all_of(places.begin(), places.end(), matches)) return lines;
        ++mismatches_[real];
      }
      from = std::min(path.find('/', from), path.size()) + 1;
    }
    return {};
  }

  /// As far as the ends of the function if they are near, and else a few lines.
  void add_surroundings(Listing& listing, const Lines& lines, std::size_t at) {
    constexpr std::size_t far = 30;
    constexpr std::size_t few = 3;
    const auto holds = [&](std::size_t line, const char* word) {
      return lines[line].find(word) != std::string::npos;
    };
    const auto ends_function = [&](std::size_t line) { return lines[line].rfind('}', 0) == 0; };
    std::size_t first = at - std::min(at, few);
    for (std::size_t back = 0; back <= std::min(at, far) && !ends_function(at - back); ++back) {
      const std::size_t line = at - back;
      if (!holds(line, "__global__") && !holds(line, "__device__")) continue;
      first = line > 0 && holds(line - 1, "template") ? line - 1 : line;
      break;
    }
    std::size_t last = at;
    while (last < lines.size() && last <= at + far && !ends_function(last)) ++last;
    if (last == lines.size() || last > at + far) last = std::min(at + few, lines.size() - 1);
    for (std::size_t line = first; line <= last; ++line) {
      if (listing.lines.try_emplace(line + 1, lines[line]).second) --lines_left_;
    }
    listing.is_from_file = true;
  }

  std::string folder_;  ///< of the profile: empty, or with a final slash
  std::string real_folder_ = real_path(folder_ + '.');
  std::string project_ = project_folder();
  std::map<std::string, int> mismatches_;
  int lines_left_ = 4000;
  int tries_left_ = 20'000;
  std::size_t bytes_read_ = 0;
};

}  // namespace command::page
