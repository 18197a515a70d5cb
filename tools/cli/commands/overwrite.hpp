// Keeps a mistake with -o from destroying an input. See docs/command.md.
#pragma once

#include <cli/commands/commands.hpp>

#include <string>
#include <vector>

namespace command {

/// Throws if `output` is a regular file that is also one of `inputs`.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

/// Each check throws a Failure if the file at the destination must not be replaced.
class OverwriteCheck {
 public:
  /// Checks that the subcommand does not read the destination, directly or as part of a folder.
  /// It reads its `operands` and the values of its `options`, which are empty if not given.
  OverwriteCheck(const Destination& destination, const std::vector<std::string>& operands,
                 const std::vector<std::string>& options);

  /// The operands with folders expanded, leaving out an earlier result in one of those folders.
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }

  /// For any output but a profile.
  void check_for_report() const;
  void check_for_profile(const Profile& result) const;

 private:
  [[nodiscard]] bool is_earlier_result(const Profile& result) const;
  [[noreturn]] void fail_as_input() const;
  [[noreturn]] void refuse(const char* reason) const;

  std::string output_;
  std::vector<std::string> files_;
  bool is_among_inputs_;  ///< the output precedes an operand, or lies in an input folder
};

}  // namespace command
