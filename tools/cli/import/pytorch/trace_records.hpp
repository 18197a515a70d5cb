// The records kept from a PyTorch trace's events until the whole file has been read.
#pragma once

#include <cli/import/tally.hpp>

#include <autokernel/detail/cupti/api_calls.hpp>

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace command::import {

struct Interval {
  std::uint64_t start_ns;
  std::uint64_t end_ns;
};

/// An id of 0 means none. A label is the prefix that a script adds to each pid when it joins the
/// traces of several ranks, as in "[TP01] 901". Labels, pids, threads and streams are numbered from
/// 0.
struct TraceRecords {
  struct Range : Interval {
    std::uint64_t external_id;
    std::uint32_t variant;     ///< in TraceOps
    std::uint32_t order : 30;  ///< in the file
    mutable bool has_kernel : 1;
    mutable bool has_same_work_inside : 1;  ///< see `Formula::compute`
  };

  /// A ProfilerStep range.
  struct Step : Interval {
    std::uint32_t name;
    std::uint32_t thread;
  };

  /// A DataLoader's range.
  struct Loading : Interval {
    std::uint32_t thread;
    std::uint32_t stack = Tally::no_stack;
  };

  struct Thread {
    std::uint32_t pid;
    std::uint32_t label;
    std::uint32_t process = 0;
    std::vector<Range> ranges = {};
  };

  struct Call {
    std::uint64_t correlation;
    std::uint64_t start_ns;
    /// The call's start and end may be rounded to microseconds, and so touch the neighbouring
    /// ranges.
    std::uint64_t middle_ns;
    std::uint32_t thread;
    std::uint32_t order;  ///< in the file
  };

  struct ApiCall {
    std::uint64_t middle_ns;
    std::uint64_t duration_ns;
    std::uint32_t thread;
    autokernel::detail::ApiKind kind;
    std::uint32_t stack = Tally::no_stack;
  };

  /// A kernel, copy or memset.
  struct Launch {
    std::uint64_t correlation = 0;
    std::uint64_t external_id = 0;
    std::uint64_t start_ns = 0;  ///< 0 if unknown
    std::uint64_t duration_ns = 0;
    const Call* call = nullptr;
    /// When the host launched it, or an estimate if the call is missing. 0 means before the trace.
    std::uint64_t launched_ns = 0;
    Tally::Row row;           ///< for a transfer, `kernel` is the number of its kind
    std::uint32_t setup = 0;  ///< an index into `Trace::setups_`, or `transfer_bytes`
    std::uint32_t stream = 0;
    std::uint32_t calls_before = 0;  ///< in the file
    std::uint32_t process = 0;
    bool is_kernel = true;
    bool has_duration = false;
    bool is_pageable = false;

    [[nodiscard]] bool is_timed() const { return start_ns != 0 && has_duration; }
    [[nodiscard]] std::uint64_t end_ns() const { return start_ns + duration_ns; }
  };

  std::vector<Thread> threads;
  std::vector<std::uint32_t> stream_labels;
  std::vector<std::uint32_t> process_labels;
  std::vector<Step> steps;
  std::vector<Loading> data_loading;
  std::vector<Call> calls;
  std::deque<Launch> launches;
  std::vector<std::uint64_t> transfer_bytes;
  std::vector<ApiCall> api_calls;
};

using Launch = TraceRecords::Launch;

}  // namespace command::import
