// The libFuzzer target. Any input must give a Failure or a consistent profile, whatever the size of
// the input buffer. tests/command/fuzz/run builds it.
#include <cli/failure.hpp>
#include <cli/import/readers.hpp>

#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace {

using command::import::Input;

class Bytes : public command::import::Source {
 public:
  explicit Bytes(std::string_view bytes) : rest_(bytes) {}

  std::size_t read(char* out, std::size_t capacity) override {
    const std::size_t size = rest_.copy(out, capacity);
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
};

void require(bool holds, const char* invariant) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", invariant);
  std::abort();
}

std::optional<autokernel::Profile> load(std::string_view bytes) {
  try {
    return command::import::read_file(std::make_unique<Bytes>(bytes), "input").profile;
  } catch (const command::Failure& failure) {
    const std::string_view message = failure.what();
    require(message.substr(0, 6) == "input:" && message.size() < 1000, "a short, named message");
    return std::nullopt;
  }
}

void check_sums(const autokernel::Profile& profile) {
  std::uint64_t kernels_ns = 0;
  for (const autokernel::Kernel& kernel : profile.kernels) {
    std::uint64_t calls = 0;
    for (const autokernel::KernelSplit& split : kernel.splits) calls += split.calls;
    require(calls == kernel.calls, "splits add up to their kernel");
    kernels_ns += kernel.total_ns.value_or(0);
  }
  require(profile.run.gpu_busy_ns.value_or(0) <= kernels_ns, "busy time is within kernel time");
  require(profile.run.gpu_idle_ns <= profile.run.wall_ns, "idle time is within wall time");
  for (const autokernel::Op& op : profile.ops)
    require(op.gpu_ns <= op.inclusive_ns && op.inclusive_ns <= kernels_ns, "ops nest");
}

}  // namespace

// These replace the naming rules of library.cpp, which would take most of the time.
#ifdef AK_DETAIL_USES_LINKED_RUNTIME
std::string autokernel::detail::legend_label_of(std::string_view, const std::vector<LabelRule>&) {
  return "label";
}
autokernel::OpType autokernel::detail::op_type_of_name(std::string_view,
                                                       const std::vector<TypeRule>&) {
  return {};
}
#endif

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::optional<autokernel::Profile> profile = load(bytes);
  if (!profile) return 0;
  const bool is_ours = bytes.find("version") != std::string_view::npos;
  const bool is_plain = bytes.find('\0') == std::string_view::npos && bytes[0] != '\x1F' &&
                        static_cast<unsigned char>(bytes[0]) < 0x80;
  if (!is_ours && is_plain) check_sums(*profile);

  const std::string saved = autokernel::detail::to_json(*profile);
  const std::optional<autokernel::Profile> again = load(saved);
  require(again && again->kernels.size() == profile->kernels.size(), "what was saved loads");

  if (!is_plain) return 0;
  Input small_buffer(std::make_unique<Bytes>(bytes), 16 + (size % 16));
  auto read =
      command::import::is_json(bytes) ? command::import::read_json : command::import::read_csv;
  if (command::import::is_proton_trace(bytes)) read = command::import::read_proton_trace;
  if (command::import::is_proton(bytes)) read = command::import::read_proton;
  const autokernel::Profile rebuffered = read(small_buffer).profile;
  require(autokernel::detail::to_json(rebuffered) == saved, "the buffer's size does not matter");
  return 0;
}
