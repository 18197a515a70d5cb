// Tests the JSON writer and the profile file, by parsing their output with nlohmann/json.
#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/detail/json/writer.hpp>
#include <autokernel/report/text.hpp>

#include "report/sample_profiles.hpp"
#include "support/seeded.hpp"

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace {

using autokernel::Profile;
using autokernel::detail::JsonStyle;
using autokernel::detail::JsonWriter;
using nlohmann::json;

json parsed(const Profile& profile) { return json::parse(autokernel::detail::to_json(profile)); }

/// The softmax profile with `text` wherever a user's text can go.
Profile filled_with(const std::string& text) {
  Profile profile = sample::softmax();
  profile.source = profile.run.model = profile.run.input = profile.run.gpu = text;
  profile.kernels = {sample::kernel(text, autokernel::OpType::softmax, 1, {text, text})};
  profile.kernels[0].short_name = profile.ops[0].name = text;
  profile.transfers.emplace_back().kind = text;
  profile.warnings = {text};
  autokernel::Origin origin = sample::origin(text, {{text, 1}}, text);
  origin.shared_by = {text};
  sample::count(profile.sites[0], origin, 2, 1);
  sample::count(profile.loops[0], origin, {{1, 1}, {2, 1}});
  profile.sites[0].file = profile.sites[0].macro = profile.sites[0].code = text;
  profile.loops[0].file = profile.loops[0].macro = profile.loops[0].code = text;
  return profile;
}

std::string random_utf8(sample::Seeded& random) {
  constexpr std::array<std::string_view, 8> wide = {
      "\xc2\x9b",     "\xc3\xa9",     "\xe2\x80\xa8",     "\xe6\xbc\xa2",
      "\xed\x9f\xbf", "\xef\xbf\xbf", "\xf0\x9f\x9a\x80", "\xf4\x8f\xbf\xbf"};
  std::string text;
  for (std::uint64_t i = 1 + random.below(150); i > 0; --i) {
    if (random.below(4) == 0) {
      text += wide[random.below(wide.size())];
    } else {
      text += static_cast<char>(random.below(128));
    }
  }
  return text;
}

std::string random_bytes(sample::Seeded& random) {
  std::string text = random_utf8(random);
  for (char& byte : text) {
    if (random.below(4) == 0) byte = static_cast<char>(random.below(256));
  }
  return text;
}

/// Writes a random value, and returns what a parser should read.
json write_random(JsonWriter& writer, sample::Seeded& random, int depth) {
  const auto written = [&](const auto& value) {
    writer.value(value);
    return json(value);
  };
  switch (random.below(depth < 4 ? 7 : 5)) {
    case 0:
      return written(random.below(2) == 0);
    case 1:
      return written(random.of_any_size());
    case 2:
      return written(-static_cast<std::int64_t>(random.below(1000)));
    case 3:
      return written(static_cast<double>(random.below(8000)) / 8);  // Exact in three decimals.
    case 4:
      return written(random_utf8(random));
    case 5: {
      json items = json::array();
      writer.begin_array();
      while (random.below(3) != 0) items.push_back(write_random(writer, random, depth + 1));
      writer.end_array();
      return items;
    }
    default: {
      json members = json::object();
      writer.object([&] {
        while (random.below(3) != 0) {
          const std::string key = random_utf8(random);
          members[key] = write_random(writer.key(key), random, depth + 1);
        }
      });
      return members;
    }
  }
}

std::string small_document(const JsonStyle& style) {
  JsonWriter writer(style);
  writer.object([&] {
    writer.key("list").array(std::vector<std::string>{"", "\x1b"});
    writer.key("object").object([&] {
      writer.member("third", 1.0 / 3);
      writer.member("nan", std::nan(""));
      writer.member("unknown", std::optional<int>());
    });
  });
  return writer.text();
}

TEST_CASE("any document reads back unchanged, in any layout") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    JsonWriter writer({random.below(4), random.below(4), random.below(3)});
    const json expected = write_random(writer, random, 0);
    CHECK(json::parse(writer.text()) == expected);
  }
}

TEST_CASE("a style sets the layout, the decimals and how strings are written") {
  CHECK(small_document({/*multiline_object_depth=*/1}) == R"({
  "list": [
    null,
    "\u001b"
  ],
  "object": {"third": 0.333, "nan": null, "unknown": null}
})");
  CHECK(small_document({0, 0, 0, /*decimals=*/1, /*for_display=*/true}) ==
        R"({"list": ["", "\\x1b"], "object": {"third": 0.3, "nan": null, "unknown": null}})");
}

TEST_CASE("the file has the documented keys") {
  const json documented = json::parse(R"json({
    "format": "autokernel-profile", "version": 1, "source": "cupti",
    "run": {"model": "demo", "input": "(65536,576)fp32", "gpu": "NVIDIA H200", "iterations": 1},
    "kernels": [{"name": "softmax_rows(float const*, float*, int)", "short_name": "softmax_rows",
                 "op_type": "softmax", "calls": 1, "total_ns": 75000}],
    "ops": [{"name": "Softmax(x, out)[(65536,576)fp32,out=(65536,576)fp32]", "calls": 1,
             "gpu_ns": 75000}],
    "sites": [{"file": "softmax.cu", "line": 12, "kind": "load", "total": 67108864,
               "false": 29360128, "exact": true,
               "code": "float v = AK_LOAD(row + c, c < cols, -INFINITY);",
               "splits": [{"kernel": "softmax_rows(float const*, float*, int)",
                           "op": "Softmax(x, out)[(65536,576)fp32,out=(65536,576)fp32]",
                           "values": {"cols": 576}, "launches": 1, "total": 67108864,
                           "false": 29360128}]}],
    "loops": [{"file": "softmax.cu", "line": 11, "kind": "dynamic", "entries": 2097152,
               "trips": 67108864, "min_trips": 32, "max_trips": 32}],
    "ledger": {"launched": 1, "timed": 1, "untimed": 0, "dropped": 0, "unaccounted": 0}})json")
                              .flatten();
  const json file = parsed(sample::softmax()).flatten();
  for (const auto& item : documented.items()) {
    CAPTURE(item.key());
    CHECK(file.at(item.key()) == item.value());
  }
}

TEST_CASE("launches, resources and scoping are saved") {
  Profile profile;
  profile.kernels.emplace_back().resources = autokernel::Resources{40, 256, 16, 2048, 1000};
  profile.sites.emplace_back().scoped = false;
  profile.launches = {
      {"k", "", 1, {2, 3, 4}, {5, 6, 7}, 8, 9, true, {{{30, 10, 80}, 0}}, {{1, 2, 3}}}};
  const auto file = parsed(profile);
  CHECK(file["sites"][0]["scoped"] == false);
  CHECK(file["kernels"][0]["resources"] == json::parse(R"({"registers": 40,
      "block_threads": 256, "shared_bytes": 16, "sm_threads": 2048, "sm_shared_bytes": 1000})"));
  CHECK(file["launches"] == json::parse(R"([{"kernel": "k", "op": null, "device": 1,
      "grid": [2, 3, 4], "block": [5, 6, 7], "start_ns": 8, "duration_ns": 9, "counted": true,
      "sites": [{"index": 0, "total": 30, "false": 10, "bytes": 80}],
      "loops": [{"index": 1, "entries": 2, "trips": 3}]}])"));
}

TEST_CASE("an unknown value is null, and an empty list is []") {
  Profile profile;
  profile.kernels.emplace_back().calls = 3;
  const json file = parsed(profile);
  CHECK(file.at("source") == "counters");
  CHECK(file.at("run").at("gpu").is_null());
  CHECK(file.at("kernels").at(0).at("total_ns").is_null());
  CHECK(file.at("kernels").at(0).at("median_ns").is_null());
  CHECK(file.at("ledger").is_null());
  CHECK(file.at("sites") == json::array());
}

TEST_CASE("a value passed to AK_KERNEL twice keeps two keys") {
  Profile profile = sample::softmax();
  profile.sites[0].splits[0].values = {{"n", INT64_MIN}, {"n", 2}};
  CHECK(parsed(profile)["sites"][0]["splits"][0]["values"] == json{{"n", INT64_MIN}, {"n#2", 2}});
}

TEST_CASE("any valid text and any 64-bit count read back unchanged") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    const std::string text = random_utf8(random);
    Profile profile = filled_with(text);
    profile.sites[0].total = ~random.of_any_size();
    json file = parsed(profile);
    CHECK(file["kernels"][0]["name"] == text);
    CHECK(file["kernels"][0]["splits"][0]["parents"][0] == text);
    CHECK(file["sites"][0]["code"] == text);
    CHECK(file["sites"][0]["splits"][1]["values"][text] == 1);
    CHECK(file["warnings"][0] == text);
    CHECK(file["sites"][0]["total"].get<std::uint64_t>() == profile.sites[0].total);
  }
}

TEST_CASE("each byte that is not UTF-8 is saved as U+FFFD") {
  // A stray byte, an overlong slash, a surrogate, a code beyond U+10FFFF and a cut-off character.
  for (const std::string bad :
       {"\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe6\xbc"}) {
    std::string expected = "a";
    for (std::size_t i = 0; i < bad.size(); ++i) expected += "\xef\xbf\xbd";
    CHECK(parsed(filled_with("a" + bad))["run"]["model"] == expected);
  }
}

TEST_CASE("whatever bytes a profile holds, the file is JSON and the report is plain UTF-8") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    const Profile profile = filled_with(random_bytes(random));
    CHECK(json::accept(autokernel::detail::to_json(profile)));

    std::string report;
    autokernel::print_report(profile, {&report});
    CHECK_NOTHROW(static_cast<void>(json(report).dump()));  // Throws on invalid UTF-8.
    CHECK(std::none_of(report.begin(), report.end(), [](unsigned char byte) {
      return (byte < ' ' && byte != '\n') || byte == 0x7F;
    }));
    CHECK(report.find("\xc2\x9b") == std::string::npos);  // CSI, the one-character escape.
  }
}

}  // namespace
