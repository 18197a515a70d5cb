// The list of rules for PyTorch's ops.
//
// To add one:
// 1. Add a Cause in the library's analysis/finding.hpp, and its name in
//    cli/formats/findings_json.hpp.
// 2. Write a function that collects its rows in a Selection, and reports them with their text.
//    Declare it in rules.hpp. memory_rules.cpp has short examples.
// 3. Call it below.
// 4. Add a row to the table in docs/causes.md, a pair to examples/pytorch/cases.py with its name
//    in tests/python/examples_test.py, and a case to tests/command/op_advice_test.py.
#include <advice/rules.hpp>

namespace advice {

void find_in_pytorch(ProgramContext& context) {
  if (!context.split.is_pytorch) return;
  Program program(context);
  // Those that come first claim their rows, so that `find_fusion_and_copies` skips them.
  find_optimizer(program);
  find_attention(program);
  find_layout(program);
  find_fp64(program);
  find_alignment(program);
  find_precision(program);
  find_fusion_and_copies(program);
  give_pytorch_changes(program);
}

}  // namespace advice
