#include "inject/lines/interceptor.hpp"

#include "inject/client.hpp"
#include "inject/lines/line_counter.hpp"
#include "inject/lines/stall_sampler.hpp"

#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <memory>

namespace lines {
namespace {

// All are set once, and never destroyed.
Modules* modules = nullptr;
LineCounter* counter = nullptr;
StallSampler* sampler = nullptr;

void on_call(std::uint32_t id, const cupti::CallData& call) {
  using cupti::Call;
  const Call kind = cupti::call_of(id);
  const bool is_entry = call.returning == 0;
  const auto* handles = static_cast<const Handle*>(call.parameters);
  if (kind == Call::launch_kernel) {
    const Launch launch(call);
    is_entry ? counter->before_launch(launch) : counter->after_launch(launch);
  } else if (kind == Call::load_module || kind == Call::find_function) {
    if (is_entry) return Modules::begin_call();
    if (*call.status != 0) return;
    modules->end_call(call.context,
                      kind == Call::load_module ? *static_cast<Handle*>(handles[0]) : handles[1]);
  } else if (kind == Call::begin_capture && is_entry) {
    counter->begin_capture();
  } else if (!is_entry &&
             (kind == Call::end_capture || (kind == Call::begin_capture && *call.status != 0))) {
    counter->end_capture();
  } else if (kind == Call::destroy_context && is_entry) {
    counter->finish_builds(/*is_last=*/false);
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
    if (counter != nullptr) counter->forget_functions(data.context, cubin.get());
  } else if (id == cupti::context_created && sampler != nullptr) {
    sampler->start(data.context);
  } else if (id == cupti::context_destroying) {
    if (sampler != nullptr) sampler->stop(data.context);
    if (counter != nullptr) counter->forget_functions(data.context, nullptr);
    modules->destroying(data.context);
  }
}

void on_callback(std::uint32_t domain, std::uint32_t id, const void* data) {
  if (ak::is_helper_thread() || inject::is_forked()) return;
  if (domain == cupti::resource_domain)
    on_resource(id, *static_cast<const cupti::ResourceData*>(data));
  if (domain == cupti::driver_domain && counter != nullptr)
    on_call(id, *static_cast<const cupti::CallData*>(data));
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

void finish() {
  if (counter != nullptr) counter->finish_builds(/*is_last=*/true);
  if (sampler != nullptr) sampler->stop_all();
}

void add_to(autokernel::Profile& profile) {
  if (counter != nullptr) counter->add_to(profile);
  if (sampler != nullptr) sampler->add_to(profile);
}

}  // namespace lines
