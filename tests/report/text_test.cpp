// Tests the text report as a whole, through print_report.
#include <autokernel/detail/report/ncu_command.hpp>
#include <autokernel/report/text.hpp>

#include "report/sample_profiles.hpp"
#include "report/scratch.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace {

using namespace autokernel;
using sample::kernel;

std::string report(const Profile& profile, ReportOptions options = {}) {
  std::string text;
  options.out = &text;
  options.full = true;
  print_report(profile, options);
  return text;
}

/// Checks that `parts` are in `text` in this order, taking any run of spaces and newlines as one.
void check_says(const std::string& text, std::initializer_list<std::string_view> parts) {
  std::istringstream words(text);
  std::string flowed;
  for (std::string word; words >> word;) flowed += word + ' ';
  std::size_t from = 0;
  for (const std::string_view part : parts) {
    const std::size_t at = flowed.find(part, from);
    CHECK_MESSAGE(at != std::string::npos, std::string(part), " is missing from\n", text);
    if (at != std::string::npos) from = at + part.size();
  }
}

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

/// `count` kernels of one microsecond each.
Profile equal_kernels(int count) {
  Profile profile;
  for (int i = 0; i < count; ++i) {
    profile.kernels.push_back(kernel("step" + std::to_string(i), OpType::other, 1000));
  }
  return profile;
}

TEST_CASE("a padded softmax gives all the sections, in order") {
  const std::string text = report(sample::softmax());
  check_says(text,
             {"AutoKernel Profiler", "Model: demo Input: (65536,576)fp32 GPU: NVIDIA H200",
              "Total GPU time: 0.075 ms (1 kernel, 1 launch, 1 iteration)", "GPU busy: 0.075 ms",
              "1 launched, 1 timed, 0 unaccounted", "KERNEL RANKING (by GPU time)",
              "Rank | Op Type | GPU Time (ms) | Calls | Pct | Cumul | Supported",
              "1 | softmax | 0.075 | 1 | 100.0% | 100.0% | YES | softmax_rows", "OPS BY SHAPE",
              sample::softmax_op, "- softmax_rows 1 75.0 us", "MASKS", "softmax.cu:12",
              "Code: float v = AK_LOAD(row + c, c < cols, -INFINITY);", "cols=576", "LOOPS",
              "softmax.cu:11 dynamic 2,097,152 67,108,864 32 32.0 32"});
  check_says(text,
             {"Ledger:", "WHERE THE GPU'S TIME GOES", "OPTIMIZATION PLAN",
              "HIGH Oversized tile in softmax_rows",
              "18.8 us to 37.5 us",  // 2/3 and 4/3 of 75 us * (1 - 640 / 1024)
              sample::softmax_op, "Line: softmax.cu:12", "cols=576 in 1,024 lanes leaves 44% idle",
              "42% of DRAM's peak",  // 2,013 of an H200's 4,800 GB/s
              "640 lanes would leave 10% idle", "KERNEL RANKING"});
  CHECK(has(text, "Total elements: 67,108,864\n"));
  CHECK(has(text, "False elements: 29,360,128 (43.8%)\n"));
  CHECK_FALSE(has(text, "WARNING"));
}

TEST_CASE("empty sections are left out") {
  const std::string kernels_only = report(equal_kernels(1));
  for (const char* title : {"COPIES", "MASKS", "IDLE", "LOOPS"}) CHECK(!has(kernels_only, title));
  const std::string nothing = report({});
  CHECK(has(nothing, "The profile is empty"));
  for (const char* title : {"RANKING", "OPS", "PLAN"}) CHECK(!has(nothing, title));
}

TEST_CASE("the ranking shows the top 20 and sums up the rest") {
  CHECK(has(report(equal_kernels(25)), "... (5 more kernels, 20.0% of total)\n"));
  CHECK_FALSE(has(report(equal_kernels(20)), "more kernel"));
  ReportOptions options;
  options.top_kernels = 2;
  CHECK(has(report(equal_kernels(25), options), "... (23 more kernels, 92.0% of total)\n"));
}

TEST_CASE("users choose the supported types, the labels and the types") {
  ReportOptions options;
  options.supported = {OpType::copy};
  check_says(report(sample::softmax(), options), {"| no |", "Supported kernels: 0.0%"});
  options.shortener =
      KernelNameShortener({{"softmax_rows", "mine"}}, {{"softmax_rows", OpType::copy}});
  check_says(report(sample::softmax(), options), {"1 | copy |", "| YES | mine"});
}

TEST_CASE("kernels with the same label are numbered") {
  Profile profile;
  profile.kernels = {kernel("scale(float*)", OpType::other, 2),
                     kernel("scale(int*)", OpType::other, 1)};
  ReportOptions options;
  options.shortener = KernelNameShortener({{"scale", "same"}}, {});
  check_says(report(profile, options), {"| same 2 |", "| same #2"});
}

TEST_CASE("one op with two shapes is two rows, and kernels outside any op have theirs") {
  Profile profile;
  profile.kernels = {kernel("scale", OpType::other, 1000, {"Scale(x)[(1)fp32]"})};
  sample::launch(profile.kernels[0], {"Scale(x)[(2)fp32]"}, {3000});
  sample::launch(profile.kernels[0], {}, {6000});
  profile.ops = {{"Scale(x)[(1)fp32]", 1, 0, 1000, 1000}, {"Scale(x)[(2)fp32]", 1, 4, 3000, 3000}};
  check_says(report(profile),
             {"Scale(x)[(2)fp32] 1+4 3.00 us 30.0% - scale", "Scale(x)[(1)fp32] 1 1.00 us 10.0%",
              "(outside any op) 6.00 us 60.0% - scale", "a CUDA graph replayed"});
}

TEST_CASE("many ops are cut short, and the report says by how many") {
  Profile profile;
  for (int i = 0; i < 1050; ++i) profile.ops.push_back({"Op" + std::to_string(i), 1, 0, {}, {}});
  CHECK(has(report(profile), "... (1,000 more ops"));
}

TEST_CASE("the median and p99 are marked as estimates, unless all calls were alike") {
  Profile profile = equal_kernels(1);
  CHECK_FALSE(has(report(profile), "~"));
  profile.kernels[0].splits.clear();
  sample::launch(profile.kernels[0], {}, {10, 20, 60});
  check_says(report(profile), {"10 ns ~20 ns ~60 ns 60 ns", "~ marks an estimate"});
}

TEST_CASE("copies and memsets are not part of the total GPU time") {
  Profile profile = sample::softmax();
  profile.transfers.push_back({kernel("", OpType::copy, 2'000'000), "memcpy HtoD", 4'000'000});
  check_says(report(profile),
             {"Total GPU time: 0.075 ms", "COPIES AND MEMSETS", "memcpy HtoD 4.00 MB 1 2.00 ms"});
}

TEST_CASE("lost launches and the profile's warnings come before any table") {
  Profile profile = sample::softmax();
  profile.ledger = {100, 90, 2, 3, 5, 7};
  profile.warnings = {"The table was full."};
  check_says(report(profile),
             {"WARNING: 5 of 100 launches unaccounted", "WARNING: 3 of 100 launches dropped",
              "WARNING: 2 of 100 launches untimed", "7 of 100 launches unverified",
              "WARNING: The table was full.", "KERNEL RANKING"});
}

TEST_CASE("a profile without times says so, and still shows ops, masks and loops") {
  Profile profile = sample::softmax();
  profile.source = "counters";
  profile.kernels.clear();
  profile.ledger.reset();
  profile.ops = {{sample::softmax_op, 3, 0, {}, {}}};
  const std::string text = report(profile);
  check_says(text, {"Total GPU time: unknown, as kernels were not traced", "OPS BY SHAPE",
                    "out=(65536,576)fp32] 3 ", "Total elements: 67,108,864", "LOOPS"});
  for (const char* part : {"RANKING", "PLAN", " ms", "unaccounted"}) CHECK(!has(text, part));
}

TEST_CASE("loads and stores have totals of their own") {
  Profile profile;
  for (const std::uint64_t false_count : {28U, 28U, 0U}) {
    profile.sites.push_back(sample::site(1, SiteKind::load, 128, false_count));
  }
  profile.sites.push_back(sample::site(2, SiteKind::store, 128, 28));
  check_says(report(profile), {"Loads 384 56 14.6%", "Stores 128 28 21.9%"});
}

TEST_CASE("five sites are shown by false elements, then all by inefficiency") {
  Profile profile;
  // Each line has more false elements than the last, in a smaller share.
  for (std::uint32_t line = 1; line <= 300; ++line) {
    profile.sites.push_back(sample::site(line, SiteKind::mask, 2ULL * line * line, line));
  }
  const std::string text = report(profile);
  check_says(text, {"1. kernels.cu:300", "5. kernels.cu:296", "All sites", "kernels.cu:1 mask",
                    "kernels.cu:2 mask", "kernels.cu:300 mask"});
  CHECK_FALSE(has(text, "6. kernels.cu"));
}

TEST_CASE("a statement is shown whole, line for line") {
  Profile profile = sample::softmax();
  profile.sites[0].code = "v = AK_LOAD(p,  // \"(\"\r\n\tc < cols);";
  CHECK(has(report(profile), "Code:\n     v = AK_LOAD(p,  // \"(\"\n         c < cols);\n"));
  profile.sites[0].code.clear();
  check_says(report(profile), {"Code: AK_LOAD(row + c, c < cols, -INFINITY)"});
}

TEST_CASE("files with the same name, and macros on the same line, get distinct labels") {
  Profile profile;
  profile.sites.assign(3, sample::site(4, SiteKind::mask, 8, 0));
  profile.sites[0].file = profile.sites[1].file = "/src/a/ops.cu";
  profile.sites[1].ordinal = 1;
  profile.sites[2].file = "/src/b/ops.cu";
  check_says(report(profile), {" a/ops.cu:4 mask", " a/ops.cu:4 #2 mask", " b/ops.cu:4 mask"});
}

TEST_CASE("shared, merged and inexact counts are flagged") {
  Profile profile = sample::softmax();
  SiteSplit& split = profile.sites[0].splits[0];
  split.op.clear();
  split.shared_by = {"First()", ""};
  split.merged = true;
  profile.sites[0].exact = profile.loops[0].exact = false;
  check_says(report(profile),
             {"not exact", "in First() or (outside any op)", "pass AK_KERNEL a value", "merged",
              "softmax.cu:12 [!ms]", "LOOPS", "softmax.cu:11 [!]"});
  check_says(report(profile), {"Line:", "not exact", "KERNEL RANKING"});
}

TEST_CASE("loops of 10, 5, 8 and a static 6 are four rows, each with its advice") {
  Profile profile;
  for (const std::uint32_t trips : {10U, 5U, 8U, 6U}) {
    profile.loops.push_back(sample::loop({{trips, 100}}));
    profile.loops.back().line = trips;
  }
  profile.loops.back().kind = LoopKind::static_;
  check_says(report(profile),
             {"kernels.cu:10 dynamic 100 1,000",
              "Always 10 trips: make it a constant, if it is not one already, and unroll.",
              "kernels.cu:8 dynamic 100 800", "kernels.cu:6 static 100 600", "nothing to do",
              "kernels.cu:5 dynamic 100 500"});
}

TEST_CASE("a factor is advised only in place of a hint that does not fit") {
  Profile profile;
  profile.loops = {sample::loop({{16, 1}, {24, 1}}),
                   sample::hinted(sample::loop({{4, 1}, {12, 1}}), 16),
                   sample::hinted(sample::loop({{1, 1}, {2, 1}}), 4)};
  check_says(report(profile),
             {"Counts vary: leave the unrolling to the compiler.", "The hint of 16 does not fit",
              "unroll by 4, which divides every count", "no unroll factor fits"});
}

TEST_CASE("a strided loop's idle share is listed with the masks, as an upper bound") {
  Profile profile = sample::softmax();
  profile.loops = {sample::loop({{2, 384}, {1, 640}})};
  check_says(report(profile), {"MASKS", "an upper bound", "kernels.cu:7 1,408 640 up to 31%",
                               "not what you will gain", "LOOPS"});
}

TEST_CASE("with no findings, the plan gives ncu commands, shares and the Amdahl bound") {
  Profile profile = equal_kernels(20);
  profile.kernels.push_back(kernel("big", OpType::matmul, 75'000));
  profile.kernels.push_back(kernel("middling", OpType::copy, 5'000));
  check_says(report(profile),
             {"OPTIMIZATION PLAN", "found nothing", "100% was not inspected", "big: 75.0%", "^big$",
              "middling: 5.0%", "^middling$", "Supported kernels: 75.0%", "Top 5 kernels: 83.0%",
              "Amdahl bound: 4.00x", "1.60x", "assumes"});
}

TEST_CASE("a kernel's name cannot break out of the ncu command") {
  const auto command = [](const char* name) {
    return detail::ncu_command(kernel(name, OpType::other, 1), {});
  };
  CHECK(has(command("at::native::reduce(float*)"), " 'regex:^reduce$' "));
  CHECK(has(command("void reduce<4ul, true, at::Sum<float>>(float*)"),
            "demangled -k 'regex:\\breduce<.*4.*Sum.*float' "));
  const std::string odd = command("a'b$`c\\\n");
  CHECK(odd.substr(odd.find('^')).find_first_of("'`\\\n") == odd.size() - odd.find('^') - 9);
}

TEST_CASE("masked-off lanes do not change the speed-up that the plan states") {
  Profile profile = sample::transformer();
  const std::string with_masks = report(profile);
  profile.sites.clear();
  profile.loops.clear();
  const std::string without = report(profile);
  CHECK(with_masks.substr(with_masks.find("Amdahl")) == without.substr(without.find("Amdahl")));
}

TEST_CASE("no line ends in a space, and only one that holds a name runs past 100 columns") {
  std::istringstream lines(report(sample::transformer()));
  for (std::string line; std::getline(lines, line);) {
    CAPTURE(line);
    CHECK((line.empty() || line.back() != ' '));
    CHECK((line.size() <= 100 || has(line, "Attention(") || has(line, "ncu --") ||
           has(line, " | ") || has(line, "-+-")));
  }
}

TEST_CASE("control characters and invalid UTF-8 are escaped, and other text is kept") {
  Profile profile = sample::softmax();
  profile.run.model = "a\x1b[2J\n\xff{}%s \xc3\xa9";
  CHECK(has(report(profile), "a\\x1b[2J\\x0a\\xff{}%s \xc3\xa9\n"));
}

TEST_CASE("a FILE and a stream get the same text as a string") {
  const Profile profile = sample::softmax();
  std::ostringstream stream;
  print_report(profile, {stream});
  std::string text;
  print_report(profile, {&text});
  CHECK(stream.str() == text);
  check_says(text,
             {"OPTIMIZATION PLAN", "OPS", "KERNEL RANKING", "MASKED LINES", "LOOPS", "--full"});

  const Scratch folder;
  std::FILE* file = std::fopen((folder / "log").c_str(), "w");
  REQUIRE(file != nullptr);
  print_report(profile, {file});
  CHECK(sample::contents(folder / "log") == text);
  static_cast<void>(std::fclose(file));
}

TEST_CASE("a report that cannot be written gives a warning") {
  std::ostringstream stream;
  stream.setstate(std::ios::badbit);
  CHECK(has(sample::stderr_of([&] { print_report({}, {stream}); }), "not written in full"));
}

}  // namespace
