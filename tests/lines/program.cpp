// A program on the fake GPU, which runs twins of tests/ptx/kernels.cu in the interpreter. Its
// arguments are its steps, each VERB[:TEXT]. It prints the status of each launch that fails.
#include "fake/runtime.hpp"
#include "inject/lines/cuda.hpp"
#include "ptx/interpreter.hpp"

#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/source/files.hpp>
#include <ptx/probes.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <string>

namespace {

namespace cupti = fake::cupti;
using Text = const std::string&;

constexpr unsigned block_threads = 128;
constexpr std::uint64_t original_ns = 20'000;
constexpr std::uint64_t twin_ns = 900'000;

struct State {
  std::uint32_t module = 0;  ///< the latest; also the handle of its functions
  unsigned blocks = 3;
  const char* function = "cuLaunchKernel";
  int status = 0;  ///< of the original's launches
  int twin_status = 0;
  std::uint64_t row_length = 70;
  bool ignores_swap = false;
  bool is_capturing = false;
  bool keeps_order = true;  ///< if not, the fake delivers the last record first
} state;

/// Announces a driver call around `body`, which returns its status.
template <class Body>
int traced(std::uint32_t id, const char* function, const char* symbol, void* parameters,
           const Body& body) {
  cupti::CallData call{0,       function, parameters,
                       nullptr, symbol,   fake::current_context(),
                       0,       nullptr,  static_cast<std::uint32_t>(fake::new_number())};
  fake::announce_call(id, call);
  int status = body(call.correlation);
  call.returning = 1;
  call.status = &status;
  fake::announce_call(id, call);
  return status;
}

void announce_cubin(Text path) {
  const std::string cubin = lines::ak::read_prefix(path, SIZE_MAX);
  const lines::ModuleData data{++state.module, cubin.size(), cubin.data()};
  fake::announce_module(cupti::module_loaded, &data);
}

void load_module(Text path) {
  void* module = nullptr;
  void* parameters[] = {static_cast<void*>(&module), nullptr};
  traced(19, "cuModuleLoadData", nullptr, static_cast<void*>(parameters), [&](std::uint32_t) {
    announce_cubin(path);
    module = fake::handle_of(state.module);
    return 0;
  });
}

void interpret(fake::Twin& twin, Text kernel) {
  constexpr interpreter::Bits table = 0x4000'0000;
  const ptx::Module module = ptx::parse(twin.text);
  const interpreter::Symbols symbols{{kernel + "_param_0", 0x1000'0000},
                                     {kernel + "_param_1", 0x2000'0000},
                                     {kernel + "_param_2", state.row_length},
                                     {ptx::table_name, table}};
  interpreter::Memory memory;
  for (unsigned block = 0; block < state.blocks; ++block) {
    for (unsigned first = 0; first < block_threads; first += 32)
      interpreter::Warp(module.functions.at(0), symbols, memory, block, first).run();
  }
  for (std::size_t at = 0; at < twin.table.size(); ++at)
    twin.table[at] += memory.read(table + (8 * at), 8);
}

int run_kernel(Text kernel, const void* function, std::uint32_t correlation) {
  fake::Twin* twin = state.ignores_swap ? nullptr : fake::twin_with_handle(function);
  if (twin != nullptr && state.twin_status != 0) return state.twin_status;
  if (twin == nullptr && state.status != 0) return state.status;
  if (state.is_capturing) {
    if (twin != nullptr) std::puts("a twin was captured");
    fake::announce_resource(cupti::node_created, fake::current_context(), fake::new_number());
    return 0;
  }
  cupti::KernelRecord record{};
  record.kind = cupti::kernel_kind;
  record.registers = twin != nullptr ? 64 : 16;
  record.start = lines::ak::steady_ns();
  record.end = record.start + (twin != nullptr ? twin_ns : original_ns);
  record.context = fake::id_of_context(fake::current_context());
  record.grid[0] = state.blocks;
  record.block[0] = block_threads;
  record.grid[1] = record.grid[2] = record.block[1] = record.block[2] = 1;
  record.correlation = correlation;
  record.name = kernel.c_str();
  if (twin != nullptr) interpret(*twin, kernel);
  usleep(100);
  fake::add_record(record);
  return 0;
}

void launch(Text kernel) {
  void* function = fake::handle_of(state.module);
  lines::LaunchParameters parameters{
      function, {{state.blocks, 1, 1}, {block_threads, 1, 1}, 0, nullptr}, nullptr, nullptr};
  const int status =
      traced(307, state.function, kernel.c_str(), &parameters,
             [&](std::uint32_t id) { return run_kernel(kernel, parameters.function, id); });
  if (state.keeps_order) cupti::Api().flush(0);
  if (status != 0 || parameters.function != function) std::printf("status %d\n", status);
}

void capture(Text kernel) {
  fake::capture([&] {
    state.is_capturing = true;
    launch(kernel);
    state.is_capturing = false;
  });
}

int number_in(Text text) { return std::stoi(text); }

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  void* library = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY);
  reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  std::deque<fake::Failing> failures;
  if (const char* function = std::getenv("FAIL_AT_START")) failures.emplace_back(function, 35);
  fake::use_device();
  const std::map<std::string, std::function<void(Text)>> verbs = {
      {"module", load_module},
      {"library", announce_cubin},  // its CUmodule stays unknown
      {"launch", launch},
      {"capture", capture},
      {"blocks", [](Text text) { state.blocks = static_cast<unsigned>(number_in(text)); }},
      {"call", [](Text text) { state.function = (new std::string(text))->c_str(); }},
      {"fail", [&](Text function) { failures.emplace_back(function, 2); }},
      {"fail_originals", [](Text text) { state.status = number_in(text); }},
      {"row", [](Text text) { state.row_length = std::stoul(text); }},
      {"start", [](Text) { fake::switch_profiler(true); }},
      {"samples", [](Text text) { fake::add_samples("padded", std::stoul(text), true); }},
      {"last_samples", [](Text text) { fake::add_samples("padded", std::stoul(text), false); }},
      {"reverse_records", [](Text) { state.keeps_order = false; }},
      {"fail_twins", [](Text text) { state.twin_status = number_in(text); }},
      {"ignore_swap", [](Text) { state.ignores_swap = true; }},
      {"slow_compiler", [](Text) { fake::before_next_call("cuLinkComplete", [] { sleep(1); }); }},
      {"persistent", [](Text text) { fake::set_persistent_kernel(text == "on"); }},
  };
  for (int at = 1; at < argc; ++at) {
    std::string_view step = argv[at];
    const std::string verb(lines::ak::names::take_until(step, ':'));
    verbs.at(verb)(std::string(step));
  }
  std::printf("%d launches repeated, %d captures broken, %d hangs\n",
              static_cast<int>(fake::calls_of("cuLaunchKernel")),
              static_cast<int>(fake::broken_captures()), static_cast<int>(fake::hangs()));
}
