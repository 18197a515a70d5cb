#include "inject/lines/variant.hpp"

#include "inject/lines/launch.hpp"

#include <autokernel/detail/process/recorder_api.hpp>
#include <ptx/probes.hpp>

#include <fmt/format.h>

#include <utility>
#include <vector>

namespace lines {
namespace {

using ptx::Unsupported;

template <class Function, class... Arguments>
void must(const Function& function, Arguments... arguments) {
  ak::DriverCalls call(driver());
  if (!call(function, arguments...)) throw Unsupported(call.failure());
}

}  // namespace

void Variant::enter() const { must(driver().set_context, context_); }

void Variant::identify(const Modules& modules) {
  constexpr std::size_t max_variables = 1000;
  enter();
  Handle module = nullptr;
  if (driver().function_module(&module, original_) != 0) {
    must(driver().kernel_function, &original_, original_);
    must(driver().function_module, &module, original_);
  }
  const Modules::Found found = modules.with_function(context_, name_, module);
  const auto is_like_first = [&](const auto& cubin) { return cubin->bytes == found[0]->bytes; };
  if (found.empty() || !std::all_of(found.begin(), found.end(), is_like_first))
    throw Unsupported("several modules have a kernel of its name. Give each a name of its own");
  cubin_ = found[0];
  if (cubin_->bytes.empty()) throw Unsupported(no_line_information);
  must(driver().function_attribute, &max_threads_, max_threads_attribute, original_);
  for (const std::string& variable : cubin_->summary.variables) {
    DeviceAddress address = 0;
    std::size_t bytes = 0;
    if (driver().find_variable(&address, &bytes, module, variable.c_str()) == 0)
      addresses_[variable] = address;
    if (addresses_.size() == max_variables) break;
  }
}

void Variant::build() {
  const auto parsed = cubin_->parsed();
  const auto code_of = [&](std::uint32_t line) { return parsed.first.code_of(line); };
  const auto address_of = [&](const std::string& name) {
    const auto found = addresses_.find(name);
    return found != addresses_.end() ? std::optional(found->second) : std::nullopt;
  };
  twin_ = ptx::twin_of(parsed.second,
                       {name_, static_cast<std::uint32_t>(max_threads_), code_of, address_of});
  const std::string text = std::exchange(twin_.text, {});
  enter();
  Handle link = nullptr;
  must(driver().begin_link, 0U, nullptr, nullptr, &link);
  ak::DriverCalls call(driver());
  void* image = nullptr;
  std::size_t bytes = 0;
  call(driver().add_to_link, link, ptx_input, text.c_str(), text.size() + 1, "twin", 0U, nullptr,
       nullptr);
  if (call(driver().finish_link, link, &image, &bytes))
    image_.assign(static_cast<const char*>(image), bytes);
  driver().destroy_link(link);
  if (!call.ok()) throw Unsupported("its twin could not be compiled: " + call.failure());
}

/// A twin has more registers, so fewer of its blocks fit on the GPU.
void Variant::check_launch(const LaunchShape& shape) const {
  const auto resident_blocks = [&](Handle function) {
    int blocks = 0;
    int device = 0;
    int sms = 0;
    must(driver().resident_blocks, &blocks, function, static_cast<int>(threads_of(shape)),
         std::size_t{shape.shared_bytes});
    must(driver().context_device, &device);
    must(driver().device_attribute, &sms, sms_attribute, device);
    return static_cast<std::uint64_t>(blocks) * static_cast<std::uint64_t>(sms);
  };
  const std::uint64_t of_twin = resident_blocks(function_);
  if (of_twin == 0) throw Unsupported("a block of its twin does not fit on an SM");
  if (twin_.may_wait && of_twin < blocks_of(shape) &&
      blocks_of(shape) <= resident_blocks(original_))
    throw Unsupported("its blocks may wait for each other, and its twin's would not all fit");
}

Handle Variant::prepare(const LaunchShape& shape) {
  enter();
  if (function_ == nullptr) {
    Handle module = nullptr;
    std::size_t bytes = 0;
    must(driver().load_module, &module, std::exchange(image_, {}).c_str());
    must(driver().find_variable, &table_, &bytes, module, ptx::table_name);
    must(driver().create_stream, &stream_, ak::cu::non_blocking_stream);
    ak::load_shared(ak::process_state().recorder)->ignore_stream(context_, stream_);
    must(driver().find_function, &function_, module, name_.c_str());
  }
  must(driver().set_attribute, function_, max_dynamic_shared_attribute,
       static_cast<int>(shape.shared_bytes));
  check_launch(shape);
  must(driver().fill, table_, static_cast<unsigned char>(0), 8 * ptx::table_rows * twin_.row_words,
       stream_);
  must(driver().synchronize_stream, stream_);
  return function_;
}

ptx::LaunchCounts Variant::read(const LaunchShape& shape) {
  enter();
  std::vector<std::uint64_t> words(ptx::table_rows * twin_.row_words);
  must(driver().synchronize_context);
  must(driver().read, static_cast<void*>(words.data()), table_, 8 * words.size(), stream_);
  must(driver().synchronize_stream, stream_);
  auto counts =
      ptx::counts_of(twin_, cubin_->parsed().first, words, blocks_of(shape) * threads_of(shape));
  if (!counts) throw Unsupported("its twin did not count every thread of the launch");
  return std::move(*counts);
}

}  // namespace lines
