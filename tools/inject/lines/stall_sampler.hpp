// `autokernel run --stalls`: samples where the GPU's warps are, and why they wait.
#pragma once

#include "inject/lines/modules.hpp"
#include "inject/lines/pc_sampling.hpp"

#include <ptx/statements.hpp>

#include <autokernel/model/profile.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace lines {

/// Thread-safe, and never destroyed.
class StallSampler {
 public:
  /// Call these two in CUPTI's callbacks for a context.
  void start(Handle context);
  void stop(Handle context);

  /// Only the program's own modules are announced, so a twin's samples are left out.
  void module_loaded(const ModuleData& data, const std::shared_ptr<Cubin>& cubin);

  /// Takes the samples that CUPTI holds. It must be done whenever modules change.
  void collect();

  /// Discards the samples so far.
  void restart();

  void stop_all();
  void add_to(autokernel::Profile& profile);

 private:
  struct Buffer {
    Buffer(std::size_t capacity, std::size_t reasons);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() = default;

    std::vector<pc::Instruction> instructions;
    std::unique_ptr<pc::Stall[]> stalls;  ///< uninitialized, so that only its used pages count
    pc::Data data;
  };

  struct Context {
    std::map<std::uint32_t, std::string> reasons;  ///< by CUPTI's index
    std::unique_ptr<Buffer> configured;            ///< CUPTI's queue, and its last records
    std::unique_ptr<Buffer> taken;
  };

  struct Module {
    std::shared_ptr<Cubin> cubin;
    std::optional<ptx::LineTable> lines = {};  ///< read at the first use
  };

  template <class... Words>
  bool call(const pc::Api::Function& function, Handle context, Words... words);
  bool configure(Handle handle, Context& context);
  void drain(Handle handle, Context& context);
  void add(const Context& context, const pc::Data& data);
  static ptx::SourceLine source_of(Module& module, const std::string& function,
                                   std::uint64_t offset);

  /// Never held during a call to CUPTI, since a module loads under a lock of the driver's.
  std::mutex modules_mutex_;
  std::map<std::uint64_t, Module> modules_;  ///< by CRC

  std::recursive_timed_mutex mutex_;  ///< guards the rest
  pc::Api api_;
  std::map<Handle, Context> contexts_;
  /// By the module's CRC, the function and the offset.
  std::map<std::tuple<std::uint64_t, std::string, std::uint64_t>,
           std::vector<autokernel::NamedValue>>
      samples_;
  ptx::Statements statements_;
  std::string failure_;
  bool has_lost_samples_ = false;
};

}  // namespace lines
