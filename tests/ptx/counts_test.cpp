// Runs kernels and their twins in the interpreter, and compares the counts with arithmetic.
#include "compiled.hpp"
#include "interpreter.hpp"

#include <deep/reference.hpp>
#include <ptx/counts.hpp>
#include <ptx/probes.hpp>
#include <ptx/statements.hpp>
#include <support/seeded.hpp>

#include <doctest/doctest.h>

#include <numeric>

namespace {

using interpreter::Bits;

constexpr Bits in_address = 0x1000'0000;
constexpr Bits out_address = 0x2000'0000;
constexpr Bits table_address = 0x4000'0000;

struct Launch {
  std::string kernel;
  std::vector<int> in;
  int n = 0;
  Bits threads = 32;
  Bits blocks = 1;
};

/// `weights` has 1, 2, 3 and so on. A twin does not know its name, only its address.
interpreter::Memory memory_after(const ptx::Module& module, const Launch& launch) {
  interpreter::Memory memory;
  for (Bits at = 0; at < launch.in.size(); ++at)
    memory.write(in_address + (4 * at), 4, static_cast<Bits>(launch.in[at]));
  for (Bits at = 0; at < 32; ++at) memory.write(variable_address + (4 * at), 4, at + 1);
  interpreter::Symbols symbols{{launch.kernel + "_param_0", in_address},
                               {launch.kernel + "_param_1", out_address},
                               {launch.kernel + "_param_2", static_cast<std::uint32_t>(launch.n)}};
  for (const ptx::Variable& variable : module.variables)
    symbols.emplace(variable.name,
                    variable.name == ptx::table_name ? table_address : variable_address);
  for (const ptx::Function& function : module.functions) {
    if (function.name != launch.kernel) continue;
    for (const ptx::Statement& statement : function.body) {
      for (const std::string_view word :
           ptx::words_of(statement.opcode == ".shared" ? statement.text : "")) {
        if (word[0] == '_') symbols.emplace(word, 1024);
      }
    }
    for (Bits block = 0; block < launch.blocks; ++block) {
      for (Bits first = 0; first < launch.threads; first += 32)
        interpreter::Warp(function, symbols, memory, block, first).run();
    }
  }
  return memory;
}

std::vector<Bits> words_at(const interpreter::Memory& memory, Bits address, unsigned bytes,
                           Bits count) {
  std::vector<Bits> words(count);
  for (Bits at = 0; at < count; ++at) words[at] = memory.read(address + (bytes * at), bytes);
  return words;
}

/// One launch of a twin.
struct Counted {
  explicit Counted(const Launch& launch, bool equals_interpreted = true,
                   const Compiled& compiled = kernels())
      : twin(ptx::twin_of(compiled.module, compiled.request(launch.kernel))) {
    const Bits threads = launch.blocks * launch.threads;
    const interpreter::Memory memory = memory_after(ptx::parse(twin.text), launch);
    out = words_at(memory, out_address, 4, threads);
    if (equals_interpreted)
      CHECK(out == words_at(memory_after(compiled.module, launch), out_address, 4, threads));
    table = words_at(memory, table_address, 8, ptx::table_rows * twin.row_words);
    counts = ptx::counts_of(twin, compiled.debug, table, threads).value();
  }

  template <class Entry>
  static const Entry& find(const std::vector<Entry>& entries, const char* text, const char* what) {
    const std::uint32_t line = kernels().line_with(text);
    const auto found = std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) {
      return entry.file == kernels().path && entry.line == line && entry.macro == what;
    });
    REQUIRE_MESSAGE(found != entries.end(), std::string(text));
    return *found;
  }

  [[nodiscard]] const autokernel::Site& site(const char* text, const char* what) const {
    return find(counts.sites, text, what);
  }
  [[nodiscard]] const autokernel::CountedLine& line(const char* text) const {
    return find(counts.lines, text, "");
  }

  ptx::Twin twin;
  std::vector<Bits> out;
  std::vector<Bits> table;
  ptx::LaunchCounts counts;
};

std::vector<int> counting(std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_CASE("an early return masks the padding of each row") {
  const Counted run({"padded", counting(3 * 70), 70, 128, 3});
  CHECK(run.out[209] == 210);
  const autokernel::Site& branch = run.site(">= n) return", "bra");
  CHECK(branch.total == 3 * 128);
  CHECK(branch.false_count == 3 * (128 - 70));
  CHECK(format_requests(branch.requests) == format_requests({{3 * 2, 3, 3}}));
  CHECK(run.site("in[at] + 1", "ld.global.b32").bytes == 3 * 70 * 4);
  CHECK(run.site("in[at] + 1", "st.global.b32").total == 3 * 70);
  const autokernel::CountedLine& line = run.line("in[at] + 1");
  CHECK(line.lane_instructions * 3 == line.instructions * 70);
}

TEST_CASE("of the two sides of an `if`, the one with less to do is masked") {
  const auto masked = [](int n, const char* what) {
    return Counted({"cleared", counting(1024), n, 128, 3})
        .site("if (lane < n) {", what)
        .false_count;
  };
  CHECK(masked(120, "bra") == 3 * 8);
  CHECK(masked(8, "bra, minor") == 3 * 120);  // most elements are then those of the other side
}

TEST_CASE("a branch with no machine code is at the line of its condition") {
  const Counted run({"edged", counting(256), 128, 128});
  CHECK(run.site("if (i + 8 >= n)", "bra").false_count == 8);
}

TEST_CASE("a branch that picks one lane for a small task is minor") {
  const Counted run({"led", counting(256), 7, 128});
  CHECK(run.site("if (threadIdx.x == 0)", "bra, minor").false_count == 127);
}

TEST_CASE("a Triton store is masked by keyword or by position") {
  for (const char* code :
       {"tl.store(p, v)", "tl.store(p + f(a, b, c), t[0, 1])  # no mask", "tl.store(p, v, None)",
        "tl.store(p, v, mask=None)", "tl.store(p, v, cache_modifier='.cg')",
        "tl.store(mask_out, v,)", "tl.store(p,  # one, two (\n v)",
        "tl.atomic_add(p, v, sem='relaxed')", "tl.atomic_cas(p, 0, 1)"}) {
    CHECK_MESSAGE(ptx::is_unmasked_store(code), std::string(code));
  }
  for (const char* code :
       {"tl.store(p, v, mask=i < n)", "tl.store(p, v, i <= n)", "tl.store(p, v, i == 0)",
        "tl.store(p, v, valid)", "tl.store(p, v, (a) & (b))", "tl.store(p, v, (valid))",
        "tl.store(p, v, boundary_check=(0,))", "tl.atomic_add(p, v, valid)", "tl.store(p, v",
        "save(p, v)", ""}) {
    CHECK_MESSAGE(!ptx::is_unmasked_store(code), std::string(code));
  }
}

TEST_CASE("a kernel from NVRTC is counted at its lines" *
          doctest::skip(std::getenv("NVRTC_CUBIN") == nullptr)) {
  const Compiled compiled(kernels(), written_by("\"$NVRTC_CUBIN\" '" + kernels().path + "' >"));
  const Counted run({"padded", counting(3 * 70), 70, 128, 3}, true, compiled);
  CHECK(run.site(">= n) return", "bra").false_count == 3 * (128 - 70));
  CHECK(run.site("in[at] + 1", "ld.global.b32").bytes == 3 * 70 * 4);
}

TEST_CASE("a table is refused unless it has every thread of the launch") {
  const Counted run({"padded", counting(32), 32});
  CHECK_FALSE(ptx::counts_of(run.twin, kernels().debug, run.table, 64));
}

TEST_CASE("a guard on a vector masks each of its elements") {
  const Counted run({"guarded", counting(1024), 576, 256});
  const autokernel::Site& load = run.site("(in + (4 * threadIdx.x))", "ld.global.b128");
  CHECK(load.total == 1024);
  CHECK(load.false_count == 1024 - 576);
  CHECK(load.bytes == 576 * 4);
  CHECK(format_requests(load.requests) == format_requests({{4, 3, 1, 576 / 8, 576 / 8}}));
}

TEST_CASE("sectors and bank conflicts equal those of the reference, for any addresses") {
  for (std::uint64_t seed = 0; seed < 36; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    const unsigned bytes = 4U << (seed % 3);
    const std::uint64_t stride = random.below(34);
    const std::uint64_t sharing = 1U << random.below(3);
    const bool is_ragged = random.below(3) == 0;
    Launch launch{fmt::format("gather{}", bytes), counting(1024)};
    LanePlan plans[32];
    for (unsigned lane = 0; lane < 32; ++lane) {
      const auto index =
          static_cast<unsigned>(is_ragged ? random.below(256) : lane / sharing * stride % 256);
      plans[lane] = {lane == 0 || !is_ragged || random.below(4) != 0, true, false, index * bytes,
                     bytes};
      launch.in[lane] = plans[lane].is_active ? static_cast<int>(index) : -1;
    }
    const Counted run(launch);
    for (const bool is_shared : {false, true}) {
      for (LanePlan& plan : plans) plan.is_shared = is_shared;
      autokernel::Requests expected;
      add_reference_request(expected, plans, /*is_load=*/true);
      const autokernel::Site& site = run.site(
          is_shared ? "= tile[index]" : "= elements[index]",
          fmt::format(fmt::runtime(is_shared ? "ld.shared.b{}" : "ld.global.b{}, indirect"),
                      8 * bytes)
              .c_str());
      CHECK(format_requests(site.requests) == format_requests(expected));
    }
  }
}

TEST_CASE("words that are loaded 128 bits at a time have no conflicts") {
  const Counted run({"fours", counting(256)});
  const autokernel::Site& load = run.site("sum ^= tile", "ld.shared.b128");
  CHECK(load.total == 256);
  CHECK(format_requests(load.requests) == format_requests({{2, 0, 0, 0, 0, 2, 0}}));
}

TEST_CASE("a loop has the trips of the lanes that entered it") {
  const Counted run({"ragged", counting(32)});
  const autokernel::Loop& loop = Counted::find(run.counts.loops, "i < length", "bra");
  CHECK(loop.entries == 31);  // the compiler's test before the loop turns lane 0 away
  CHECK(loop.trips == 31 * 32 / 2);
  CHECK(loop.min_trips == 1);
  CHECK(loop.max_trips == 31);
  CHECK(loop.idle_trips == (31 * 31) - (31 * 32 / 2));
  std::vector<std::uint64_t> entries;
  entries.reserve(loop.histogram.size());
  for (const autokernel::Bucket& bucket : loop.histogram) entries.push_back(bucket.count);
  CHECK(entries == std::vector<std::uint64_t>{1, 1, 1, 4, 8, 16});
}

TEST_CASE("atomics have their collisions and their span, at the line that called the header") {
  Launch launch{"histogram", counting(64), 1, 64};
  for (int& bin : launch.in) bin = bin % 4 * 3;
  const Counted run(launch);
  CHECK(run.out[9] == 16);
  const autokernel::CountedLine& line = run.line("atomicAdd(");
  CHECK(line.atomics == 64);
  CHECK(line.atomic_collisions == 2 * (32 - 4));
  CHECK(line.atomic_span == 10);
}

TEST_CASE("a branch is scattered unless it parts a warp's lower lanes from its upper ones") {
  const auto scattered = [](int (*choice)(int)) {
    Launch launch{"chosen", counting(64), 0, 64};
    for (int& value : launch.in) value = choice(value);
    const Counted run(launch);
    CHECK(run.site("in[choice]", "ld.global.b32, indirect").total == 32);
    return run.line("if (choice != 0)").scattered_branches;
  };
  CHECK(scattered([](int lane) { return lane % 2; }) == 2);
  CHECK(scattered([](int lane) { return lane % 32 / 16; }) == 0);
}

TEST_CASE("a twin reads the original's constant memory") {
  CHECK(Counted({"weighted", counting(32), 5}).out[10] == (11 * 10) + 5);
}

TEST_CASE("a double literal shows as a product and two conversions") {
  const Counted run({"stray_double", counting(64), 0x3F80'0000, 64});
  CHECK(run.line("value * 0.1").fp64 == 2 * 3);
  CHECK(run.line("value * 0.1").fp64_conversions == 2 * 2);
}

TEST_CASE("a twin rounds once where ptxas fused the original") {
  // (1 + 2^-13)^2 is 1 + 2^-12 + 2^-26, whose last term a separate product would lose.
  const auto bits = [](float value) { return interpreter::same_bits<int>(value); };
  const Counted run({"fused", std::vector(32, bits(1 + 0x1p-13F)), bits(1 + 0x1p-12F)},
                    /*equals_interpreted=*/false);
  CHECK(run.out[0] == bits(0x1p-26F));
}

}  // namespace
