// Reading the file of label and type rules that --rules names.
#pragma once

#include <cli/library.hpp>

#include <string>
#include <string_view>

namespace command {

/// Uses only the built-in rules if `path` is empty.
Shortener shortener_from(const std::string& path);

/// For an unknown name, throws a Failure that starts with `where` and lists the types.
OpType op_type_named(std::string_view name, const std::string& where);

}  // namespace command
