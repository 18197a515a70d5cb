// Imports the trace.json.gz that jax.profiler writes. Its events have no category. Each GPU is a
// process named "/device:GPU:N", and is declared before its events.
#pragma once

#include <cli/import/pytorch/trace_event.hpp>
#include <cli/import/tally.hpp>
#include <cli/import/wall_times.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace command::import {

class JaxTrace {
 public:
  void add(const TraceEvent& event);
  [[nodiscard]] bool is_from_jax() const { return has_host_ || !devices_.empty(); }
  autokernel::Profile finish();

 private:
  void add_gpu_work(const TraceEvent& event, std::uint32_t device);
  std::uint32_t stack_of(const TraceEvent& event);

  Tally tally_;
  Recording recording_;
  std::map<std::string, std::uint32_t, std::less<>> devices_;  ///< by pid
  std::uint64_t events_ = 0;
  std::uint64_t untimed_ = 0;
  bool has_host_ = false;
  bool is_amd_ = false;
};

}  // namespace command::import
