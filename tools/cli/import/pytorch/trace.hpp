// Imports a PyTorch (Kineto) trace, or other events in its form. They come in any order, so a small
// record of each is kept until the end of the file.
#pragma once

#include <cli/import/decimal.hpp>
#include <cli/import/json/tree.hpp>
#include <cli/import/pytorch/trace_event.hpp>
#include <cli/import/pytorch/trace_ops.hpp>
#include <cli/import/pytorch/trace_records.hpp>
#include <cli/import/tally.hpp>

#include <autokernel/model/profile.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace command::import {

class Trace {
 public:
  struct Source {
    const char* name;  ///< for `Profile::source`
    const char* how_to_record;
    bool has_ranks_in_labels = true;
  };

  explicit Trace(Source source) : source_(source) {}

  void add(const TraceEvent& event);
  void add_device(std::string_view name, autokernel::Gpu gpu, bool is_nvidia);
  /// Reads a top-level JSON member other than "traceEvents".
  void read_member(JsonValue member);
  [[nodiscard]] bool has_events() const { return has_events_; }
  autokernel::Profile finish();

 private:
  /// Numbers (pid, tid) pairs. It caches the last pair, which consecutive events usually share.
  class Tracks {
   public:
    std::uint32_t number(const TraceEvent& event);

   private:
    Numbering numbers_;
    std::string last_pid_;
    std::string last_tid_;
    std::optional<std::uint32_t> last_;
  };

  struct Device {
    std::string name;
    autokernel::Gpu gpu;
    bool is_nvidia = false;
  };

  struct LastLaunch {
    autokernel::Resources resources;
    std::uint32_t device = 0;
    std::uint64_t start_ns = 0;
  };

  std::uint64_t start_of(const TraceEvent& event);
  std::optional<Interval> interval_of(const TraceEvent& event);
  std::uint32_t label_of(const TraceEvent& event);
  std::uint32_t thread_of(const TraceEvent& event);
  void add_range(const TraceEvent& event);
  void add_call(const TraceEvent& event);
  std::uint32_t number_of(const autokernel::LaunchSetup& setup);
  Launch& add_launch(const TraceEvent& event);
  void add_kernel(const TraceEvent& event);
  void add_transfer(const TraceEvent& event, bool is_memset);
  std::vector<std::uint32_t> assign_ranks(std::vector<std::string>& warnings);
  void tally_work();
  void tally_launches();
  void tally_host();
  void fill_devices();
  void warn_of_missing_data(autokernel::Profile& profile) const;
  void warn_of_overlong(autokernel::Profile& profile) const;

  Source source_;
  Tally tally_;
  TraceRecords records_;
  TraceOps ops_;
  Tracks threads_;
  Tracks streams_;
  Numbering pids_;
  Numbering labels_;
  Numbering step_names_;
  Numbering transfer_kinds_;
  std::set<std::uint64_t> graph_launches_;  ///< their correlation ids
  std::map<std::uint64_t, Device> devices_;
  std::vector<LastLaunch> last_launches_;  ///< by kernel
  std::map<std::array<std::uint64_t, 4>, std::uint32_t> setup_numbers_;
  std::vector<autokernel::LaunchSetup> setups_{1};  ///< the first is for unknown ones
  std::optional<std::uint32_t> rank_;
  std::optional<Int128> origin_ns_;
  bool has_events_ = false;
  bool has_python_stacks_ = false;
};

}  // namespace command::import
