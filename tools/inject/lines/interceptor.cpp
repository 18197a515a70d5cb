#include "inject/lines/interceptor.hpp"

#include "inject/client.hpp"
#include "inject/lines/line_counter.hpp"
#include "inject/lines/stall_sampler.hpp"

#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <atomic>
#include <exception>
#include <memory>

namespace lines {
namespace {

// All are set once, and never destroyed.
Modules* modules = nullptr;
LineCounter* counter = nullptr;
StallSampler* sampler = nullptr;

/// From then on modules may come and go unseen, so nothing that is known of them can be trusted.
std::atomic<bool> is_finished{false};

void on_call(std::uint32_t id, const cupti::CallData& call) {
  using cupti::Call;
  const Call kind = cupti::call_of(id);
  const bool is_entry = call.returning == 0;
  const auto* handles = static_cast<const Handle*>(call.parameters);
  // A launch in progress still has to get its function back.
  if (is_finished && (is_entry || kind != Call::launch_kernel)) return;
  if (kind == Call::launch_kernel) {
    const Launch launch(call);
    is_entry ? counter->before_launch(launch) : counter->after_launch(launch);
  } else if (kind == Call::load_module || kind == Call::find_function) {
    if (is_entry) return Modules::begin_call();
    if (*call.status != 0) return;
    modules->end_call(call.context,
                      kind == Call::load_module ? *static_cast<Handle*>(handles[0]) : handles[1]);
  } else if (kind == Call::begin_capture && is_entry) {
    counter->begin_capture(handles[0]);
  } else if (!is_entry &&
             (kind == Call::end_capture || (kind == Call::begin_capture && *call.status != 0))) {
    counter->end_capture(handles[0]);
  } else if (kind == Call::destroy_context && is_entry) {
    counter->wait_for_builds();
  }
}

void on_resource(std::uint32_t id, const cupti::ResourceData& data) {
  const auto* module = reinterpret_cast<const ModuleData*>(data.graph);
  if (id == cupti::module_loaded && module != nullptr) {
    const std::shared_ptr<Cubin> cubin = modules->loaded(data.context, *module);
    if (sampler != nullptr) sampler->module_loaded(*module, cubin);
    if (sampler != nullptr) sampler->collect();
  } else if (id == cupti::module_unloading && module != nullptr) {
    if (sampler != nullptr) sampler->collect();
    const std::shared_ptr<Cubin> cubin = modules->unloading(data.context, module->id);
    if (counter != nullptr && cubin) counter->forget_functions(data.context, cubin.get());
  } else if (id == cupti::context_created && sampler != nullptr) {
    sampler->start(data.context);
  } else if (id == cupti::context_destroying) {
    if (sampler != nullptr) sampler->stop(data.context);
    if (counter != nullptr) {
      counter->forget_functions(data.context, nullptr);
      counter->cancel_builds(data.context);
      counter->wait_for_builds();
    }
    modules->destroying(data.context);
  }
}

void on_callback(std::uint32_t domain, std::uint32_t id, const void* data) {
  if (ak::is_helper_thread() || inject::is_forked()) return;
  try {
    if (domain == cupti::resource_domain && !is_finished)
      on_resource(id, *static_cast<const cupti::ResourceData*>(data));
    if (domain == cupti::driver_domain && counter != nullptr)
      on_call(id, *static_cast<const cupti::CallData*>(data));
  } catch (const std::exception&) {
    if (counter != nullptr) counter->stop("memory ran out");
  }
}

void on_kernel(ak::KernelEvent* event, std::uint32_t correlation) {
  if (counter != nullptr) counter->correct(*event, correlation);
}

}  // namespace

void intercept(bool counts_lines, bool samples_stalls) {
  static constexpr ak::Interceptor interceptor{sizeof interceptor, on_callback, on_kernel};
  if (!counts_lines && !samples_stalls) return;
  modules = new Modules;
  if (counts_lines) counter = new LineCounter(*modules);
  if (samples_stalls) sampler = new StallSampler;
  ak::store_shared(ak::process_state().interceptor, &interceptor);
}

void before_switch() {
  if (sampler != nullptr) sampler->collect();
}

void restart() {
  if (counter != nullptr) counter->restart();
  if (sampler != nullptr) sampler->restart();
}

void finish() {
  if (is_finished.exchange(true)) return;
  if (sampler != nullptr) sampler->stop_all();
  if (counter == nullptr) return;
  counter->stop("it first ran after the recording");
  counter->cancel_builds(nullptr);
  counter->wait_for_builds();
}

void add_to(autokernel::Profile& profile) {
  if (counter != nullptr) counter->add_to(profile);
  if (sampler != nullptr) sampler->add_to(profile);
}

}  // namespace lines
