// Tests records that need special handling, and the wall time that is derived from records.
#include <autokernel/detail/base/clock.hpp>

#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"

#include <doctest/doctest.h>

#include <cstdint>

using namespace fake;

namespace {

constexpr std::uint8_t host_to_device = 1;

void announce_context(int number, std::uint16_t green_sms) {
  use_device(number);
  add_record(cupti::ContextRecord{cupti::context_kind,
                                  id_of_context(current_context()),
                                  {},
                                  static_cast<std::uint8_t>(green_sms != 0),
                                  green_sms});
}

}  // namespace

TEST_CASE("work belongs to the step that launched it, however far the host runs ahead") {
  constexpr Count ms = 1'000'000;
  const Count start_ns = autokernel::detail::steady_ns() + (1'000'000 * ms);
  Session session;
  transfer(cupti::copy_kind, host_to_device, 64, 500 * ms, start_ns);  // start-up
  session.step();
  for (Count step = 0; step < 4; ++step) {
    const Count step_ns = start_ns + ((500 + (10 * step)) * ms);
    launch({"k", {}, {}, {}, 3 * ms, step_ns + ms});
    transfer(cupti::copy_kind, host_to_device, 64, 2 * ms, step_ns + (8 * ms));
    session.step();
  }
  const autokernel::Run run = session.stop().run;
  const autokernel::Steps steps = run.steps.value_or(autokernel::Steps{});
  CHECK(steps.wall.calls == 4);
  CHECK(steps.wall.min_ns == 10 * ms);
  CHECK(steps.wall.max_ns == 10 * ms);
  CHECK(steps.kernels.total_ns == 12 * ms);
  CHECK(steps.transfers.total_ns == 8 * ms);
  CHECK(run.wall_ns.value_or(0) - run.gpu_idle_ns.value_or(0) == 520 * ms);
}

TEST_CASE("the end of the warm-up begins the first step") {
  Session session(with(&Options::warmup_steps, 2));
  for (int step = 0; step < 5; ++step) {
    run("k", 700);
    session.step();
  }
  const autokernel::Steps steps = session.stop().run.steps.value_or(autokernel::Steps{});
  CHECK(steps.kernels.calls == 3);
  CHECK(steps.kernels.total_ns == 2100);
}

TEST_CASE("the callback ids of the copy functions are looked up only once") {
  profile_of([] {});
  const Count lookups = calls_of("cuptiGetCallbackName");
  REQUIRE(lookups != 0);
  profile_of([] {});
  CHECK(calls_of("cuptiGetCallbackName") == lookups);
}

TEST_CASE("copies, synchronizations and allocations belong to their ops") {
  const Profile profile = profile_of([] {
    in_op("load", [] {
      allocate(4096);
      transfer(cupti::copy_kind, host_to_device, 100, 7, 0, /*is_pageable=*/true);
      transfer(cupti::copy_kind, host_to_device, 20, 5);
    });
    synchronize_stream(3000);
  });
  const auto splits_in = [](const std::vector<autokernel::Transfer>& transfers) {
    std::multiset<std::string> rows;
    for (const auto& transfer : transfers) {
      for (const auto& split : transfer.splits) {
        rows.insert(split.op + '/' + transfer.kind + ' ' + std::to_string(split.calls) + "x " +
                    std::to_string(split.bytes) + (split.pageable ? " pageable" : ""));
      }
    }
    return listed(rows);
  };
  CHECK(splits_in(profile.transfers) ==
        "load[]/memcpy HtoD 1x 100 pageable; load[]/memcpy HtoD 1x 20");
  CHECK(splits_in(profile.api_calls) ==
        "/stream sync 1x 0; load[]/allocation 1x 4096; load[]/copy call 2x 0");
  CHECK(profile.api_calls.back().min_ns >= 3'000'000);
}

TEST_CASE("each copy of a batch is counted") {
  const Profile profile = profile_of([] {
    cupti::TransferRecord batch{cupti::copy_kind, host_to_device, {}, 5000, 100, 1103, 0, 0, 0};
    batch.copies = 5;
    add_record(batch);
  });
  CHECK(transfers_in(profile) == "memcpy HtoD 5x 5000");
  CHECK(the_only(profile.transfers).total_ns == 1003);
}

TEST_CASE("a graph's copy that runs as a kernel counts as a copy, and kernels keep their ops") {
  const Profile profile = profile_of([] {
    Graph graph = instantiate(capture([] {
      in_op("a", [] { run("first"); });
      in_op("b", [] { run("memcpy2d_of_the_user"); });
    }));
    graph.nodes.insert(graph.nodes.begin() + 1, {new_number(), {"memcpy32_post"}, 0});
    replay(graph, 3);
  });
  CHECK(calls_in(profile) == "a[]/first 3; b[]/memcpy2d_of_the_user 3");
  CHECK(ledger_in(profile) == "6 launched, 6 timed");
  CHECK(transfers_in(profile) == "memcpy 3x 0");
  CHECK_CONTAINS(warnings_in(profile), "The bytes of some copies in CUDA graphs are unknown");
}

TEST_CASE("a failed launch is not counted, even if CUPTI gives it a record") {
  const Profile profile = profile_of([] {
    Launch kernel{"_Z3fatPf"};
    kernel.status = 1;
    launch(kernel);
    cupti::KernelRecord record{};
    record.kind = cupti::kernel_kind;
    record.name = "_Z3fatPf";
    record.correlation = static_cast<std::uint32_t>(new_number() - 1);
    add_record(record);
  });
  CHECK(calls_in(profile) == "");
  CHECK_CONTAINS(warnings_in(profile), "A launch of fat(float*) failed with CUDA error 1");
}

TEST_CASE("kernels in a green context are compared with that context's SM count") {
  const auto profile_in = [](bool is_announced, bool uses_whole_gpu_too) {
    return profile_of([&] {
      announce_context(0, 0);
      if (uses_whole_gpu_too) run("k");
      if (is_announced) announce_context(side_context, 16);
      use_device(side_context);
      run("k");
      reset_device();
      use_device(0);
    });
  };
  const Profile green = profile_in(true, false);
  CHECK(the_only(green.gpus).sms == 16);
  CHECK_FALSE(the_only(green.gpus).partitioned);
  CHECK(warnings_in(green) == "");
  for (const Profile& unknown : {profile_in(true, true), profile_in(false, false)}) {
    CHECK(the_only(unknown.gpus).sms == 0);
    CHECK(the_only(unknown.gpus).partitioned);
    CHECK_CONTAINS(warnings_in(unknown), "green contexts");
  }
}

TEST_CASE("a kernel whose times are lost is not counted as idle time") {
  for (const Fate fate : {Fate::timed, Fate::untimed, Fate::dropped, Fate::lost}) {
    const Profile profile = profile_of([&] {
      for (const Fate each : {Fate::timed, fate, Fate::timed}) run("k", 1000, each);
    });
    CHECK(profile.run.wall_ns.has_value());
    CHECK(profile.run.gpu_idle_ns.has_value() == (fate == Fate::timed));
  }
}
