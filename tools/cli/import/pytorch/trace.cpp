// The first half of Trace: from JSON events to TraceRecords.
#include <cli/import/pytorch/trace.hpp>

#include <cli/import/bad_input.hpp>
#include <cli/import/text.hpp>
#include <common/pytorch/phases.hpp>

#include <fmt/format.h>

namespace command::import {
namespace {

enum class Category : std::uint8_t { other, range, call, kernel, memcpy, memset };

/// The capitalised ones are from before PyTorch 1.13.
Category category_of(std::string_view cat) {
  if (cat == "cpu_op" || cat == "user_annotation" || cat == "Operator") return Category::range;
  if (cat == "cuda_runtime" || cat == "cuda_driver" || cat == "Runtime") return Category::call;
  if (cat == "kernel" || cat == "Kernel") return Category::kernel;
  if (cat == "autokernel") throw BadInput(is_own_report);
  if (cat == "gpu_memcpy" || cat == "Memcpy") return Category::memcpy;
  return cat == "gpu_memset" || cat == "Memset" ? Category::memset : Category::other;
}

// This and `nanoseconds` inline all that they call, or else they would get the unoptimised copy of
// `parse_digits` that main.cpp has.
[[gnu::flatten]] std::uint64_t number_or_zero(std::string_view text) {
  return parse_digits(text).value_or(0);
}
std::uint32_t small_number(std::string_view text) { return at_most_32_bits(number_or_zero(text)); }

[[gnu::flatten]] Int128 nanoseconds(std::string_view microseconds, const char* key) {
  // The usual form, 123.456, needs no 128-bit loop.
  if (const std::size_t size = microseconds.size(); size > 4 && microseconds[size - 4] == '.') {
    const std::optional<std::uint64_t> whole = parse_digits(microseconds.substr(0, size - 4));
    const std::optional<std::uint64_t> rest = parse_digits(microseconds.substr(size - 3));
    if (whole && rest) return (Int128{*whole} * 1000) + *rest;
  }
  if (const std::optional<Decimal> time = parse_decimal(microseconds, 3)) return time->value;
  throw BadInput(fmt::format(R"(an event's "{}" should be a time in microseconds, not {})", key,
                             excerpt(microseconds)));
}

/// Starts and durations stay below this, so that their sums fit.
constexpr Int128 time_limit_ns = Int128{1} << 63U;

/// An unfinished record has a negative duration, or since 2022 one of 0: see `find_unfinished`.
std::optional<std::uint64_t> duration_of(const TraceEvent& event) {
  if (event[Field::dur].empty()) return std::nullopt;
  const Int128 duration_ns = nanoseconds(event[Field::dur], "dur");
  if (duration_ns < 0) return std::nullopt;
  if (duration_ns >= time_limit_ns)
    throw BadInput("an event's \"dur\" is too long to be true: " + excerpt(event[Field::dur]));
  return static_cast<std::uint64_t>(duration_ns);
}

std::uint32_t product_of(std::string_view sizes) {
  std::uint32_t product = sizes.empty() ? 0 : 1;
  while (!sizes.empty())
    product = at_most_32_bits(std::uint64_t{product} * small_number(take_until(sizes, ',')));
  return product;
}

/// Kineto's property names, in lower case. It gives no clock rates.
constexpr std::pair<std::string_view, std::uint32_t autokernel::Gpu::*> gpu_properties[] = {
    {"computemajor", &autokernel::Gpu::compute_major},
    {"computeminor", &autokernel::Gpu::compute_minor},
    {"numsms", &autokernel::Gpu::sms},
    {"maxthreadspermultiprocessor", &autokernel::Gpu::sm_threads},
    {"regspermultiprocessor", &autokernel::Gpu::sm_registers},
    {"sharedmempermultiprocessor", &autokernel::Gpu::sm_shared_bytes}};

}  // namespace

/// The clock's epoch is arbitrary, so times are shifted. The first start that is read maps to half
/// of `time_limit_ns`, so that earlier ones stay positive. Returns 0 if unknown.
std::uint64_t Trace::start_of(const TraceEvent& event) {
  if (event[Field::ts].empty()) return 0;
  const Int128 time_ns = nanoseconds(event[Field::ts], "ts");
  if (!origin_ns_) origin_ns_ = time_ns - (time_limit_ns / 2);
  const Int128 start_ns = time_ns - *origin_ns_;
  return start_ns > 0 && start_ns < time_limit_ns ? static_cast<std::uint64_t>(start_ns) : 0;
}

std::optional<Interval> Trace::interval_of(const TraceEvent& event) {
  const std::uint64_t start_ns = start_of(event);
  if (start_ns == 0) return std::nullopt;
  return Interval{start_ns, start_ns + duration_of(event).value_or(0)};
}

std::uint32_t Trace::Tracks::number(const TraceEvent& event) {
  if (!last_ || event[Field::tid] != last_tid_ || event[Field::pid] != last_pid_) {
    last_pid_ = event[Field::pid];
    last_tid_ = event[Field::tid];
    last_ = numbers_.number(last_pid_ + '\n' + last_tid_);
  }
  return *last_;
}

std::uint32_t Trace::label_of(const TraceEvent& event) {
  const std::string_view pid = event[Field::pid];
  return labels_.number(std::string(pid.substr(0, pid.rfind(' ') + 1)));
}

std::uint32_t Trace::thread_of(const TraceEvent& event) {
  const std::uint32_t thread = threads_.number(event);
  if (thread == records_.threads.size())
    records_.threads.push_back({pids_.number(std::string(event[Field::pid])), label_of(event)});
  return thread;
}

void Trace::add(const TraceEvent& event) {
  has_events_ |= !event[Field::ph].empty();
  if (event[Field::ph] != "X") return;
  const Category category = category_of(event[Field::cat]);
  has_python_stacks_ |= category == Category::other && event[Field::cat] == "python_function";
  if (category == Category::range) add_range(event);
  if (category == Category::call) add_call(event);
  if (category == Category::kernel) add_kernel(event);
  if (category == Category::memcpy || category == Category::memset)
    add_transfer(event, category == Category::memset);
}

void Trace::add_range(const TraceEvent& event) {
  const std::optional<Interval> interval = interval_of(event);
  if (!interval) return;
  const std::uint32_t thread = thread_of(event);
  if (starts_with(event[Field::name], "ProfilerStep#")) {
    records_.steps.push_back(
        {*interval, step_names_.number(std::string(event[Field::name])), thread});
    return;
  }
  if (pytorch::phase_of_range(event[Field::name]) == pytorch::Phase::data)
    records_.data_loading.push_back({*interval, thread});
  std::vector<TraceRecords::Range>& ranges = records_.threads[thread].ranges;
  ranges.push_back({*interval, number_or_zero(event[Field::external_id]), ops_.add(event, tally_),
                    static_cast<std::uint32_t>(ranges.size()) & 0x3FFF'FFFFU, false, false});
}

void Trace::add_call(const TraceEvent& event) {
  const std::uint64_t correlation = number_or_zero(event[Field::correlation]);
  const std::optional<Interval> call = interval_of(event);
  if (correlation == 0 || !call) return;
  if (contains(event[Field::name], "GraphLaunch")) graph_launches_.insert(correlation);
  const std::uint64_t duration_ns = call->end_ns - call->start_ns;
  const std::uint64_t middle_ns = call->start_ns + (duration_ns / 2);
  const std::uint32_t thread = thread_of(event);
  records_.calls.push_back({correlation, call->start_ns, middle_ns, thread,
                            static_cast<std::uint32_t>(records_.calls.size())});
  using autokernel::detail::ApiKind;
  if (const ApiKind kind = autokernel::detail::api_kind_of(event[Field::name]);
      kind != ApiKind::none)
    records_.api_calls.push_back({middle_ns, duration_ns, thread, kind});
}

std::uint32_t Trace::number_of(const autokernel::LaunchSetup& setup) {
  if (setup.blocks == 0 || setup.block_threads == 0) return 0;
  const std::array<std::uint64_t, 4> key = {setup.blocks, setup.block_threads, setup.registers,
                                            setup.shared_bytes};
  if (const auto known = setup_numbers_.find(key); known != setup_numbers_.end())
    return known->second;
  if (setups_.size() > Tally::max_rows) return 0;
  setups_.push_back(setup);
  return setup_numbers_[key] = static_cast<std::uint32_t>(setups_.size() - 1);
}

Launch& Trace::add_launch(const TraceEvent& event) {
  std::optional<std::uint64_t> duration_ns = duration_of(event);
  // CUPTI gives a start and an end of 0 where it could not time the work.
  const bool is_blank =
      duration_ns == 0U && !event[Field::ts].empty() && nanoseconds(event[Field::ts], "ts") <= 0;
  if (is_blank) duration_ns.reset();

  Launch& launch = records_.launches.emplace_back();
  launch.correlation = number_or_zero(event[Field::correlation]);
  launch.external_id = number_or_zero(event[Field::external_id]);
  launch.start_ns = is_blank ? 0 : start_of(event);
  launch.duration_ns = duration_ns.value_or(0);
  launch.has_duration = duration_ns.has_value();
  launch.row.device =
      small_number(event[event[Field::device].empty() ? Field::pid : Field::device]);
  launch.calls_before = static_cast<std::uint32_t>(records_.calls.size());
  launch.stream = streams_.number(event);
  if (launch.stream == records_.stream_labels.size())
    records_.stream_labels.push_back(label_of(event));
  return launch;
}

void Trace::add_kernel(const TraceEvent& event) {
  const std::uint32_t kernel = tally_.kernel(event[Field::name]);
  Launch& launch = add_launch(event);
  launch.row.kernel = kernel;
  autokernel::LaunchSetup setup;
  setup.blocks = product_of(event[Field::grid]);
  setup.block_threads = product_of(event[Field::block]);
  setup.registers = small_number(event[Field::registers]);
  setup.shared_bytes = small_number(event[Field::shared_bytes]);
  launch.setup = number_of(setup);

  if (kernel >= last_launches_.size()) last_launches_.resize(kernel + 1);
  LastLaunch& last = last_launches_[kernel];
  if (launch.start_ns < last.start_ns) return;
  last = {{setup.registers, setup.block_threads, setup.shared_bytes, 0, 0},
          launch.row.device,
          launch.start_ns};
}

void Trace::add_transfer(const TraceEvent& event, bool is_memset) {
  const std::string kind = is_memset ? "memset" : transfer_kind(event[Field::name]);
  Launch& launch = add_launch(event);
  launch.is_kernel = false;
  launch.row.kernel = transfer_kinds_.number(kind);
  launch.is_pageable = contains(event[Field::name], "Pageable");
  launch.setup = static_cast<std::uint32_t>(records_.transfer_bytes.size());
  tally_.add_bytes(kind, records_.transfer_bytes.emplace_back(number_or_zero(event[Field::bytes])));
}

void Trace::read_member(JsonValue member) {
  if (member.key() == "distributedInfo") {
    if (const auto rank = parse_digits<std::uint32_t>(member["rank"].text())) rank_ = rank;
  }
  if (member.key() != "deviceProperties" && member.key() != "computeProperties") return;
  for (const JsonValue properties : member) {
    autokernel::Gpu gpu;
    gpu.device = small_number(properties["id"].text());
    for (const JsonValue property : properties) {
      const std::string key = lower(property.key());
      for (const auto& [name, field] : gpu_properties) {
        if (key == name) gpu.*field = small_number(property.text());
      }
    }
    // AMD GPUs report these properties too, but CUDA's occupancy rules do not apply to them.
    const std::string_view name = properties["name"].text();
    add_device(name, gpu, properties["warpSize"].text() != "64" && !contains(name, "AMD"));
  }
}

void Trace::add_device(std::string_view name, autokernel::Gpu gpu, bool is_nvidia) {
  // The CUDA C++ Programming Guide gives this value for compute capability 8.0 and later.
  gpu.reserved_shared_bytes = gpu.compute_major >= 8 ? 1024 : 0;
  devices_[gpu.device] = {std::string(name), gpu, is_nvidia};
}

}  // namespace command::import
