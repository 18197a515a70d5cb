// Parses a kernel's name once into all the parts that rules match against.
#pragma once

#include <autokernel/detail/names/arguments.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/names/pattern.hpp>

#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// Functions that only run the functor or kernel class in their template arguments.
inline constexpr const char* launchers =
    "^kernel$|^kernel#$|^device_kernel$|^kentry$|^global_kernel$|^kernel_entry$|^static_kernel$|"
    "^kernel_agent$|^elementwise_kernel|^vectorized_elementwise|^unrolled_elementwise|"
    "^vectorized_templated_elementwise|^index_elementwise_kernel|^scatter_gather_elementwise|"
    "^reduce_kernel$|^multi_tensor_apply_kernel|^kernel_pointwise_apply|^eigen_meta_kernel|"
    "^for_range_elemwise|^vectorized_kernel$|^vectorized_broadcast_kernel|"
    "^elementwise_broadcast_kernel|^cuda_parallel_launch|^launch_global$|^k_bin_bcast|"
    "^unary_op_kernel|^transform_kernel$|^for_each_kernel$|^mxnet_generic_kernel";

/// Template arguments that wrap or accompany the operation, and do not name it.
inline constexpr const char* wrapper_arguments =
    "^gpu_kernel|^gpu_index_kernel|unary_functor$|^binary_functor$|^reduce_op$|^func_wrapper|"
    "tensor_list|^enable_|^array$|^tuple$|offset_calculator|^load_with|^store_with|^policy|"
    "^tensor$|^tensor_evaluator|^tensor_assign_op|^tensor_map$|^tensor_cwise|^make_pointer|"
    "^gpu_device|^dsizes|^broadcast_args|^parallel_for|^c$|^int$|^integral_constant|^t#$|"
    "^kernel_traits$|^op_wrapper|^gfx";

struct KernelName {
  ParsedName parsed;
  std::vector<Leaf> leaves;
  /// The identifier that says what the kernel does: the function, or what a launcher runs.
  std::string operation;
  NameWords words;
};

inline bool is_operation(const Leaf& leaf) {
  return leaf.kind == Leaf::Kind::name && !Words(leaf.text).contains_any(wrapper_arguments);
}

inline KernelName read_name(std::string_view text) {
  KernelName name;
  name.parsed = parse_name(text);
  const ParsedName& parsed = name.parsed;
  name.leaves = leaves_of(parsed.arguments);
  name.words.whole = Words(parsed.scope + ' ' + parsed.function + ' ' + parsed.arguments + ' ' +
                           parsed.parameters);
  name.words.scope = Words(parsed.scope);
  name.words.function = Words(parsed.function);
  name.words.arguments = Words(parsed.arguments);
  name.words.parameters = Words(parsed.parameters);
  name.operation = parsed.function;
  if (name.words.function.contains_any(launchers)) {
    for (const Leaf& leaf : name.leaves) {
      if (!is_operation(leaf)) continue;
      name.operation = leaf.text;
      break;
    }
  }
  name.words.operation = Words(name.operation);
  return name;
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
