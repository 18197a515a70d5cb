// What gets a twin and what is refused, and that ptxas accepts each twin.
#include "compiled.hpp"

#include <ptx/elfutils.hpp>
#include <support/seeded.hpp>

#include <doctest/doctest.h>
#include <elfutils/libdw.h>

#include <type_traits>

namespace {

// A pointer to a function converts to no other.
#define SAME_TYPE(name) static_assert(sizeof(static_cast<decltype(ptx::Elfutils::name)>(name)) != 0)
SAME_TYPE(elf_version);
SAME_TYPE(elf_memory);
SAME_TYPE(elf_end);
SAME_TYPE(elf_getshdrstrndx);
SAME_TYPE(elf_nextscn);
SAME_TYPE(elf64_getshdr);
SAME_TYPE(elf_strptr);
SAME_TYPE(dwarf_end);
SAME_TYPE(dwarf_next_lines);
SAME_TYPE(dwarf_onesrcline);
SAME_TYPE(dwarf_lineaddr);
SAME_TYPE(dwarf_lineno);
SAME_TYPE(dwarf_lineendsequence);
SAME_TYPE(dwarf_linesrc);
SAME_TYPE(dwarf_linecontext);
static_assert(std::is_same_v<decltype(&dwarf_begin_elf), Dwarf* (*)(Elf*, Dwarf_Cmd, Elf_Scn*)>);
static_assert(sizeof(Dwarf_Cmd) == sizeof(int) && DWARF_C_READ == 0);

/// Returns the number of kernels.
int assemble_twins(const Compiled& compiled) {
  const Scratch folder;
  int count = 0;
  for (const ptx::Function& function : compiled.module.functions) {
    if (!function.is_entry || function.name == "indirect") continue;
    const std::string name(function.name);
    CAPTURE(name);
    const ptx::Twin twin = ptx::twin_of(compiled.module, compiled.request(name));
    const std::string cubin =
        cubin_of(folder.write("twin.ptx", twin.text), "-arch=sm_90 -Xptxas -O1");
    const std::vector<std::string> functions = ptx::summary_of(cubin).functions;
    CHECK(std::count(functions.begin(), functions.end(), name) == 1);
    ++count;
  }
  return count;
}

TEST_CASE("ptxas assembles the twins of the tests, the benchmarks and the demo") {
  CHECK(assemble_twins(kernels()) == 17);
  CHECK(assemble_twins(Compiled("corpus.cu")) >= 18);
}

TEST_CASE("sums and fused products are told apart in the machine code of each generation") {
  for (const std::string architecture : {"sm_75", "sm_80", "sm_90"}) {
    CAPTURE(architecture);
    const Compiled compiled("kernels.cu", architecture);
    std::string found;
    for (const ptx::Function& function : compiled.module.functions) {
      if (function.name != "roundings") continue;
      for (const ptx::Statement& statement : function.body) {
        const ptx::MachineCode code = compiled.debug.code_of(statement.line);
        if (code.has_sum) found += fmt::format("sum: {}, ", statement.opcode);
        if (code.has_fused) found += fmt::format("fused: {}, ", statement.opcode);
      }
    }
    CHECK(found == "sum: add.rn.f32, fused: fma.rn.f32, sum: add.rn.f64, fused: fma.rn.f64, ");
  }
}

TEST_CASE("a quick division that ptxas fused with a sum is fused in the twin") {
  const std::string twin = ptx::twin_of(kernels().module, kernels().request("divided")).text;
  const std::size_t body = twin.find(".entry divided");
  CHECK(twin.find("rcp.approx", body) < twin.find("fma.rn.f32", body));
  CHECK(twin.find("fma.rn.f32", body) != std::string::npos);
}

TEST_CASE("only a cubin with line information has its PTX") {
  CHECK(ptx::summary_of(cubin_of(kernels().path, "-arch=sm_90 -lineinfo")).has_ptx);
  CHECK_FALSE(ptx::summary_of(cubin_of(kernels().path, "-arch=sm_90")).has_ptx);
  CHECK_THROWS_AS(ptx::summary_of("not a cubin"), ptx::Unsupported);
}

TEST_CASE("PTX that was assembled with line information, but has none, is refused as such") {
  const Scratch folder;
  std::ofstream(folder / "bare.ptx")
      << ".version 7.8\n.target sm_90\n.address_size 64\n.visible .entry bare() { ret; }\n";
  CHECK_THROWS_WITH(ptx::DebugInfo(cubin_of(folder / "bare.ptx", "-arch=sm_90 -lineinfo")),
                    "the PTX that it was built from has no source lines");
}

TEST_CASE("a kernel that cannot be rewritten safely is refused with the reason") {
  ptx::Module module = kernels().module;
  ptx::TwinRequest request = kernels().request("indirect");
  CHECK_THROWS_WITH(ptx::twin_of(module, request), "it calls a function through a pointer");
  request.kernel = "absent";
  CHECK_THROWS_WITH(ptx::twin_of(module, request), "its module's PTX does not have it");
  request.kernel = "padded";
  CHECK_THROWS_WITH(ptx::twin_of(ptx::parse(ptx::twin_of(module, request).text), request),
                    "it has been rewritten already");
  request.kernel = "weighted";
  request.address_of = [](const std::string&) { return std::nullopt; };
  CHECK_THROWS_WITH(ptx::twin_of(module, request),
                    "the address of its variable weights is unknown");
  for (const char* target : {"sm_70", "sm_100a"}) {
    module.target = target;
    CHECK_THROWS_WITH(ptx::twin_of(module, request),
                      "it was not built for a GPU from Turing to Hopper");
  }
}

TEST_CASE("damaged PTX gets a twin or is refused") {
  int twins = 0;
  int refusals = 0;
  const std::vector<ptx::Function>& functions = kernels().module.functions;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    const ptx::Function& kernel = functions[random.below(functions.size())];
    std::string text =
        fmt::format(".version 8.0\n.target sm_90\n.address_size 64\n{} {{\n", kernel.head);
    for (const ptx::Statement& statement : kernel.body) text.append(statement.text) += '\n';
    text += "}\n";
    for (std::uint64_t edits = 1 + random.below(4); edits > 0; --edits) {
      const std::string copied = text.substr(random.below(text.size()), random.below(60));
      const std::string added = random.pick({"",
                                             "",
                                             "{",
                                             "}",
                                             ";",
                                             ",",
                                             "[",
                                             "]",
                                             ":",
                                             "@",
                                             "@!",
                                             "\"",
                                             "/*",
                                             "//",
                                             "::",
                                             "-",
                                             "bra;",
                                             "ret;",
                                             "L: bra L;",
                                             "ld.b32 a, [];",
                                             "mul.f32 ,,;",
                                             ".reg;"});
      text.replace(random.below(text.size()), random.below(12),
                   random.below(3) == 0 ? copied : added);
    }
    try {
      ptx::twin_of(ptx::parse(text), kernels().request(kernel.name));
      ++twins;
    } catch (const ptx::Unsupported&) {
      ++refusals;
    }
  }
  CHECK(twins > 100);
  CHECK(refusals > 100);
}

}  // namespace
