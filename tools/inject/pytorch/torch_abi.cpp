#include <inject/pytorch/torch_abi.hpp>

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>

namespace pytorch {
namespace {

/// c10::IValue.
struct Value {
  Address payload;
  std::uint32_t tag;
};

// c10::impl::SizesAndStrides has the rank, then five sizes and five strides or a pointer to more.
// TensorImpl goes on with the storage offset, the number of elements and the dtype.
constexpr std::size_t inline_rank = 5;
constexpr std::size_t elements_after_rank = 96;
constexpr std::size_t dtype_after_rank = 104;

/// A c10::ListImpl has a std::vector here.
constexpr std::size_t items_offset = 16;

template <class Function>
bool find_function(void* library, const char* symbol, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  return function != nullptr;
}

}  // namespace

/// at::RecordFunctionCallback, which is passed on the stack.
struct TorchAbi::Callbacks {
  StartCallback start;
  EndCallback end;
  double sampling_probability = 1;
  /// Functions, backward functions, TorchScript functions and the user's ranges.
  bool scopes[10] = {true, true, true, false, false, false, false, true};
  bool needs_inputs = true;
  char zeros[61] = {};  ///< for the other flags, and any members that a later release appends
};

bool TorchAbi::find_tensor_layout() {
  const CheckedMemory memory;
  const auto offset = CheckedMemory::find_offset(160, [&](std::size_t at) {
    const Address rank = known_tensor_ + at;
    const auto words = memory.read<std::array<std::int64_t, 8>>(rank);
    return words && (*words)[0] == 2 && (*words)[1] == 3 && (*words)[2] == 5 &&
           (*words)[1 + inline_rank] == 11 && (*words)[2 + inline_rank] == 2 &&
           memory.read(rank + elements_after_rank) == 15U &&
           memory.read<std::uint16_t>(rank + dtype_after_rank) == 7;
  });
  rank_offset_ = offset.value_or(0);
  dense_vtable_ = memory.read(known_tensor_).value_or(0);
  return offset.has_value();
}

void TorchAbi::probe(const Record& record) {
  const CheckedMemory memory;
  const Address base = address_of(&record);
  const std::string_view op = name(record);
  if (op == "aten::dropout" && memory.read(base + thread_offset) == this_thread() &&
      memory.read<Scope>(base + scope_offset) == Scope::function) {
    const auto holds_inputs = [&](std::size_t at) {
      const auto values = memory.read<std::array<Value, 3>>(memory.read(base + at).value_or(0));
      // The debug handle follows the forward thread, and is -1.
      if (!values || memory.read(base + at + 8) != 3U ||
          memory.read<std::int64_t>(base + at + forward_thread_after_inputs + 24) != -1) {
        return false;
      }
      const auto& [tensor, probability, train] = *values;
      tags_ = {tensor.tag, probability.tag, train.tag, 0, 0};
      return tensor.payload == known_tensor_ && read<double>(address_of(&probability)) == 0.25;
    };
    inputs_offset_ = CheckedMemory::find_offset(320, holds_inputs).value_or(0);
  } else if (op == "aten::permute" && inputs_offset_ != 0) {
    const auto list = memory.read<Value>(read(base + inputs_offset_) + sizeof(Value));
    const auto ends =
        memory.read<std::array<Address, 2>>(list.value_or(Value{}).payload + items_offset);
    if (!list || !ends || (*ends)[1] - (*ends)[0] != 2 * sizeof(Value)) return;
    const auto axes = memory.read<std::array<Value, 2>>((*ends)[0]);
    if (!axes || (*axes)[0].payload != 1 || (*axes)[1].payload != 0) return;
    tags_.integer = (*axes)[0].tag;
    tags_.list = list->tag;
  }
}

std::string TorchAbi::bind(const char* library, Address tensor,
                           const std::function<void()>& run_ops) {
  void* torch = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  std::uint64_t (*add_local)(Callbacks) = nullptr;
  void (*remove)(std::uint64_t) = nullptr;
  const bool has_functions =
      torch != nullptr && find_function(torch, "_ZNK2at14RecordFunction4nameEv", name_) &&
      find_function(torch, "_ZN2at14RecordFunction15currentThreadIdEv", this_thread_) &&
      find_function(torch, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", add_global_) &&
      find_function(torch, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE",
                    add_local) &&
      find_function(torch, "_ZN2at14removeCallbackEm", remove) &&
      find_function(torch, "_ZN2at15disableCallbackEm", disable_) &&
      find_function(torch, "_ZN2at16reenableCallbackEm", enable_);
  if (has_functions)
    undefined_tensor_ = address_of(dlsym(torch, "_ZN3c1019UndefinedTensorImpl10_singletonE"));
  if (undefined_tensor_ == 0) {
    static_cast<void>(dlerror());
    return "PyTorch's library lacks a function that autokernel calls";
  }
  known_tensor_ = tensor;
  if (!find_tensor_layout()) return "tensors have a layout that autokernel does not know";

  static TorchAbi* probed = nullptr;
  probed = this;
  const auto start = [](const Record& record) {
    probed->probe(record);
    return std::unique_ptr<ObserverContext>();
  };
  const std::uint64_t handle = add_local({start, nullptr});
  run_ops();
  remove(handle);
  return tags_.list != 0 ? "" : "ops have a layout that autokernel does not know";
}

std::uint64_t TorchAbi::add_callbacks(StartCallback start, EndCallback end) const {
  return add_global_({start, end});
}

void TorchAbi::switch_callbacks(std::uint64_t handle, bool on) const {
  (on ? enable_ : disable_)(handle);
}

void TorchAbi::read_tensor(Address tensor, OpCall& call) const {
  if (tensor == undefined_tensor_ || tensor == 0) return;
  const Address start = tensor + rank_offset_;
  const auto rank = read<std::size_t>(start);
  const auto* sizes =
      pointer_to<const std::int64_t>(rank <= inline_rank ? start + 8 : read(start + 8));
  const auto dtype = read<std::uint16_t>(start + dtype_after_rank);
  call.add_tensor(dtype < std::size(dtypes) ? dtypes[dtype] : DType{}, rank,
                  read(tensor) == dense_vtable_ ? sizes : nullptr,
                  sizes + std::max(rank, inline_rank));
}

void TorchAbi::read_list(Address list, OpCall& call) const {
  const auto* item = pointer_to<const Value>(read(list + items_offset));
  const auto* const end = pointer_to<const Value>(read(list + items_offset + 8));
  const bool has_numbers = item == end || item->tag == tags_.integer || item->tag == tags_.boolean;
  call.add_argument(has_numbers ? OpCall::Kind::integers : OpCall::Kind::tensors);
  for (; item != end; ++item) {
    if (has_numbers) {
      call.add_number(item->tag == tags_.boolean ? read<std::uint8_t>(address_of(item))
                                                 : read<std::int64_t>(address_of(item)));
    } else if (item->tag == tags_.tensor) {
      read_tensor(item->payload, call);
    }
  }
}

void TorchAbi::read_arguments(const Record& record, OpCall& call) const {
  using Kind = OpCall::Kind;
  const Address inputs = address_of(&record) + inputs_offset_;
  const auto* value = pointer_to<const Value>(read(inputs));
  call.clear();
  for (const Value* const end = value + read<std::size_t>(inputs + 8); value != end; ++value) {
    if (value->tag == tags_.tensor) {
      call.add_argument(Kind::tensor);
      read_tensor(value->payload, call);
    } else if (value->tag == tags_.list) {
      read_list(value->payload, call);
    } else if (value->tag == tags_.integer) {
      call.add_argument(Kind::integer);
      call.add_number(read<std::int64_t>(address_of(value)));
    } else if (value->tag == tags_.boolean) {
      call.add_argument(Kind::boolean);
      call.add_number(read<std::uint8_t>(address_of(value)));
    } else {
      call.add_argument(value->tag == tags_.real ? Kind::real : Kind::other);
    }
  }
}

}  // namespace pytorch
