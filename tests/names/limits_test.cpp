// Huge and malformed kernel names: shortening them takes bounded time and stack.
#include <autokernel/detail/names/labels.hpp>
#include <autokernel/names/shortener.hpp>

#include "support/seeded.hpp"

#include <doctest/doctest.h>
#include <pthread.h>

#include <clocale>
#include <cstddef>
#include <ctime>
#include <cwchar>
#include <string>

namespace {

constexpr std::size_t huge = std::size_t{512} * 1024;

std::string repeat(const std::string& piece, std::size_t bytes = huge) {
  std::string text;
  while (text.size() < bytes) text += piece;
  return text;
}

struct Job {
  std::string name;
  std::string legend;
  std::string detailed;
};

void* shorten(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  const autokernel::KernelNameShortener shortener;
  job.legend = shortener(job.name);
  job.detailed = shortener.detailed(job.name);
  static_cast<void>(shortener.classify(job.name));
  autokernel::detail::demangle(job.name);
  return nullptr;
}

/// The legend label, made on a stack that recursion over a huge name would overflow. The time limit
/// is CPU time, ample for an unoptimised linear pass and far short of a quadratic one.
std::string legend_on_small_stack(const std::string& name) {
  Job job{name, {}, {}};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{256} * 1024) == 0);
  const std::clock_t start = std::clock();
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, shorten, &job) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  INFO(name.substr(0, 40));
  CHECK(std::clock() - start < 5 * CLOCKS_PER_SEC);
  CHECK(job.detailed.size() <= 40);
  return job.legend;
}

/// Judged by the C library's decoder.
bool is_printable_utf8(const std::string& text) {
  std::mbstate_t state{};
  for (std::size_t at = 0; at < text.size();) {
    wchar_t character = 0;
    const std::size_t length = std::mbrtowc(&character, &text[at], text.size() - at, &state);
    if (length > 4 || character < 0x20 || (character >= 0x7F && character < 0xA0)) return false;
    at += length;
  }
  return true;
}

}  // namespace

TEST_CASE("a 512 KiB name is shortened quickly, on a small stack") {
  const std::string nested = repeat("Box<", huge / 2) + "int" + repeat(" >", huge / 4);
  CHECK(legend_on_small_stack("void my::step<" + nested + ">(" + nested + ")") == "step");
  CHECK(legend_on_small_stack("void my::step<" + repeat("(int)1, ") + "2>(int)") == "step");
  CHECK(legend_on_small_stack("void " + repeat("a::") + "step(int)") == "step");
  CHECK(legend_on_small_stack(repeat("x")) == std::string(40, 'x'));
  CHECK(legend_on_small_stack("triton_poi_fused_" + repeat("add_")) == "torch.compile fused");
  for (const char* piece : {"<", "(", ">", "[", " ", "a<b> ", "_"}) {
    CHECK(legend_on_small_stack(repeat(piece)).size() <= 40);
  }
}

TEST_CASE("a mangled name of any depth is shortened quickly, on a small stack") {
  for (const std::size_t bytes : {std::size_t{400}, std::size_t{800}, huge}) {
    const std::string nested = repeat("1BI", bytes) + 'i' + repeat("E", (bytes + 2) / 3);
    CHECK(legend_on_small_stack("_ZN2my4stepI" + nested + "EEvv") == "step");
    CHECK(legend_on_small_stack("_ZN2my4stepE" + repeat("P", bytes) + 'i') == "step");
    CHECK(legend_on_small_stack("_ZN2my4stepI" + repeat("Li1E", bytes) + "EEvv") == "step");
  }
}

TEST_CASE("a short mangled name that would demangle to a huge one is not expanded") {
  // Each Pair holds the one before it twice, so the last has 2^34 leaves.
  std::string name = "_Z4step4PairIiiE";
  for (const char index : std::string("0123456789ABCDEFGHIJKLMNOPQRSTUVWX")) {
    const std::string previous = {'S', index, '_'};
    name += "S_I" + previous + previous + 'E';
  }
  CHECK(legend_on_small_stack(name) == "step");
}

TEST_CASE("any bytes give labels of printable UTF-8 within 40 bytes") {
  const std::string previous_locale = std::setlocale(LC_CTYPE, nullptr);
  REQUIRE(std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr);
  const autokernel::KernelNameShortener shortener;
  sample::Seeded dice(3);
  for (int round = 0; round < 1500; ++round) {
    std::string name = dice.pick({"", "void ", "_Z", "_ZN", "triton_poi_fused_", "nccl", "wrapped_",
                                  "sm90_xmma_gemm_8x8_", "cub::", "elementwise_kernel<"});
    for (std::size_t count = dice.below(40); count > 0; --count) {
      if (dice.below(8) == 0) name += static_cast<char>(dice.below(256));
      name +=
          dice.pick({"<",        ">",       "(", ")",  "::",       ", ",          "_",     "3",
                     "I",        "E",       "L", "S_", "true",     "float",       "(int)", "lambda",
                     "unsigned", "complex", "-", "[",  "\xC2\xB5", "\xE2\x80\xA6"});
    }
    CAPTURE(name);
    for (const std::string& label : {shortener(name), shortener.detailed(name)}) {
      REQUIRE(label.size() <= 40);
      REQUIRE(is_printable_utf8(label));
    }
  }
  std::setlocale(LC_CTYPE, previous_locale.c_str());
}
