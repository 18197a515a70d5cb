// Reads memory that may not exist, for checking a guess at another library's layout.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

namespace pytorch {

using Address = std::uintptr_t;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

template <class T>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// For a layout that has been checked.
template <class T = Address>
T read(Address address) {
  T value;
  std::memcpy(&value, pointer_to<const void>(address), sizeof value);
  return value;
}

/// Copies through a pipe, since `write` fails on a bad address where a load would crash.
class CheckedMemory {
 public:
  CheckedMemory() { static_cast<void>(pipe2(pipe_, O_CLOEXEC | O_NONBLOCK) == 0); }
  ~CheckedMemory() {
    for (const int end : pipe_) {
      if (end >= 0) close(end);
    }
  }
  CheckedMemory(const CheckedMemory&) = delete;
  CheckedMemory& operator=(const CheckedMemory&) = delete;

  template <class T = Address>
  [[nodiscard]] std::optional<T> read(Address address) const {
    T value{};
    const ssize_t size = write(pipe_[1], pointer_to<const void>(address), sizeof value);
    if (size <= 0 || ::read(pipe_[0], &value, static_cast<std::size_t>(size)) != sizeof value)
      return std::nullopt;
    return value;
  }

  /// The first offset of a word below `end` for which `fits(offset)` holds.
  template <class Fits>
  static std::optional<std::size_t> find_offset(std::size_t end, const Fits& fits) {
    for (std::size_t offset = 0; offset < end; offset += sizeof(Address)) {
      if (fits(offset)) return offset;
    }
    return std::nullopt;
  }

  /// Where `object` holds `value`, in its first `size` bytes.
  [[nodiscard]] std::optional<std::size_t> find(Address object, std::size_t size,
                                                Address value) const {
    return find_offset(size, [&](std::size_t offset) { return read(object + offset) == value; });
  }

 private:
  int pipe_[2] = {-1, -1};
};

}  // namespace pytorch
