// Ranges in the real profiler of a PyTorch that needs no GPU. This program does not include
// torch.hpp: it loads two extensions that do, each in two files. check_listener builds them.
#define DOCTEST_CONFIG_IMPLEMENT
#include <autokernel/ops/range.hpp>

#include <ATen/ThreadLocalState.h>
#include <ATen/ops/empty.h>
#include <dlfcn.h>
#include <torch/csrc/autograd/profiler_kineto.h>

#undef CHECK  // PyTorch has one too
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

namespace kineto = torch::autograd::profiler;
using autokernel::OpRange;
using Names = std::vector<std::string>;
using Trace = std::unique_ptr<kineto::ProfilerResult>;

thread_local int allocations = 0;
thread_local int failing_allocation = 0;

void start_profiler(bool all_threads = false) {
  kineto::ProfilerConfig config(kineto::ProfilerState::KINETO);
  config.experimental_config.profile_all_threads = all_threads;
  kineto::prepareProfiler(config, {kineto::ActivityType::CPU});
  kineto::enableProfiler(config, {kineto::ActivityType::CPU});
}

Trace stop_profiler() { return kineto::disableProfiler(); }

Names ranges_in(const Trace& trace) {
  Names names;
  for (const kineto::KinetoEvent& event : trace->events()) {
    if (static_cast<at::RecordScope>(event.scope()) == at::RecordScope::USER_SCOPE) {
      names.push_back(event.name());
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

const kineto::KinetoEvent& find(const Trace& trace, const std::string& name) {
  for (const kineto::KinetoEvent& event : trace->events()) {
    if (event.name() == name) return event;
  }
  throw std::runtime_error("the trace lacks " + name);
}

bool encloses(const Trace& trace, const std::string& outer, const std::string& inner) {
  return find(trace, outer).startNs() <= find(trace, inner).startNs() &&
         find(trace, inner).endNs() <= find(trace, outer).endNs();
}

void run(const char* name) { const OpRange range(name); }

struct Concat {
  static constexpr auto signature = "(parts, out)";
};

struct Watched {
  mutable int reads = 0;
};

/// Opens a range as it is destroyed, which is after PyTorch's thread-local state.
struct Late {
  ~Late();
};

}  // namespace

template <>
struct autokernel::tensor_traits<Watched> {
  static TensorMeta meta(const Watched& watched) {
    ++watched.reads;
    return {};
  }
};

Late::~Late() {
  const Watched watched;
  const OpRange range("late", watched);
  if (watched.reads != 0) std::abort();
}

void* operator new(std::size_t size) {
  void* memory = ++allocations == failing_allocation ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

TEST_CASE("a range over tensors appears once, with its shapes, around PyTorch's ops") {
  const std::vector<at::Tensor> parts{at::empty({2, 3}), at::empty({2, 5}, at::kBFloat16)};
  const at::Tensor out = at::empty({2, 8}, at::kLong);
  start_profiler();
  {
    const autokernel::ScopedOpRange<Concat> range(at::TensorList(parts), at::Tensor(),
                                                  autokernel::arg("out", out));
    at::empty({1});
  }
  const Trace trace = stop_profiler();
  const std::string name = "Concat(parts, out)[[(2,3)fp32,(2,5)bf16],out=(2,8)i64]";
  CHECK(ranges_in(trace) == Names{name});
  CHECK(encloses(trace, name, "aten::empty"));
}

TEST_CASE("before and after the profiler a range formats and allocates nothing") {
  const Watched watched;
  const auto allocations_of_range = [&] {
    const int before = allocations;
    const OpRange range("a name that is too long for a string to hold in place", watched);
    return allocations - before;
  };
  CHECK(allocations_of_range() == 0);
  CHECK(watched.reads == 0);
  start_profiler();
  CHECK(allocations_of_range() > 0);
  CHECK(ranges_in(stop_profiler()).size() == 1);
  CHECK(allocations_of_range() == 0);
  CHECK(watched.reads == 1);
}

TEST_CASE("ranges nest, and an exception closes them") {
  start_profiler();
  {
    const OpRange outer("outer");
    try {
      const OpRange thrown("thrown");
      run("inner");
      throw std::runtime_error("stop");
    } catch (const std::runtime_error&) {
      run("caught");
    }
  }
  const Trace trace = stop_profiler();
  CHECK(encloses(trace, "thrown[]", "inner[]"));
  CHECK(encloses(trace, "outer[]", "caught[]"));
  CHECK(find(trace, "thrown[]").endNs() <= find(trace, "caught[]").startNs());
}

TEST_CASE("a range that was open when the profiler started is left out") {
  {
    const OpRange early("early");
    start_profiler();
    run("inside");
  }
  run("after");
  CHECK(ranges_in(stop_profiler()) == Names{"after[]", "inside[]"});
}

TEST_CASE("a range may outlive the profiler") {
  start_profiler();
  const OpRange open("open");
  const Trace trace = stop_profiler();
  run("after");
  CHECK(ranges_in(trace) == Names{"open[]"});
}

TEST_CASE("a range that outlives one profiler does not appear in the next") {
  static std::vector<bool> saw_profiler;
  const auto observer = at::addThreadLocalCallback(
      at::RecordFunctionCallback(nullptr, [](const at::RecordFunction&, at::ObserverContext*) {
        saw_profiler.push_back(torch::profiler::impl::profilerEnabled());
      }));
  start_profiler();
  {
    const OpRange across("across");
    CHECK(ranges_in(stop_profiler()) == Names{"across[]"});
    start_profiler();
    run("inside");
  }
  run("after");
  CHECK(ranges_in(stop_profiler()) == Names{"after[]", "inside[]"});
  CHECK(saw_profiler == std::vector<bool>{true, false, true});
  at::removeCallback(observer);
}

TEST_CASE("a thread is recorded if it has the profiler's state, as autograd's threads do") {
  start_profiler();
  const at::ThreadLocalState state;
  std::thread([&] {
    run("plain thread");
    const at::ThreadLocalStateGuard guard(state);
    run("helper");
  }).join();
  CHECK(ranges_in(stop_profiler()) == Names{"helper[]"});
}

TEST_CASE("every thread's ranges are recorded under profile_all_threads") {
  start_profiler(/*all_threads=*/true);
  std::thread(run, "plain thread").join();
  CHECK(ranges_in(stop_profiler()) == Names{"plain thread[]"});
}

TEST_CASE("a thread that is exiting no longer calls PyTorch") {
  start_profiler(/*all_threads=*/true);
  std::thread([] {
    [[maybe_unused]] static thread_local const Late late;
    run("in time");
  }).join();
  CHECK(ranges_in(stop_profiler()) == Names{"in time[]"});
}

TEST_CASE("a range whose allocation fails is left out, and the one around it stays open") {
  start_profiler();
  {
    const OpRange outer("outer");
    failing_allocation = allocations + 1;
    run("lost");
    run("kept");
  }
  const Trace trace = stop_profiler();
  CHECK(ranges_in(trace) == Names{"kept[]", "outer[]"});
  CHECK(encloses(trace, "outer[]", "kept[]"));
}

TEST_CASE("no name breaks the exported JSON") {
  start_profiler();
  run("a\"b\\c\td");
  stop_profiler()->save("trace.json");
  std::ifstream file("trace.json");
  const std::string json(std::istreambuf_iterator<char>(file), {});
  CHECK(json.find("\"a'b/c d[]\"") != std::string::npos);
}

int main(int argc, char** argv) {
  for (const char* path : {"./first.so", "./second.so"}) {
    void* extension = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (extension == nullptr) throw std::runtime_error(dlerror());
    dlclose(extension);  // the copy that registered the listener must stay loaded
  }
  const int status = doctest::Context(argc, argv).run();

  // The process ends with the profiler running, one range open and another yet to come.
  start_profiler();
  static const OpRange open("open");
  [[maybe_unused]] static const Late late;
  return status;
}
