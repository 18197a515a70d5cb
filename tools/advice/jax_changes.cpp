// The changes that a JAX program makes for the library's findings.
#include <advice/rules.hpp>

#include <algorithm>

namespace advice {
namespace {

/// XLA names its ranges after the function that was compiled, such as "jit(step)/add".
bool is_jax(const Profile& profile) {
  return profile.source == "jax" ||
         std::any_of(profile.ops.begin(), profile.ops.end(), [](const Op& op) {
           return starts_with(op.name, "jit(") || starts_with(op.name, "jit_");
         });
}

struct Change {
  Cause cause;
  const char* text;
  const char* code;
};

constexpr Change changes[] = {
    {Cause::launch_bound,
     "Compile the whole step as one function, and run loops inside it with jax.lax.scan. A larger "
     "batch helps too.",
     "step = jax.jit(step)"},
    {Cause::host_gap,
     "Do that work once, or inside the compiled step, or on another thread. If the step is "
     "compiled again and again, keep its shapes and static arguments fixed.",
     "future = executor.submit(work)  # a ThreadPoolExecutor; future.result() a step later"},
    {Cause::sync, "Keep the values on the GPU, and read them only now and then.",
     "if i % 100 == 0: print(loss)  # no float(loss) or block_until_ready() in each step"},
    {Cause::pageable_copy, "Copy what never changes only once, and send each batch a step ahead.",
     "next_batch = jax.device_put(host_batch)"},
    {Cause::exposed_copy, "Send the next batch while this step computes.",
     "next_batch = jax.device_put(host_batch)"},
    {Cause::allocator, "Let XLA keep its pool of memory: start the program without this variable.",
     "unset XLA_PYTHON_CLIENT_ALLOCATOR"},
    {Cause::communication,
     "Let XLA overlap collectives with other kernels, or give each GPU a larger batch.",
     "export XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true"},
    {Cause::no_tensor_cores, "Allow TF32, and remove any precision=\"highest\" from the products.",
     "jax.config.update(\"jax_default_matmul_precision\", \"tensorfloat32\")"}};

}  // namespace

void give_jax_changes(ProgramContext& context) {
  if (context.split.is_pytorch || !is_jax(context.profile)) return;
  for (Finding& finding : context.findings) {
    for (const Change& change : changes) {
      if (change.cause != finding.cause) continue;
      finding.text.change = change.text;
      finding.text.code = change.code;
    }
    if (finding.cause == Cause::no_tensor_cores && finding.argument != "tf32") {
      finding.text.change = "Cast the inputs of the products to 16 bits.";
      finding.text.code =
          finding.argument == "bf16" ? "x = x.astype(jnp.bfloat16)" : "x = x.astype(jnp.float16)";
    }
  }
}

}  // namespace advice
