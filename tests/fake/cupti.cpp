// The stand-in for libcupti.so.13: every function that cupti/api.hpp imports.
#include "fake/cupti.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace fake {
namespace {

/// Larger than any of our structures, as CUPTI's own records are.
constexpr std::size_t record_bytes = 224;

struct Waiting {
  cupti::KernelRecord kernel;
  cupti::TransferRecord transfer;  ///< if there is no kernel
  std::string name;
  bool withheld;
  cupti::ContextRecord context = {};  ///< if there is neither
  int flushes_left = 0;               ///< until its work ends
  std::size_t batch = 0;              ///< the records between two flushes are delivered together
  std::shared_ptr<void> buffer = {};  ///< held for a record that a flush may leave
};

struct State {
  std::mutex delivery;  ///< taken before `mutex`; a flush waits for deliveries that are under way
  std::mutex mutex;
  const char* holder = nullptr;
  cupti::Callback callback = nullptr;
  std::uint64_t (*clock)() = nullptr;
  cupti::BufferRequest request = nullptr;
  cupti::BufferReturn give_back = nullptr;
  std::set<std::pair<std::uint32_t, std::uint32_t>> callbacks;
  std::set<std::uint32_t> kinds;
  std::vector<Waiting> waiting;
  std::size_t batch = 0;
  std::size_t dropped = 0;
  std::size_t forced_unfinished = 0;
  std::vector<std::pair<std::uint8_t*, std::size_t>> hoard;
};

/// Never destroyed, since exit handlers flush.
State& state() {
  static auto* const state = new State;
  return *state;
}

template <class Body>
auto locked(const Body& body) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  return body(state());
}

template <class Body>
int call(const char* function, const Body& body) {
  if (const int status = called(function)) return status;
  locked(body);
  return 0;
}

void announce(std::uint32_t domain, std::uint32_t id, const void* data) {
  const cupti::Callback callback =
      locked([&](State& s) { return s.callbacks.count({domain, id}) != 0 ? s.callback : nullptr; });
  if (callback != nullptr) callback(nullptr, domain, id, data);
}

void deliver(bool forced) {
  const std::lock_guard<std::mutex> lock(state().delivery);
  std::vector<Waiting> due;
  const auto [request, give_back] = locked([&](State& s) {
    std::set<std::size_t> running;
    ++s.batch;
    for (Waiting& record : s.waiting) {
      if (record.flushes_left == 0) continue;
      --record.flushes_left;
      running.insert(record.batch);
      if (!forced) continue;
      record.kernel.start = record.kernel.end = record.transfer.start = record.transfer.end = 0;
      ++s.forced_unfinished;
    }
    for (Waiting& record : std::exchange(s.waiting, {})) {
      const bool is_left = !forced && (record.withheld || running.count(record.batch) != 0);
      (is_left ? s.waiting : due).push_back(std::move(record));
    }
    return std::pair(s.request, s.give_back);
  });
  for (auto record = due.rbegin(); record != due.rend();) {
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t max_records = 0;
    std::size_t used = 0;
    request(&buffer, &size, &max_records);
    for (; record != due.rend() && used + record_bytes <= size; ++record, used += record_bytes) {
      record->kernel.name = record->name.c_str();
      if (record->kernel.kind != 0) {
        std::memcpy(buffer + used, &record->kernel, sizeof record->kernel);
      } else if (record->transfer.kind != 0) {
        std::memcpy(buffer + used, &record->transfer, sizeof record->transfer);
      } else {
        std::memcpy(buffer + used, &record->context, sizeof record->context);
      }
    }
    give_back(nullptr, 0, buffer, size, used);
  }
}

/// Requests a buffer, which goes back empty once nothing refers to it.
std::shared_ptr<void> hold_buffer(const State& s) {
  std::uint8_t* buffer = nullptr;
  std::size_t size = 0;
  std::size_t max_records = 0;
  s.request(&buffer, &size, &max_records);
  return {buffer, [size, give_back = s.give_back](std::uint8_t* held) {
            give_back(nullptr, 0, held, size, 0);
          }};
}

void add(std::uint32_t kind, Waiting record, Fate fate) {
  if (fate == Fate::running) record.flushes_left = 5;
  const bool is_full = locked([&](State& s) {
    if (s.kinds.count(kind) == 0 || fate == Fate::lost) return false;
    if (fate == Fate::dropped) {
      ++s.dropped;
    } else {
      record.batch = s.batch;
      if (fate == Fate::running || fate == Fate::withheld) record.buffer = hold_buffer(s);
      s.waiting.push_back(std::move(record));
    }
    return s.waiting.size() >= 1000;
  });
  if (is_full) deliver(false);
}

void on_transfer(std::uint32_t kind, std::uint8_t direction, std::uint64_t bytes, Number stream) {
  add_record(cupti::TransferRecord{kind,
                                   direction,
                                   {},
                                   bytes,
                                   1,
                                   2,
                                   0,
                                   id_of_context(current_context()),
                                   static_cast<std::uint32_t>(stream)});
}

}  // namespace

void hold_cupti(const char* tool) {
  locked([&](State& s) { s.holder = tool; });
}

bool has_subscriber() {
  return locked([](State& s) { return s.callback != nullptr; });
}

std::string enabled_kinds() {
  return locked([](State& s) {
    std::string text;
    for (const std::uint32_t kind : s.kinds)
      text += (text.empty() ? "" : " ") + std::to_string(kind);
    return text;
  });
}

void announce_call(std::uint32_t id, const cupti::CallData& call) {
  announce(cupti::driver_domain, id, &call);
}

void announce_resource(std::uint32_t id, void* context, Number node, Number original) {
  const cupti::GraphData graph{nullptr, nullptr, handle_of(node), handle_of(original)};
  const cupti::ResourceData data{context, nullptr, id >= cupti::node_created ? &graph : nullptr};
  announce(cupti::resource_domain, id, &data);
}

void announce_module(std::uint32_t id, const void* module) {
  const cupti::ResourceData data{current_context(), nullptr,
                                 static_cast<const cupti::GraphData*>(module)};
  announce(cupti::resource_domain, id, &data);
}

void announce_fatal_error() { announce(cupti::state_domain, cupti::fatal_error, nullptr); }

void hoard_buffer() {
  std::uint8_t* buffer = nullptr;
  std::size_t size = 0;
  std::size_t max_records = 0;
  locked([](State& s) { return s.request; })(&buffer, &size, &max_records);
  locked([&](State& s) { s.hoard.emplace_back(buffer, size); });
}

std::size_t hoarded_buffers() {
  return locked([](State& s) { return s.hoard.size(); });
}

std::size_t forced_unfinished_records() {
  return locked([](State& s) { return s.forced_unfinished; });
}

void add_record(const cupti::KernelRecord& record, Fate fate) {
  Waiting waiting{record, {}, record.name, fate == Fate::withheld};
  if (fate == Fate::untimed) waiting.kernel.start = waiting.kernel.end = 0;
  add(record.kind, std::move(waiting), fate);
}

void add_record(const cupti::TransferRecord& record, Fate fate) {
  add(record.kind, {{}, record, {}, fate == Fate::withheld}, fate);
}

void add_record(const cupti::ContextRecord& record) {
  add(record.kind, {{}, {}, {}, false, record}, Fate::timed);
}

void trace_without_subscribing(bool on) {
  locked([&](State& s) {
    if (!on) return static_cast<void>(s.kinds.erase(cupti::kernel_kind));
    s.kinds.insert(cupti::kernel_kind);
    s.clock = [] { return std::uint64_t{1}; };
    s.request = [](std::uint8_t** buffer, std::size_t* size, std::size_t* /*max_records*/) {
      *buffer = new std::uint8_t[*size = record_bytes];
    };
    s.give_back = [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
      delete[] buffer;
    };
  });
}

extern "C" {

int cuptiGetVersion(std::uint32_t* version) {
  return call(__func__, [&](State&) { *version = 130'000; });
}

int cuptiGetCallbackName(std::uint32_t /*domain*/, std::uint32_t id, const char** name) {
  if (name_of_call(id) == nullptr) return 1;
  return call(__func__, [&](State&) { *name = name_of_call(id); });
}

int cuptiGetTimestamp(std::uint64_t* time_ns) {
  return call(__func__, [&](State& s) { *time_ns = s.clock != nullptr ? s.clock() : 1; });
}

int cuptiActivityEnableAndDump(std::uint32_t kind) {
  return call(__func__, [&](State& s) { s.kinds.insert(kind); });
}

int cuptiGetResultString(int status, const char** name) {
  if (const int failure = called(__func__)) return failure;
  *name = status == 15 ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_UNKNOWN";
  return 0;
}

int cuptiSubscribe(void** subscriber, cupti::Callback callback, void* /*user*/) {
  if (locked([](State& s) { return s.holder != nullptr || s.callback != nullptr; })) {
    return cupti::held_by_another;
  }
  set_transfer_hook(on_transfer);
  return call(__func__, [&](State& s) {
    s.callback = callback;
    *subscriber = &s;
  });
}

int cuptiSubscribe_v2(void** subscriber, cupti::Callback callback, void* user,
                      cupti::SubscriberParameters* parameters) {
  if (const int status = called(__func__)) return status;
  if (const char* holder = locked([](State& s) { return s.holder; })) {
    static_cast<void>(std::snprintf(parameters->holder, parameters->holder_size, "%s", holder));
  }
  return cuptiSubscribe(subscriber, callback, user);
}

int cuptiUnsubscribe(void* /*subscriber*/) {
  return call(__func__, [](State& s) {
    s.callback = nullptr;
    s.callbacks.clear();
  });
}

int cuptiEnableCallback(std::uint32_t /*on*/, void* /*subscriber*/, std::uint32_t domain,
                        std::uint32_t id) {
  return call(__func__, [&](State& s) { s.callbacks.emplace(domain, id); });
}

int cuptiActivityRegisterTimestampCallback(std::uint64_t (*clock)()) {
  return call(__func__, [&](State& s) { s.clock = clock; });
}

int cuptiActivityRegisterCallbacks(cupti::BufferRequest request, cupti::BufferReturn give_back) {
  return call(__func__, [&](State& s) {
    s.request = request;
    s.give_back = give_back;
  });
}

int cuptiActivityEnable(std::uint32_t kind) {
  if (kind == cupti::serial_kernel_kind &&
      locked([](State& s) { return s.kinds.count(cupti::kernel_kind) != 0; }))
    return cupti::not_compatible;
  return call(__func__, [&](State& s) { s.kinds.insert(kind); });
}

int cuptiActivityDisable(std::uint32_t kind) {
  return call(__func__, [&](State& s) { s.kinds.erase(kind); });
}

int cuptiActivityFlushAll(std::uint32_t flag) {
  if (const int status = called(__func__)) return status;
  deliver(flag == cupti::forced_flush);
  const cupti::BufferReturn give_back = locked([](State& s) { return s.give_back; });
  for (const auto& [buffer, size] : locked([](State& s) { return std::exchange(s.hoard, {}); }))
    give_back(nullptr, 0, buffer, size, 0);
  return 0;
}

int cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, std::uint8_t** record) {
  if (const int status = called(__func__)) return status;
  *record = *record == nullptr ? buffer : *record + record_bytes;
  return *record < buffer + used ? 0 : cupti::end_of_buffer;
}

int cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/,
                                      std::size_t* dropped) {
  return call(__func__, [&](State& s) { *dropped = std::exchange(s.dropped, 0); });
}

int cuptiGetContextId(void* context, std::uint32_t* id) {
  if (const int status = called(__func__)) return status;
  *id = id_of_context(context);
  return 0;
}

int cuptiGetStreamIdEx(void* /*context*/, void* stream, std::uint8_t /*per_thread*/,
                       std::uint32_t* id) {
  if (const int status = called(__func__)) return status;
  *id = static_cast<std::uint32_t>(number_of(stream));
  return 0;
}

int cuptiGetGraphNodeId(void* node, std::uint64_t* id) {
  if (const int status = called(__func__)) return status;
  *id = number_of(node);
  return node != nullptr ? 0 : 1;
}

}  // extern "C"
}  // namespace fake
