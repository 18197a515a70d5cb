// The steps of `load_profile`.
#pragma once

#include <cli/import/input.hpp>
#include <cli/import/loaded_file.hpp>

#include <autokernel/model/profile.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace command::import {

/// Throws Failure.
LoadedFile read_file(std::unique_ptr<Source> source, const std::string& name);

bool is_json(std::string_view start);

// These two throw BadInput.
LoadedFile read_json(Input& input);
LoadedFile read_csv(Input& input);

// autokernel/names/ is slow to compile, so the readers reach it through labels.cpp.
std::string demangled(std::string_view name);
std::string short_name_of(std::string_view name);
autokernel::OpType op_type_of(std::string_view name);

}  // namespace command::import
