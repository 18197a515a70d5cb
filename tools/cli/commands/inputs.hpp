// Several files as one profile. Defined in merge.cpp.
#pragma once

#include <autokernel/model/profile.hpp>

#include <functional>
#include <string>
#include <vector>

namespace command {

/// With each folder replaced by its JSON, gzip and CSV files, but for the result of an earlier
/// merge into `output`.
std::vector<std::string> files_in(const std::vector<std::string>& paths, const std::string& output);

/// Stdin can be read only once.
void refuse_stdin_twice(const std::vector<std::string>& files);

using EachProfile = std::function<void(const autokernel::Profile&)>;

/// One file as it is, or several merged, with launches that several of them hold counted once.
/// `each` sees every file in order, unless there is only one or all are reports of one run of nsys.
autokernel::Profile load_all(const std::vector<std::string>& files, const EachProfile& each = {});

}  // namespace command
