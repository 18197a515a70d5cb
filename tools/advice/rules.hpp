// The rules for PyTorch's ops. docs/causes.md has the model behind each.
#pragma once

#include <advice/rows.hpp>

namespace advice {

/// Runs all of those below, if the program is PyTorch's.
void find_in_pytorch(ProgramContext& context);

void find_attention(Program& program);

// dtype_rules.cpp
void find_fp64(Program& program);
void find_alignment(Program& program);
void find_precision(Program& program);

// memory_rules.cpp
void find_optimizer(Program& program);
void find_layout(Program& program);
void find_fusion_and_copies(Program& program);

/// Rewords the library's findings, so that each change is a line of PyTorch.
void give_pytorch_changes(Program& program);

/// The same for JAX. Does nothing in any other program.
void give_jax_changes(ProgramContext& context);

}  // namespace advice
