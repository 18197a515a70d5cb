#include "cupti/recording.hpp"

#include "fake/runtime.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

namespace fake {
namespace {

using Line = std::vector<std::string>;

/// Reads a line's numbers from left to right.
class Fields {
 public:
  Fields(const Line& line, std::size_t first) : line_(line), at_(first) {}

  std::uint64_t wide() { return std::stoull(line_.at(at_++)); }
  std::uint32_t narrow() { return static_cast<std::uint32_t>(wide()); }
  /// The recorded program had one context at a time.
  void* context() { return wide() != 0 ? current_context() : nullptr; }

 private:
  const Line& line_;
  std::size_t at_;
};

void play_call(const Line& line) {
  Fields fields(line, 2);
  const std::uint32_t id = fields.narrow();
  cupti::CallData call{};
  call.returning = line[0] == "leave" ? 1 : 0;
  call.correlation = fields.narrow();
  call.context = fields.context();
  cupti::HandleParameters handles{handle_of(fields.wide()), handle_of(fields.wide())};
  const cupti::InstantiateParameters made{&handles.first, handles.second};
  const auto status = static_cast<int>(fields.narrow());
  call.status = &status;
  call.function = line.back().c_str();
  call.parameters = &handles;
  if (line.back().rfind("cuGraphInstantiate", 0) == 0) call.parameters = &made;
  announce_call(id, call);
}

void play_resource(const Line& line) {
  Fields fields(line, 2);
  const std::uint32_t id = fields.narrow();
  void* context = fields.context();
  const Number node = fields.wide();
  announce_resource(id, context, node, fields.wide());
}

void play_graph(const Line& line) {
  Fields fields(line, 1);
  const Number graph = fields.wide();
  std::vector<GraphNode> nodes(fields.wide());
  for (GraphNode& node : nodes)
    node = {fields.wide(), static_cast<int>(fields.narrow()), fields.wide()};
  define_graph(graph, nodes);
}

void play_kernel(const Line& line) {
  Fields fields(line, 2);
  cupti::KernelRecord record{};
  record.kind = cupti::kernel_kind;
  record.name = line[1].c_str();
  record.correlation = fields.narrow();
  record.start = fields.wide();
  record.end = fields.wide();
  record.device = fields.narrow();
  record.context = fields.narrow();
  record.stream = fields.narrow();
  record.grid_id = fields.wide();
  record.graph_node = fields.wide();
  for (std::uint32_t& size : record.grid) size = fields.narrow();
  for (std::uint32_t& size : record.block) size = fields.narrow();
  add_record(record);
}

void play_transfer(const Line& line) {
  Fields fields(line, 1);
  add_record(cupti::TransferRecord{fields.narrow(),
                                   static_cast<std::uint8_t>(fields.narrow()),
                                   {},
                                   fields.wide(),
                                   fields.wide(),
                                   fields.wide(),
                                   0,
                                   fields.narrow(),
                                   fields.narrow()});
}

/// A line that names no thread belongs to the first thread.
std::string thread_of(const Line& line) {
  return line[0] == "graph" || line[0] == "kernel" || line[0] == "transfer" ? "0" : line.at(1);
}

/// Plays one thread's lines, each in its turn, up to the end of the range that the thread is in.
void play_thread(const std::vector<Line>& lines, const std::string& thread,
                 std::atomic<std::size_t>& turn) {
  for (std::size_t at = turn; at < lines.size(); at = turn) {
    const Line& line = lines[at];
    if (thread_of(line) != thread) {
      std::this_thread::yield();
      continue;
    }
    if (line[0] == "pop") return;
    if (line[0] == "push") {
      in_op(line.at(2), [&] {
        ++turn;
        play_thread(lines, thread, turn);
      });
    }
    if (line[0] == "enter" || line[0] == "leave") play_call(line);
    if (line[0] == "resource") play_resource(line);
    if (line[0] == "graph") play_graph(line);
    if (line[0] == "kernel") play_kernel(line);
    if (line[0] == "transfer") play_transfer(line);
    ++turn;
  }
}

}  // namespace

Recording::Recording(const std::string& file, const std::string& scenario) {
  std::ifstream stream(file);
  bool inside = false;
  for (std::string text; std::getline(stream, text);) {
    std::istringstream words(text);
    const Line line{std::istream_iterator<std::string>(words), {}};
    if (line.size() < 2) continue;
    if (line[0] == "scenario") {
      inside = line[1] == scenario;
    } else if (inside) {
      lines_.push_back(line);
    }
  }
}

Profile Recording::play() const {
  std::set<std::string> names;
  for (const Line& line : lines_) names.insert(thread_of(line));
  const auto play_all = [&] {
    std::atomic<std::size_t> turn{0};
    std::vector<std::thread> threads;
    threads.reserve(names.size());
    for (const std::string& name : names) {
      threads.emplace_back([&] {
        use_device();
        play_thread(lines_, name, turn);
      });
    }
    for (std::thread& thread : threads) thread.join();
  };
  // No counters, or their stream might have the number of a recorded one.
  return profile_of(play_all, with(&Options::masks, false, with(&Options::loops, false)));
}

std::vector<Line> Recording::lines(const std::string& event) const {
  std::vector<Line> found;
  std::copy_if(lines_.begin(), lines_.end(), std::back_inserter(found),
               [&](const Line& line) { return line[0] == event; });
  return found;
}

}  // namespace fake
