// The reader of each input format. To add an importer:
//
//  1. Write it in a new folder here, and list its .cpp files in meson.build. It passes launches to
//     a Tally (tally.hpp), which builds the Profile, and throws BadInput for a bad file. The input
//     is already decompressed and decoded. ncu/ncu.cpp is the shortest example.
//  2. Register it. For a CSV table, define a TableFormat (csv/table.hpp) and add it to
//     `table_formats` in csv/find_tables.cpp. For anything else, declare its reader below and call
//     it from `read_file` in load.cpp; foreign.hpp rejects binary files before that.
//  3. Name the format in `what_is_read` (foreign.hpp) and in the docs.
//  4. Add tests beside tests/command/tables_test.py, and a seed file to tests/command/fuzz.
#pragma once

#include <cli/import/input.hpp>
#include <cli/import/loaded_file.hpp>

#include <autokernel/model/profile.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace command::import {

/// Detects the format and reads the file. Throws a Failure that starts with `name`.
LoadedFile read_file(std::unique_ptr<Source> source, const std::string& name);

bool is_json(std::string_view start);

// These two throw BadInput.
LoadedFile read_json(Input& input);
LoadedFile read_csv(Input& input);

}  // namespace command::import
