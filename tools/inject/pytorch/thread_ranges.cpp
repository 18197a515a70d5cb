#include <inject/pytorch/thread_ranges.hpp>

#include <common/pytorch/op_key.hpp>
#include <inject/pytorch/sites.hpp>

#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace pytorch {
namespace {

using autokernel::detail::no_range;
using autokernel::detail::RangeHandle;
using RangeKind = Range::Kind;

/// Past this many ranges, new ones have `*` for what varies. That leaves most of a session's
/// `max_rows` for those.
constexpr std::size_t max_exact_ranges = 6000;

/// Each shape of a module repeats all that is inside it, so a module gets only this many, and no
/// new one past half of the limit above.
constexpr std::size_t max_exact_module_shapes = 16;

const autokernel::detail::RecorderApi& recorder() {
  return *autokernel::detail::load_shared(autokernel::detail::process_state().recorder);
}

void append(RangeKey& key, const std::uint64_t* first, const std::uint64_t* last) {
  key.end_at(std::copy(first, last, key.reserve(static_cast<std::size_t>(last - first))));
}

/// "MmBackward0 of aten::linear[(8,4)fp32,(2,4)fp32]". An op's key starts with its title.
void add_backward_name(RangeKey& key, const std::string& node,
                       const std::vector<std::uint64_t>& op) {
  const std::size_t size = op[0] >> 8U;
  key.add(KeyToken::title, node + " of ", {reinterpret_cast<const char*>(&op[1]), size});
  append(key, &op[1] + autokernel::detail::words_for(size), op.data() + op.size());
}

/// Returns `outer` if the recorder is full.
RangeHandle find_forward_modules(RangeHandle outer, const ForwardRange* module) {
  if (module == nullptr) return outer;
  outer = find_forward_modules(outer, module->outer.get());
  const RangeHandle found =
      recorder().find_range(outer, module->key.data(), module->key.size(), true);
  return found.node != nullptr ? found : outer;
}

}  // namespace

ThreadRanges& ThreadRanges::of_this_thread() {
  if (own != nullptr) return *own;
  // Owned by a pthread key, since ops may run after the thread's `thread_local`s are destroyed.
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* ranges) {
      own = nullptr;
      delete static_cast<ThreadRanges*>(ranges);
    });
    return made;
  }();
  pthread_setspecific(key, own = new ThreadRanges);
  return *own;
}

Range& ThreadRanges::begin(RangeKind kind, const void* id, Phase own_phase) {
  const Phase outer_phase = phase();
  const bool is_inside = is_in_model();
  if (size_ == ranges_.size()) ranges_.push_back(std::make_unique<Range>());
  Range& range = *ranges_[size_++];
  range.kind = kind;
  range.id = id;
  range.phase = own_phase != Phase::none ? own_phase : outer_phase;
  range.is_in_model = is_inside || kind == RangeKind::module || kind == RangeKind::region ||
                      own_phase == Phase::backward;
  range.is_key_final = range.has_kernel = range.has_same_work_inside = false;
  range.formula = nullptr;
  range.site = nullptr;
  range.forward_thread = 0;
  range.key.shrink_to(0);
  if (kind == RangeKind::module) range.module_frame = {shared_.frames.current_frame(), {}, nullptr};
  // The caller of `backward()` accounts for the time of autograd's threads.
  if (range.phase != outer_phase && kind != RangeKind::backward_node)
    switch_phase(outer_phase, range.phase);
  return range;
}

void ThreadRanges::switch_phase(Phase from, Phase to) {
  constexpr std::uint64_t autokernel::PhaseTimes::* times[] = {
      nullptr, &autokernel::PhaseTimes::data_ns, &autokernel::PhaseTimes::forward_ns,
      &autokernel::PhaseTimes::backward_ns, &autokernel::PhaseTimes::optimizer_ns};
  const std::uint64_t now_ns = autokernel::detail::steady_ns();
  if (from != Phase::none && phase_start_ns_ != 0)
    recording_.add_host_time(times[static_cast<std::size_t>(from)], now_ns - phase_start_ns_);
  if (from == Phase::data && phase_start_ns_ != 0)
    recording_.end_data_loading(phase_start_ns_, epoch_ == recording_.epoch() ? loader_ : no_range);
  phase_start_ns_ = to != Phase::none ? now_ns : 0;
}

void ThreadRanges::end(const void* id) {
  std::size_t end = size_;
  while (end != 0 && ranges_[end - 1]->id != id) --end;
  if (end == 0) return;
  // An op may start an annotation that ends later, as a collective does.
  while (ranges_[end - 1]->kind == RangeKind::op && size_ != end) remove(size_ - 1);
  remove(end - 1);
}

void ThreadRanges::remove(std::size_t position) {
  Range& range = *ranges_[position];
  const Phase before = phase();
  if (position < opened_) {
    if (range.has_kernel && !range.has_same_work_inside && range.token != 0) {
      const OpWork work = work_of(*range.formula, range.call);
      recorder().declare(work.flops, work.bytes, autokernel::detail::pack_name(work.dtype));
    }
    close(range);
    --opened_;
  }
  if (range.kind == RangeKind::backward_call) shared_.backward_calls.remove(range.id);
  range.forward.reset();
  range.has_ended.reset();
  --size_;
  for (std::size_t at = position; at < size_; ++at) {
    std::swap(ranges_[at], ranges_[at + 1]);
    // Those that began inside it, and outlast it, lose what they had inherited.
    Range& inner = *ranges_[at];
    if (inner.kind != RangeKind::annotation) continue;
    inner.is_in_model = at != 0 && ranges_[at - 1]->is_in_model;
    if (phase_of_range(inner.name) == Phase::none)
      inner.phase = at != 0 ? ranges_[at - 1]->phase : Phase::none;
  }
  if (phase() != before && range.kind != RangeKind::backward_node) switch_phase(before, phase());
}

void ThreadRanges::close(Range& range) {
  for (std::uint64_t* token : {&range.token, &range.resumed_token}) {
    if (*token != 0) recorder().close_range(std::exchange(*token, 0));
  }
}

void ThreadRanges::finish_key(Range& range) {
  if (std::exchange(range.is_key_final, true)) return;
  if (range.kind == RangeKind::module) {
    const bool has_room = recorder().range_count() < max_exact_ranges / 2;
    shared_.varying_shapes.fold(range.key, nullptr, has_room ? max_exact_module_shapes : 1);
  } else if (range.kind == RangeKind::op) {
    range.key.add(KeyToken::title, range.name);
    add_arguments(range.key, range.call);
  } else if (range.kind == RangeKind::backward_node && range.forward) {
    add_backward_name(range.key, range.name, range.forward->key);
  } else if (range.key.size() == 0) {
    range.key.add(KeyToken::suffix, range.name);
  }
}

void ThreadRanges::resume_forward_ranges(Range& node) {
  const BackwardCalls::Call call = shared_.backward_calls.find(node.forward_thread);
  node.backward_line = call.line;
  RangeHandle outer = recorder().current_range();
  if (call.range.generation == outer.generation && call.range.node != nullptr) outer = call.range;
  node.resumed_token = recorder().resume_range(
      find_forward_modules(outer, node.forward ? node.forward->outer.get() : nullptr));
}

bool ThreadRanges::has_room_for(const RangeKey& key) {
  return recorder().range_count() < max_exact_ranges ||
         recorder().find_range(recorder().current_range(), key.data(), key.size(), false).node !=
             nullptr;
}

void ThreadRanges::open(std::size_t position) {
  Range& range = *ranges_[position];
  if (range.kind == RangeKind::hidden || (range.kind == RangeKind::module && range.key.size() == 0))
    return;
  if (range.kind == RangeKind::backward_node) resume_forward_ranges(range);
  finish_key(range);
  if (range.kind != RangeKind::module && !has_room_for(range.key)) {
    const void* owner = nullptr;
    for (std::size_t at = 0; at < position; ++at) {
      const Range& outer = *ranges_[at];
      if (outer.site != nullptr) owner = outer.site;
      if (outer.kind == RangeKind::backward_node && outer.forward && outer.forward->outer)
        owner = outer.forward->outer->site;
    }
    if (range.kind == RangeKind::annotation && range.name.find('#') == std::string::npos) {
      range.key.shrink_to(0);
      range.key.add(KeyToken::suffix, without_numbers(range.name));
    }
    shared_.varying_shapes.fold(range.key, owner, 1);
  }
  range.token = recorder().open_range(range.key.data(), range.key.size());
}

void ThreadRanges::open_pending() {
  const std::uint32_t epoch = shared_.is_active ? recording_.epoch() : 0;
  if (is_opening_ || epoch == 0) return;
  is_opening_ = true;  // since the recorder calls back when a range opens
  for (std::size_t at = size_; at-- != 0;) {
    if (ranges_[at]->has_ended && *ranges_[at]->has_ended) remove(at);
  }
  if (std::exchange(epoch_, epoch) != epoch) {
    while (opened_ != 0) close(*ranges_[--opened_]);
    loader_ = no_range;
  }
  for (; opened_ < size_; ++opened_) open(opened_);
  is_opening_ = false;
}

RangeHandle ThreadRanges::open_handle() {
  open_pending();
  return epoch_ != 0 ? recorder().current_range() : RangeHandle{};
}

PythonLine ThreadRanges::current_line() {
  ModuleFrame* innermost_module = nullptr;
  for (std::size_t at = 0; at < size_; ++at) {
    if (ranges_[at]->kind != RangeKind::module) continue;
    ranges_[at]->module_frame.outer = innermost_module;
    innermost_module = &ranges_[at]->module_frame;
  }
  return shared_.frames.line_from(shared_.frames.current_frame(), innermost_module, frames_cache_);
}

/// Ops outside any module and any of PyTorch's own ranges are judged by what they are.
Phase ThreadRanges::phase_of_call() const {
  // An optimizer may run the model itself, in a closure.
  if (phase() == Phase::optimizer && is_after_forward) return Phase::forward;
  if (phase() != Phase::none) return phase();
  for (std::size_t at = 0; at < size_; ++at) {
    if (ranges_[at]->kind != RangeKind::op) continue;
    const std::string& op = ranges_[at]->name;
    if (starts_with(op, "aten::_foreach_") || starts_with(op, "aten::_amp_"))
      return Phase::optimizer;
    if (is_after_forward) return Phase::forward;
    return op == "aten::pin_memory" ? Phase::data : Phase::none;
  }
  return Phase::none;
}

void ThreadRanges::begin_call(bool is_kernel) {
  end_call();
  open_pending();
  if (!shared_.is_active || epoch_ == 0 || opened_ != size_) return;
  PythonLine line = current_line();
  const Range* node = nullptr;
  for (std::size_t at = 0; at < size_; ++at) {
    Range& range = *ranges_[at];
    if (range.kind == RangeKind::backward_node) node = &range;
    if (!is_kernel || range.formula == nullptr || std::exchange(range.has_kernel, true)) continue;
    for (std::size_t outer = 0; outer < at; ++outer) {
      const Formula* formula = ranges_[outer]->formula;
      if (formula != nullptr && formula->compute == range.formula->compute)
        ranges_[outer]->has_same_work_inside = true;
    }
  }
  // In a backward node, only the user's own backward function or hook has a better line.
  if (node != nullptr && (!line.is_users || line.site == node->backward_line))
    line.site =
        node->forward && node->forward->site != nullptr ? node->forward->site : node->backward_line;

  RangeKey key;
  const bool is_in_aten =
      size_ != 0 && innermost()->kind == RangeKind::op && starts_with(innermost()->name, "aten::");
  if (is_kernel && line.fused_ops != nullptr && !is_in_aten) {
    key.add(KeyToken::suffix, *line.fused_ops);
    call_tokens_[1] = recorder().open_range(key.data(), key.size());
    key.shrink_to(0);
  }
  add_site(key, site_of(phase_of_call()));
  add_site(key, line.site);
  if (key.size() == 0) return;
  call_tokens_[0] = recorder().resume_range(
      recorder().find_range(recorder().current_range(), key.data(), key.size(), true));
}

void ThreadRanges::end_call() {
  for (std::uint64_t& token : call_tokens_) {
    if (token != 0) recorder().close_range(std::exchange(token, 0));
  }
}

void ThreadRanges::begin_loading() {
  begin_call(/*is_kernel=*/false);
  loader_ = opened_ == size_ ? recorder().current_range_id() : no_range;
  end_call();
}

std::shared_ptr<const ForwardRange> ThreadRanges::forward_op() {
  // Under a backward node, as when a checkpoint is recomputed, the modules outside it are open
  // already.
  std::size_t first = size_;
  while (first != 0 && ranges_[first - 1]->kind != RangeKind::backward_node) --first;
  std::shared_ptr<const ForwardRange> outer;
  for (std::size_t at = first; at < size_; ++at) {
    Range& range = *ranges_[at];
    const bool is_op = range.kind == RangeKind::op;
    const bool is_module = range.kind == RangeKind::module && range.key.size() != 0;
    if (!is_op && !is_module && range.kind != RangeKind::region) continue;
    if (!range.forward) {
      finish_key(range);
      range.forward = std::make_shared<const ForwardRange>(
          ForwardRange{outer,
                       {range.key.data(), range.key.data() + range.key.size()},
                       is_op ? current_line().site : range.site});
    }
    if (is_op) return range.forward;
    outer = range.forward;
  }
  return nullptr;
}

}  // namespace pytorch
