// Identifies the file that a profile is about to replace, from its first bytes.
#pragma once

#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/source/files.hpp>

#include <sys/stat.h>

#include <cstddef>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// Follows links. Returns false if either file is missing.
inline bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 &&
         is_same_file(first, second);
}

/// Like `is_same_file`, but also works for a file that does not exist yet.
inline bool is_same_path(const std::string& a, const std::string& b) {
  const auto name_in = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  return is_same_file(a, b) ||
         (name_in(a) == name_in(b) && is_same_file(folder_of(a) + '.', folder_of(b) + '.'));
}

/// All false and empty if a write can destroy no data: the file is missing, empty or not regular.
struct FileHeader {
  bool is_profile = false;
  bool is_other_data = false;
  /// From the profile's "writer" key, if it has one. See process_identity.hpp.
  std::string process;
  std::string job;
};

inline FileHeader read_file_header(const std::string& path) {
  FileHeader header;
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
    return header;
  std::string text;
  for (const char byte : read_prefix(path, 512)) {
    if (byte != ' ' && byte != '\t' && byte != '\r' && byte != '\n') text += byte;
  }
  header.is_profile = text.rfind(R"({"format":"autokernel-profile")", 0) == 0;
  header.is_other_data = !header.is_profile;
  if (!header.is_profile) return header;
  const auto value_after = [&text](const std::string& key) {
    const std::size_t at = text.find(key);
    const std::size_t begin = at == std::string::npos ? text.size() : at + key.size();
    return text.substr(begin, text.find('"', begin) - begin);
  };
  header.process = value_after(R"("writer":{"process":")");
  header.job = value_after(R"(,"job":")");
  return header;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
