// The file that --rules names: see docs/command.md.
#pragma once

#include <cli/library.hpp>

#include <autokernel/model/op_type.hpp>

#include <string>
#include <string_view>

namespace command {

/// The built-in rules alone, if `path` is empty.
Shortener shortener_from(const std::string& path);

/// If there is no such type, fails with `where` and the list of types.
autokernel::OpType op_type_named(std::string_view name, const std::string& where);

}  // namespace command
