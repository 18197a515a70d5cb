// Implements --source: reads the code around annotated lines from the source files on disk.
//
// The profile may be untrusted, and the page may be shared, so this must not leak files. It reads
// only files in the current project or under the profile's folder, and quotes only the lines around
// a macro whose full text and line number are already in the profile.
#pragma once

#include <cli/commands/output.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/analysis/vendors.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/wasted_share.hpp>
#include <autokernel/detail/source/files.hpp>
#include <autokernel/model/profile.hpp>

#include <fcntl.h>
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

namespace command::html {

using Lines = std::vector<std::string>;
using Places = std::vector<const Place*>;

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

/// Resolves symbolic links. Returns "" if there is no such file.
inline std::string real_path(const std::string& path) {
  char real[PATH_MAX];  // std::filesystem would be slow on a hostile path with many components
  return ::realpath(path.c_str(), real) == nullptr ? "" : real;
}

/// The top of the Git work tree that contains the current folder, or else the current folder.
inline std::string project_folder() {
  std::string here = real_path(".");
  for (std::string folder = here; !folder.empty(); folder.resize(folder.rfind('/'))) {
    if (::access((folder + "/.git").c_str(), F_OK) == 0) return folder;
  }
  return here;
}

/// Both must be real paths. Nothing counts as below "/", which is never a project's folder.
inline bool is_below(const std::string& path, const std::string& folder) {
  return !folder.empty() && import::starts_with(path, folder + '/');
}

/// Returns "" unless `real` is a regular C++, CUDA or Python source file of at most 2 MiB.
inline std::string read_source(const std::string& real) {
  const std::string extension = import::lower(real.substr(real.rfind('.') + 1));
  if (!detail::names::listed(extension, "cu cuh c cc cpp cxx h hh hpp hxx inl inc ipp tpp py"))
    return {};
  return detail::source::read_text(real, 2 << 20, O_NOFOLLOW);
}

/// Whether `code` appears in `lines`, ignoring spaces, with some part of it on line `number`.
inline bool appears_at(const Lines& lines, std::size_t number, std::string_view code) {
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

/// The quoted lines of one file, by line number.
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
    // A kernel without macros has to be known by several whole statements instead, since a profile
    // could guess a short one of any file.
    std::set<std::string> statements;
    for (const Place* place : places) {
      if (const std::string code = detail::without_spaces(place->code); code.size() >= 20)
        statements.insert(code);
    }
    const bool has_kernels = std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
      return detail::contains_any(line, "__global__ __device__ @triton.jit");
    });
    const bool is_quoted = has_kernels && statements.size() >= 2;
    for (const Place* place : places) {
      const auto is_verified = [&](const std::string& code) {
        return has_whole_macro(code) && appears_at(lines, place->line, code);
      };
      const bool is_known = is_quoted && appears_at(lines, place->line, place->code);
      if (lines_left_ > 0 && (is_known || is_verified(place->macro) || is_verified(place->code)))
        add_surroundings(listing, lines, place->line - 1);
    }
    return listing;
  }

 private:
  /// The recorded path may come from another machine or a build folder, so this tries each suffix
  /// of it, relative to the current folder and to the profile's.
  Lines matching_file(const Places& places) {
    constexpr std::size_t max_bytes = 32 << 20;
    // Without a limit, a profile could probe a file's contents through many equivalent paths.
    constexpr int max_mismatches = 4;
    const std::string& path = places[0]->file;
    std::set<std::string> tried;
    for (std::size_t from = 0; from < path.size() && tries_left_ > 0; --tries_left_) {
      for (const std::string& folder : {std::string(), folder_}) {
        if (bytes_read_ > max_bytes) return {};
        const std::string real = real_path(folder + path.substr(from));
        if (!is_below(real, project_) && !is_below(real, real_folder_)) continue;
        if (!tried.insert(real).second || mismatches_[real] >= max_mismatches) continue;
        const std::string source = read_source(real);
        if (source.empty()) continue;
        bytes_read_ += source.size();
        Lines lines = lines_of(source);
        const auto matches = [&lines](const Place* place) {
          // A counted line that was too long to quote has no text.
          return (place->code.empty() && place->macro.empty()) ||
                 appears_at(lines, place->line, place->code) ||
                 appears_at(lines, place->line, place->macro);
        };
        if (std::all_of(places.begin(), places.end(), matches)) return lines;
        ++mismatches_[real];
      }
      from = std::min(path.find('/', from), path.size()) + 1;
    }
    return {};
  }

  /// Adds the enclosing function if its ends are near, and otherwise a few lines on each side.
  void add_surroundings(Listing& listing, const Lines& lines, std::size_t at) {
    constexpr std::size_t far = 30;
    constexpr std::size_t few = 3;
    const auto has_word = [&](std::size_t line, const char* word) {
      return lines[line].find(word) != std::string::npos;
    };
    const auto ends_function = [&](std::size_t line) { return lines[line].rfind('}', 0) == 0; };
    std::size_t first = at - std::min(at, few);
    for (std::size_t back = 0; back <= std::min(at, far) && !ends_function(at - back); ++back) {
      const std::size_t line = at - back;
      if (!detail::contains_any(lines[line], "__global__ __device__ @triton.jit")) continue;
      first = line > 0 && has_word(line - 1, "template") ? line - 1 : line;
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

}  // namespace command::html
