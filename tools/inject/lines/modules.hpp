// Keeps the cubins that the program loads, and finds the one that a function came from.
#pragma once

#include "inject/lines/cuda.hpp"

#include <ptx/cubin.hpp>
#include <ptx/module.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lines {

struct Cubin {
  ptx::CubinSummary summary;  ///< with its functions in order
  std::string bytes;          ///< empty unless it has line information

  [[nodiscard]] bool has_function(const std::string& name) const {
    return std::binary_search(summary.functions.begin(), summary.functions.end(), name);
  }

  /// Parses it once, on the first thread that asks. Throws ptx::Unsupported.
  std::pair<const ptx::DebugInfo&, const ptx::Module&> parsed() {
    const std::lock_guard<std::mutex> lock(mutex);
    if (!debug) debug.emplace(bytes);
    if (!module) module = ptx::parse(debug->ptx());
    return {*debug, *module};
  }

  std::mutex mutex;  ///< guards the rest
  std::optional<ptx::DebugInfo> debug;
  std::optional<ptx::Module> module;
};

/// Thread-safe.
class Modules {
 public:
  using Found = std::vector<std::shared_ptr<Cubin>>;

  /// Returns null if the cubin cannot be read.
  std::shared_ptr<Cubin> loaded(Handle context, const ModuleData& data) {
    auto cubin = std::make_shared<Cubin>();
    try {
      cubin->summary = ptx::summary_of({data.cubin, data.size});
    } catch (const ptx::Unsupported& unsupported) {
      const std::lock_guard<std::mutex> lock(mutex_);
      failure_ = unsupported.what();
      return nullptr;
    }
    if (cubin->summary.has_ptx) cubin->bytes.assign(data.cubin, data.size);
    std::sort(cubin->summary.functions.begin(), cubin->summary.functions.end());
    const std::lock_guard<std::mutex> lock(mutex_);
    entries_[{context, data.id}] = {cubin, nullptr};
    ++loads_in_call.count;
    loads_in_call.id = data.id;
    return cubin;
  }

  /// Returns its cubin, or null if that is unknown.
  std::shared_ptr<Cubin> unloading(Handle context, std::uint32_t id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto node = entries_.extract({context, id});
    return node ? node.mapped().cubin : nullptr;
  }

  void destroying(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    entries_.erase(entries_.lower_bound({context, 0}), entries_.upper_bound({context, UINT32_MAX}));
  }

  // CUPTI does not give a cubin's CUmodule. But the driver loads a cubin during the call that makes
  // its module or, under lazy loading, that first takes a function from it.

  static void begin_call() { loads_in_call.count = 0; }

  void end_call(Handle context, Handle module) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = entries_.find({context, loads_in_call.id});
    if (loads_in_call.count == 1 && found != entries_.end()) found->second.module = module;
  }

  /// The cubins that have this function. If `module` is known to be one of them, only that one.
  Found with_function(Handle context, const std::string& name, Handle module = nullptr) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    Found found;
    for (const auto& [key, entry] : entries_) {
      if (key.first != context || !entry.cubin->has_function(name)) continue;
      if (module != nullptr && entry.module == module) return {entry.cubin};
      if (module == nullptr || entry.module == nullptr) found.push_back(entry.cubin);
    }
    return found;
  }

  /// Why some cubin could not be read, or nothing.
  std::string failure() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return failure_;
  }

 private:
  struct Entry {
    std::shared_ptr<Cubin> cubin;
    Handle module;  ///< null if unknown
  };

  struct Loads {
    int count;
    std::uint32_t id;  ///< of the last
  };

  static inline thread_local Loads loads_in_call{};

  mutable std::mutex mutex_;
  std::map<std::pair<Handle, std::uint32_t>, Entry> entries_;  ///< by context and CUPTI's id
  std::string failure_;
};

}  // namespace lines
