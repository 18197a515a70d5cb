// The reader of each input format. To add an importer:
//
//  1. Write it in a new folder here, and list its .cpp files in meson.build. It passes launches to
//     a Tally (tally.hpp), which builds the Profile, and throws BadInput for a bad file.
//     proton/proton_trace.cpp is the shortest example. docs/developing.md says how to add a
//     library.
//  2. Register it.
//     - For a CSV table, declare a TableFormat in csv/table.hpp, and add it to `table_formats` in
//       csv/find_tables.cpp.
//     - For other text, declare its reader below and call it from `read_file` in load.cpp, before
//       `is_json`, which claims any JSON. A dialect of Chrome's trace belongs in
//       json/read_json.cpp.
//     - For a binary format, test for it in `load_file` in load.cpp, which has the path.
//       `read_file` is too late: it gets a stream of decoded text.
//  3. Choose its `Profile::source`, and give that a title in `sourceNames` in html/web/main.js. If
//     the format has no steps, list it beside "nsys" in compare/slowdown_gate.cpp.
//  4. Name the format wherever users are told what is read: `git grep -il proton`.
//  5. Add tests beside tests/command/tables_test.py. Put a seed in tests/command/fuzz/seeds, and
//     list it in tests/command/fuzz/meson.build. target.cpp there repeats the choice of reader.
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
bool is_proton(std::string_view start);
bool is_proton_trace(std::string_view start);

// These throw BadInput.
LoadedFile read_json(Input& input);
LoadedFile read_proton(Input& input);
LoadedFile read_proton_trace(Input& input);
LoadedFile read_csv(Input& input);
LoadedFile read_nsys_database(const std::string& path);
LoadedFile read_nsys_report(const std::string& path);

}  // namespace command::import
