#include <inject/pytorch/python_hooks.hpp>

#include <common/pytorch/op_fields.hpp>
#include <inject/control_block.hpp>
#include <inject/pytorch/op_hooks.hpp>
#include <inject/pytorch/python_calls.hpp>
#include <inject/pytorch/python_objects.hpp>
#include <inject/pytorch/shared_state.hpp>
#include <inject/pytorch/thread_ranges.hpp>

#include <autokernel/detail/analysis/vendors.hpp>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

namespace pytorch {
namespace {

/// The functions that Python reports the calls of. `_hooks.py` has the same numbers.
enum Hooked : std::uint8_t { module_call, backward_call, triton_launch, hooked_count };

/// The GIL guards it.
struct PythonState {
  PythonCalls calls;
  PyObject* codes[hooked_count] = {};  ///< of the functions that sys.monitoring reports
  PyObject* self = python().build("s", "self");
  PyObject* arguments = python().build("s", "args");
  PyObject* keywords = python().build("s", "kwargs");
};

PythonState& state() {
  static auto* const only = new PythonState;
  return *only;
}

std::atomic<bool> has_functions{false};
std::atomic<bool> has_started{false};

struct Warnings {
  std::mutex mutex;
  std::vector<std::string> texts;
};

Warnings& warnings() {
  static auto* const all = new Warnings;
  return *all;
}

void add_warning(std::string_view text) {
  const std::lock_guard<std::mutex> lock(warnings().mutex);
  warnings().texts.emplace_back(text);
}

/// What a function of ours returns: None, or null if an error is set.
PyObject* result() { return python().error() == nullptr ? kept(python().none) : nullptr; }

// `get(name)` returns a new reference to `self`, `args` or `kwargs` of the hooked call.

template <class Get>
void add_name(Range& range, const Callee& callee, const Get& get) {
  const Owned arguments = get(state().arguments);
  const Owned keywords = arguments ? get(state().keywords) : nullptr;
  if (!keywords) return python().clear_error();
  state().calls.add_name(range.key, callee, arguments.get(), keywords.get());
  range.site = callee.site;
}

template <class Get>
const Callee* find_callee(const Get& get) {
  const Owned object = get(state().self);
  if (!object) python().clear_error();
  return object ? state().calls.find(object.get()) : nullptr;
}

template <class Get>
void begin_module(ThreadRanges& ranges, const void* frame, const Get& get) {
  SharedState& shared = SharedState::instance();
  const bool is_forward = ranges.phase() != Phase::backward && ranges.phase() != Phase::data;
  const bool is_top = is_forward && ranges.compiles == 0 && !ranges.is_in_model();
  if (is_top) {
    if (const Callee* callee = find_callee(get))
      shared.steps.call_model(
          {callee->id, callee->site != nullptr ? callee->site->module_type : "", callee->size},
          shared.captures > 0);
    ranges.is_after_forward = true;
  }
  const Callee* callee =
      shared.is_active && python().error() == nullptr ? find_callee(get) : nullptr;
  if (python().error() != nullptr) return;
  Range& range =
      ranges.begin(Range::Kind::module, frame, is_forward ? Phase::forward : Phase::none);
  if (callee != nullptr) add_name(range, *callee, get);
}

void begin_backward(ThreadRanges& ranges, const void* frame) {
  SharedState& shared = SharedState::instance();
  if (ranges.compiles != 0) return;
  shared.steps.call_backward();
  ranges.is_after_forward = false;
  ranges.begin(Range::Kind::backward_call, frame, Phase::backward).name = "backward";
  if (!shared.is_active || !shared.has_ops) return;
  shared.backward_calls.add(
      {frame, shared.torch.this_thread(), ranges.open_handle(), ranges.current_line().site});
}

template <class Get>
PyObject* begin_call(long long hooked, const Get& get) {
  if (SharedState::instance().is_forked) return result();
  ThreadRanges& ranges = ThreadRanges::of_this_thread();
  const void* frame = python().frame();
  if (hooked == module_call) begin_module(ranges, frame, get);
  if (hooked == backward_call) begin_backward(ranges, frame);
  if (hooked == triton_launch && SharedState::instance().is_active) {
    if (const Callee* kernel = find_callee(get)) {
      Range& range = ranges.begin(Range::Kind::triton_kernel, frame);
      range.name = kernel->title;
      add_name(range, *kernel, get);
    }
  }
  ranges.begun();
  return result();
}

// The functions that Python calls. tools/python/autokernel/_native.py describes their arguments.

PyObject* enter(PyObject* /*module*/, PyObject* const* arguments, ssize_t /*count*/) {
  return begin_call(python().to_integer(arguments[0]), [&](const PyObject* name) {
    return Owned(kept(arguments[name == state().self ? 1 : name == state().arguments ? 2 : 3]));
  });
}

PyObject* leave(PyObject* /*module*/, PyObject* const* /*arguments*/, ssize_t /*count*/) {
  ThreadRanges* ranges = ThreadRanges::if_any();
  if (ranges != nullptr && !SharedState::instance().is_forked) ranges->end(python().frame());
  return result();
}

long long hooked_with(PyObject* code) {
  return std::find(state().codes, state().codes + hooked_count, code) - state().codes;
}

PyObject* on_python_start(PyObject* /*module*/, PyObject* const* arguments, ssize_t /*count*/) {
  return begin_call(hooked_with(arguments[0]), [](PyObject* name) {
    return Owned(python().frame_variable(python().frame(), name));
  });
}

PyObject* on_python_end(PyObject* module, PyObject* const* arguments, ssize_t count) {
  return hooked_with(arguments[0]) != hooked_count ? leave(module, arguments, count) : result();
}

PyObject* monitor(PyObject* /*module*/, PyObject* const* arguments, ssize_t /*count*/) {
  state().codes[python().to_integer(arguments[0])] = kept(arguments[1]);
  return result();
}

PyObject* bind_ops(PyObject* /*module*/, PyObject* const* arguments, ssize_t /*count*/) {
  SharedState& shared = SharedState::instance();
  const auto tensor = static_cast<Address>(python().to_integer(arguments[2]));
  std::string failure = shared.torch.bind(std::string(utf8_of(arguments[0])).c_str(), tensor, [&] {
    python().release(python().call(arguments[3], nullptr));
  });
  if (python().error() != nullptr) return nullptr;
  shared.has_ops = failure.empty();
  const auto offset = CheckedMemory().find(address_of(arguments[1]), 48, tensor);
  if (shared.has_ops && offset) state().calls.bind_tensors(type_of(arguments[1]), *offset);
  return python().build("(si)", failure.c_str(), offset ? 1 : 0);
}

std::vector<std::string> folders_in(PyObject* list) {
  std::vector<std::string> folders(static_cast<std::size_t>(python().list_size(list)));
  for (std::size_t i = 0; i < folders.size(); ++i)
    folders[i] = utf8_of(python().list_item(list, static_cast<ssize_t>(i)));
  return folders;
}

PyObject* bind_lines(PyObject* /*module*/, PyObject* const* arguments, ssize_t /*count*/) {
  const PythonFrames::KnownFrame known{address_of(arguments[0]), address_of(arguments[1]),
                                       static_cast<int>(python().to_integer(arguments[2])),
                                       address_of(arguments[3]),
                                       static_cast<std::size_t>(python().to_integer(arguments[4]))};
  const bool is_bound = SharedState::instance().frames.bind(known, folders_in(arguments[5]),
                                                            folders_in(arguments[6]));
  return python().build("i", is_bound ? 1 : 0);
}

PyObject* unbind_lines(PyObject* /*module*/, PyObject* const* /*arguments*/, ssize_t /*count*/) {
  SharedState::instance().frames.unbind();
  return result();
}

PyObject* start(PyObject* /*module*/, PyObject* const* arguments, ssize_t /*count*/) {
  state().calls.bind(arguments[0], arguments[1]);
  start_hooks();
  has_started = true;
  return result();
}

PyObject* begin_compile(PyObject* /*module*/, PyObject* const* /*arguments*/, ssize_t /*count*/) {
  SharedState& shared = SharedState::instance();
  if (shared.is_forked) return result();
  ThreadRanges& ranges = ThreadRanges::of_this_thread();
  if (ranges.compiles++ == 0) shared.steps.begin_compile(ranges.is_in_model(), shared.captures > 0);
  return result();
}

PyObject* end_compile(PyObject* /*module*/, PyObject* const* /*arguments*/, ssize_t /*count*/) {
  SharedState& shared = SharedState::instance();
  if (shared.is_forked) return result();
  ThreadRanges& ranges = ThreadRanges::of_this_thread();
  if (ranges.compiles == 1) shared.steps.end_compile();
  if (ranges.compiles != 0) --ranges.compiles;
  return result();
}

PyObject* warn(PyObject* /*module*/, PyObject* const* arguments, ssize_t /*count*/) {
  add_warning(utf8_of(arguments[0]));
  return result();
}

int run_startup_file(void* /*unused*/) {
  constexpr int file_input = 257;
  constexpr const char* code =
      "import os, sys\n"
      "__file__ = os.path.dirname(os.environ['AUTOKERNEL_LIBRARY']) + "
      "'/_startup/sitecustomize.py'\n"
      "with open(__file__, 'rb') as file:\n"
      "    exec(compile(file.read(), __file__, 'exec'))\n";
  if (has_functions) return 0;
  const Owned globals(python().build("{ss}", "__name__", "_autokernel_late"));
  if (globals)
    python().release(python().run(code, file_input, globals.get(), globals.get(), nullptr));
  if (python().error() == nullptr) return 0;
  if (python().error_is(*python().exception_type) == 0) return -1;  // such as KeyboardInterrupt
  python().clear_error();
  return 0;
}

}  // namespace

bool add_python_functions(PyObject* module) {
  static PyMethod methods[] = {{"enter", enter},
                               {"leave", leave},
                               {"on_start", on_python_start},
                               {"on_end", on_python_end},
                               {"monitor", monitor},
                               {"bind_ops", bind_ops},
                               {"bind_lines", bind_lines},
                               {"unbind_lines", unbind_lines},
                               {"start", start},
                               {"begin_compile", begin_compile},
                               {"end_compile", end_compile},
                               {"warn", warn},
                               {nullptr, nullptr}};
  return !has_functions.exchange(true) && python().add_functions(module, methods) == 0;
}

void hook_python_late() {
  if (has_functions || std::getenv(inject::no_python_variable) != nullptr) return;
  // Not through `python()`, which must not be created before Python is loaded.
  int (*is_initialized)() = PySymbol{"Py_IsInitialized"};
  if (is_initialized != nullptr && is_initialized() != 0)
    python().add_pending_call(run_startup_file, nullptr);
}

void finish_profile(autokernel::Profile& profile) {
  if (has_started) {
    fill_op_fields(profile);
    // It also says that the hooks ran, though a program of bare ops has no phases.
    if (!profile.run.host && autokernel::detail::is_pytorch(profile)) profile.run.host.emplace();
  }
  const std::lock_guard<std::mutex> lock(warnings().mutex);
  profile.warnings.insert(profile.warnings.end(), warnings().texts.begin(), warnings().texts.end());
}

}  // namespace pytorch
