// Finds the Python line that the calling thread is running, without the GIL.
//
// Taking the GIL inside a CUDA call could deadlock, and would wait for other threads. But a
// thread's frames cannot change while it runs C code, so they are read in place. Their layout is
// private to Python, so `bind` first checks it against what Python itself reports.
#pragma once

#include <inject/pytorch/checked_memory.hpp>
#include <inject/pytorch/python_api.hpp>
#include <inject/pytorch/sites.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pytorch {

/// What a thread's frames say. Any of it may be missing.
struct PythonLine {
  const RangeSite* site = nullptr;
  bool is_users =
      false;  ///< if not, no frame is the user's, and `site` is the innermost outside PyTorch
  const std::string* fused_ops = nullptr;  ///< if it is in code that Inductor generated
};

/// The frame of a module's call. The frames outside it cannot change, so they are read only once.
struct ModuleFrame {
  Address frame = 0;  ///< only ever compared, since a greenlet may have left it
  std::optional<PythonLine> line;
  ModuleFrame* outer = nullptr;
};

class PythonFrames {
 public:
  /// What Python reports of the frame that calls `bind`.
  struct KnownFrame {
    Address code;
    Address file;
    int line;
    Address callers_code;
    std::size_t code_size;  ///< of a code object without its bytecode
  };

  enum class FileKind : std::uint8_t { users, library, pytorch, generated };

  struct Line {
    std::string code;  ///< or the fused ops, in a generated file
    RangeSite site;
  };

  /// One thread's recent look-ups.
  struct Cache {
    struct File {
      Address name = 0;
      ssize_t length = 0;  ///< with `hash`, shows if another string has taken the address
      Address hash = 0;
      const std::pair<const std::string, FileKind>* known = nullptr;
    };
    struct Instruction {
      Address code = 0;
      std::size_t offset = 0;
      const void* file = nullptr;
      const Line* line = nullptr;
    };
    std::array<File, 256> files;
    std::array<Instruction, 512> instructions;
  };

  /// Returns whether lines can be read. Files in `libraries`, or in any site-packages, are not the
  /// user's. `own_folders` are those of PyTorch and of our hooks.
  bool bind(const KnownFrame& known, std::vector<std::string> libraries,
            std::vector<std::string> own_folders);

  /// Call it before Python frees its threads' states.
  void unbind() { is_bound_ = false; }

  /// The calling thread's innermost frame, or 0.
  [[nodiscard]] Address current_frame() const;

  /// Thread-safe. `module` is the innermost of the calling thread, or null.
  PythonLine line_from(Address frame, ModuleFrame* module, Cache& cache);

 private:
  struct Layout {
    std::size_t code;
    std::size_t previous;
    std::size_t instruction;
    bool has_index;  ///< it holds the instruction's index, and not its address
  };

  using File = std::pair<const std::string, FileKind>;

  [[nodiscard]] bool fits(const CheckedMemory& memory, Address frame,
                          const KnownFrame& known) const;
  [[nodiscard]] Address code_of(Address frame) const;
  [[nodiscard]] std::size_t offset_in(Address frame, Address code) const;
  [[nodiscard]] FileKind kind_of(const std::string& path) const;
  const File* file_of(Address code, Cache& cache);
  const Line* line_of(Address frame, const File& file, Cache& cache);

  std::atomic<bool> is_bound_{false};
  Layout layout_{};
  std::size_t frame_offset_ = 0;  ///< in the thread's state
  std::optional<std::size_t>
      indirect_offset_;  ///< set if that holds a pointer to the frame's pointer
  std::size_t file_offset_ = 0;
  std::size_t code_size_ = 0;
  std::vector<std::string> libraries_;
  std::vector<std::string> own_folders_;

  std::mutex mutex_;  ///< guards the rest
  std::map<std::string, FileKind> files_;
  std::map<std::pair<const File*, int>, Line> lines_;
};

}  // namespace pytorch
