#include "inject/nvtx.hpp"

#include "common/range_names.hpp"
#include "inject/nvtx_payload.hpp"
#include "inject/pytorch/op_hooks.hpp"
#include "inject/recording.hpp"
#include "inject/utf8.hpp"

#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/ranges/range_key.hpp>

#include <pthread.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace inject {
namespace {

namespace ak = autokernel::detail;

/// One thread's open ranges. While a session runs, they are mirrored in the recorder.
class RangeStack {
 public:
  /// Owned by a pthread key, since ranges may come after the thread's `thread_local` objects are
  /// destroyed.
  static RangeStack& of_this_thread() {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, [](void* stack) { delete static_cast<RangeStack*>(stack); });
      return made;
    }();
    auto* stack = static_cast<RangeStack*>(pthread_getspecific(key));
    if (stack == nullptr) pthread_setspecific(key, stack = new RangeStack);
    return *stack;
  }

  int push(const void* domain, std::string_view message) {
    if (size_ == max_depth) return static_cast<int>(size_ + too_deep_++);
    const int depth = depth_in(domain);
    if (size_ == ranges_.size()) ranges_.emplace_back();
    Range& range = ranges_[size_++];
    range.domain = domain;
    range.is_closed = false;
    range.is_hidden = pytorch::is_known_op(message);
    if (!range.is_hidden) common::name_range(range.name, message);
    update_recorder();
    return depth;
  }

  /// Domains need not nest in each other, so a range may have to wait for later ones to close.
  int pop(const void* domain) {
    if (too_deep_ != 0) return static_cast<int>(size_ + --too_deep_);
    std::size_t at = size_;
    while (at != 0 && !ranges_[at - 1].is_open_in(domain)) --at;
    if (at == 0) return -1;
    ranges_[at - 1].is_closed = true;
    while (size_ != 0 && ranges_[size_ - 1].is_closed) --size_;
    update_recorder();
    return depth_in(domain);
  }

  void update_recorder() {
    // The epoch is 0 in a forked child too, where recording has stopped.
    const std::uint32_t epoch =
        ak::load_shared(ak::process_state().recording) != 0 ? Recording::instance().epoch() : 0;
    const ak::RecorderApi* recorder = ak::load_shared(ak::process_state().recorder);
    for (const std::size_t kept = epoch == epoch_ ? size_ : 0; in_recorder_ > kept;
         --in_recorder_) {
      if (!ranges_[in_recorder_ - 1].is_hidden) recorder->pop();
    }
    epoch_ = epoch;
    for (; epoch != 0 && in_recorder_ < size_; ++in_recorder_) {
      if (ranges_[in_recorder_].is_hidden) continue;
      ak::RangeKey key;
      pytorch::add_nvtx_name(key, ranges_[in_recorder_].name);
      recorder->push(key.data(), key.size());
    }
  }

 private:
  /// Bounds the cost of a program that pushes and never pops.
  static constexpr std::size_t max_depth = 256;

  struct Range {
    [[nodiscard]] bool is_open_in(const void* other) const { return domain == other && !is_closed; }

    const void* domain = nullptr;
    std::string name;
    bool is_closed = false;
    bool is_hidden = false;
  };

  [[nodiscard]] int depth_in(const void* domain) const {
    return static_cast<int>(
        std::count_if(ranges_.data(), ranges_.data() + size_,
                      [&](const Range& range) { return range.is_open_in(domain); }));
  }

  std::vector<Range> ranges_;  ///< entries past `size_` are kept to reuse their strings
  std::size_t size_ = 0;
  std::size_t too_deep_ = 0;
  std::size_t in_recorder_ = 0;  ///< how many of them have been pushed to the recorder
  std::uint32_t epoch_ = 0;
};

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

std::string utf8_of(const wchar_t* text) {
  std::string bytes;
  for (; text != nullptr && *text != 0; ++text)
    append_utf8(bytes, std::char_traits<wchar_t>::to_int_type(*text));
  return bytes;
}

/// Guards the registered texts and schemas.
std::mutex& registry_mutex() {
  static std::mutex mutex;
  static const int locks_around_fork =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  static_cast<void>(locks_around_fork);
  return mutex;
}

/// The handle of a domain or of a registered string. Equal texts share one, which is never freed.
const std::string* handle_for(std::string_view text) {
  const std::lock_guard<std::mutex> lock(registry_mutex());
  static auto* const texts = new std::unordered_set<std::string>;
  return &*texts->emplace(text).first;
}

/// By domain and id.
auto& schemas() {
  static auto* const all = new std::map<std::pair<const void*, std::uint64_t>, PayloadSchema>;
  return *all;
}

std::uint64_t register_schema(const void* domain, const nvtx::SchemaAttributes* schema) {
  if (schema == nullptr) return 0;
  const std::lock_guard<std::mutex> lock(registry_mutex());
  const bool has_id = (schema->fields & nvtx::has_id) != 0 && schema->id != 0;
  const std::uint64_t id = has_id ? schema->id : nvtx::first_dynamic_schema_id + schemas().size();
  schemas().insert_or_assign({domain, id}, PayloadSchema(*schema));
  return id;
}

/// The payloads' message, or else the name of the first one's schema.
std::string name_in(const void* domain, const nvtx::Payload* payloads, std::size_t count) {
  const std::lock_guard<std::mutex> lock(registry_mutex());
  std::string name;
  for (std::size_t i = 0; payloads != nullptr && i < count; ++i) {
    const auto found = schemas().find({domain, payloads[i].schema});
    if (found == schemas().end()) continue;
    const std::string_view message = found->second.message(payloads[i]);
    if (!message.empty()) return std::string(message);
    if (name.empty()) name = found->second.name();
  }
  return name;
}

int push_event(const void* domain, const nvtx::Event* event) {
  if (event == nullptr || event->size < sizeof *event || event->message == nullptr)
    return push_range(domain, "");
  switch (event->message_type) {
    case nvtx::text_message:
      return push_range(domain, static_cast<const char*>(event->message));
    case nvtx::wide_message:
      return push_range(domain, utf8_of(static_cast<const wchar_t*>(event->message)));
    case nvtx::registered_message:
      return push_range(domain, *static_cast<const std::string*>(event->message));
    default:
      return push_range(domain, "");
  }
}

/// Our own ranges reach the session directly. Given a null domain, they skip NVTX and so count
/// once.
const std::string* create_domain(const char* name) {
  return text_of(name) != "autokernel" ? handle_for(text_of(name)) : nullptr;
}

/// Returns a function that sets one callback of `module`, if this version of NVTX has its slot.
auto setter_for(const nvtx::Callbacks& callbacks, nvtx::Module module) {
  nvtx::Function** slots = nullptr;
  unsigned count = 0;
  if (callbacks.module_slots(module, &slots, &count) == 0) count = 0;
  return [slots, count](unsigned slot, auto* function) {
    if (slot < count && slots[slot] != nullptr)
      *slots[slot] = reinterpret_cast<nvtx::Function>(function);
  };
}

}  // namespace

int push_range(const void* domain, std::string_view message) {
  return RangeStack::of_this_thread().push(domain, message);
}
int pop_range(const void* domain) { return RangeStack::of_this_thread().pop(domain); }
void adopt_open_ranges() { RangeStack::of_this_thread().update_recorder(); }

bool attach_to_nvtx(nvtx::GetTable get_table) {
  const auto* callbacks = static_cast<const nvtx::Callbacks*>(get_table(nvtx::callbacks_table));
  if (callbacks == nullptr || callbacks->size < sizeof *callbacks) return false;

  const auto set = setter_for(*callbacks, nvtx::core);
  set(nvtx::push_event, +[](const nvtx::Event* event) { return push_event(nullptr, event); });
  set(nvtx::push_text, +[](const char* text) { return push_range(nullptr, text_of(text)); });
  set(nvtx::push_wide, +[](const wchar_t* text) { return push_range(nullptr, utf8_of(text)); });
  set(nvtx::pop, +[] { return pop_range(nullptr); });

  const auto set2 = setter_for(*callbacks, nvtx::core2);
  set2(nvtx::domain_push, push_event);
  set2(nvtx::domain_pop, pop_range);
  set2(
      nvtx::register_text,
      +[](const void*, const char* text) { return handle_for(text_of(text)); });
  set2(
      nvtx::register_wide,
      +[](const void*, const wchar_t* text) { return handle_for(utf8_of(text)); });
  set2(nvtx::create_domain, create_domain);
  set2(nvtx::create_wide_domain, +[](const wchar_t* name) { return handle_for(utf8_of(name)); });
  return true;
}

void attach_to_nvtx_extension(const nvtx::Extension& extension) {
  if (extension.module != nvtx::payload_module || extension.segment_count == 0) return;
  const auto set = [&segment = *extension.segments](unsigned slot, auto* function) {
    if (slot < segment.slot_count) segment.slots[slot] = reinterpret_cast<std::intptr_t>(function);
  };
  // These mix with the plain calls: NCCL pushes with nvtxDomainRangePushEx and pops with a payload.
  set(
      nvtx::push_payload,
      +[](const void* domain, const nvtx::Payload* payloads, std::size_t count) {
        return push_range(domain, name_in(domain, payloads, count));
      });
  set(
      nvtx::pop_payload,
      +[](const void* domain, const nvtx::Payload*, std::size_t) { return pop_range(domain); });
  if (extension.compatibility == nvtx::payload_compatibility)
    set(nvtx::register_schema, register_schema);
}

}  // namespace inject
