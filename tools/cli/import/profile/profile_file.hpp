// Reads our own profile file, one top-level member or list entry at a time.
#pragma once

#include <cli/import/json/tree.hpp>
#include <cli/import/loaded_file.hpp>

#include <autokernel/model/profile.hpp>

#include <string_view>

namespace command::import {

/// Whether this top-level key is one of the profile's lists, which `read_entry` reads.
bool is_profile_list(std::string_view key);
void read_entry(autokernel::Profile& profile, std::string_view list, JsonValue entry);

/// Reads any other top-level member. Unknown keys are ignored.
void read_member(autokernel::Profile& profile, JsonValue member);

/// Reads an entry of "parts", the list of a merged file's inputs, which a Profile does not hold.
Part read_part(JsonValue entry);

/// Checks what no single entry shows: that indices are in range and totals fit in 64 bits.
void check_profile(const autokernel::Profile& profile);

}  // namespace command::import
