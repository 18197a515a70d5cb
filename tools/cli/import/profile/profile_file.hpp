// Our own profile file, read one top-level member or list entry at a time.
#pragma once

#include <cli/import/json/tree.hpp>
#include <cli/import/loaded_file.hpp>

#include <autokernel/model/profile.hpp>

#include <string_view>

namespace command::import {

/// Whether `read_entry` takes the entries of this top-level member.
bool is_profile_list(std::string_view key);
void read_entry(autokernel::Profile& profile, std::string_view list, JsonValue entry);

/// An entry of "parts", which is no member of a Profile.
Part part_in(JsonValue entry);

/// Any other member. Unknown keys are ignored.
void read_member(autokernel::Profile& profile, JsonValue member);

/// What only the whole can tell: that indices point at something, and that totals can be summed.
void check_whole(const autokernel::Profile& profile);

}  // namespace command::import
