// What a traced launch in an op range costs, beside bare CUPTI kernel records.
// Exits with 1 if a launch is missing, or if the baseline moved by more than 5%.
//
// Each tracer runs in several processes, since processes differ by a few percent. They take turns
// at short bursts on one CPU, so that drift affects them equally.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "bare_cupti.hpp"
#include "kernels.hpp"
#include "measure.hpp"
#include "ops.hpp"
#include "worker.hpp"

namespace {

constexpr int copies = 3;
constexpr int rounds = 15;
constexpr int burst = 5'000;  // fills a buffer of records
constexpr int graph_nodes = 100;

enum Tracer : std::size_t { bare_first, none, transfers, ours, bare_last, tracer_count };
constexpr const char* titles[] = {"Bare CUPTI", "Untraced", "Bare, copies enabled", "autokernel",
                                  "Bare CUPTI again"};

enum Command : std::size_t { eager, in_graph, quit };

void serve(Tracer tracer, const Channel& parent) {
  cudaStream_t stream = new_stream();
  std::optional<autokernel::Session> session;
  if (tracer == ours) session.emplace();
  if (tracer != ours && tracer != none) bare::start();
  if (tracer == transfers) bare::add_transfers();

  const auto launch = [&](int count) {
    for (int i = 0; i < count; ++i) in_linear(i % 20, [&] { launch_empty(stream); });
  };
  cudaGraphExec_t graph = capture(stream, [&] { launch(graph_nodes); });
  std::uint64_t launches = 0;
  const std::size_t cpu = usable_cpus().back();
  for (Command command{}; (command = parent.get<Command>()) != quit; launches += burst) {
    const double seconds = seconds_of([&] {
      if (command == eager) launch(burst);
      for (int i = 0; command == in_graph && i < burst; i += graph_nodes) {
        check(cudaGraphLaunch(graph, stream));
      }
      finish(stream);
    });
    if (launches == 0) pin_to(cpu);  // CUPTI's threads have started by now, so stay unpinned
    parent.put(1e6 * seconds / burst);
  }
  parent.put(session ? has_all(session->stop(), launches)
                     : tracer == none || bare::stop() == launches);
}

}  // namespace

int main() {
  std::vector<Channel> workers;
  workers.reserve(copies * tracer_count);
  for (std::size_t i = 0; i < copies * tracer_count; ++i) {
    workers.push_back(
        start_worker([&](const Channel& parent) { serve(Tracer{i % tracer_count}, parent); }));
  }
  std::vector<double> times[quit][tracer_count];
  for (const Command command : {eager, in_graph}) {
    for (int round = -1; round < rounds; ++round) {  // the first warms up
      for (std::size_t i = 0; i < workers.size(); ++i) {
        workers[i].put(command);
        const auto us = workers[i].get<double>();
        if (round >= 0) times[command][i % tracer_count].push_back(us);
      }
    }
  }
  bool is_valid = true;
  for (const Channel& worker : workers) worker.put(quit);
  for (const Channel& worker : workers) is_valid &= expect(worker.get<bool>(), "no launch is lost");
  wait_for_workers();

  fmt::print("{:<24}{:>8}{:>18}\n", "us a launch", "Eager", "In a graph");
  for (std::size_t tracer = 0; tracer < tracer_count; ++tracer) {
    fmt::print("{:<22}", titles[tracer]);
    for (const auto& all : times) {
      const double base = (median(all[bare_first]) + median(all[bare_last])) / 2;
      fmt::print("{:>10.3f}{:>7.3f}x", median(all[tracer]), median(all[tracer]) / base);
    }
    fmt::print("\n");
  }
  for (const auto& all : times) {
    is_valid &= is_steady(median(all[bare_first]), median(all[bare_last]));
  }
  return is_valid ? 0 : 1;
}
