// Reads what a cubin that was built with line information holds: its PTX, and the source line of
// each line of that.
#pragma once

#include <ptx/machine_code.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ptx {

struct SourceLine {
  std::string file;  ///< empty if unknown
  std::uint32_t line = 0;
};

struct CubinSummary {
  std::vector<std::string> functions;
  std::vector<std::string> variables;  ///< in global and constant memory
  bool has_ptx = false;
};

// These throw Unsupported if libdw is missing, or the cubin cannot be read.

CubinSummary summary_of(std::string_view cubin);

/// The source line of each instruction of machine code.
class LineTable {
 public:
  explicit LineTable(std::string_view cubin);

  /// As `DebugInfo::source_of`, for the instruction at this offset in a function.
  [[nodiscard]] SourceLine source_at(const std::string& function, std::uint64_t offset) const;

 private:
  std::map<std::pair<std::string, std::uint64_t>, SourceLine> rows_;
};

class DebugInfo {
 public:
  explicit DebugInfo(std::string_view cubin);

  [[nodiscard]] const std::string& ptx() const { return ptx_; }

  /// Lines count from 1.
  [[nodiscard]] MachineCode code_of(std::uint32_t ptx_line) const {
    return ptx_line < lines_.size() ? lines_[ptx_line].code : MachineCode{};
  }

  /// The innermost line that is not a library's, if the cubin has records of inlining.
  [[nodiscard]] const SourceLine& source_of(std::uint32_t ptx_line) const {
    return sources_[ptx_line < lines_.size() ? lines_[ptx_line].source : 0];
  }

 private:
  struct PtxLine {
    std::size_t source = 0;  ///< in `sources_`, whose first is unknown
    MachineCode code;
  };

  void fill_lines_without_code(const std::vector<bool>& is_blank);

  std::string ptx_;
  std::vector<PtxLine> lines_;
  std::vector<SourceLine> sources_ = std::vector<SourceLine>(1);
};

}  // namespace ptx
