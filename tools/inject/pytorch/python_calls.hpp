// Names the call of a module or of a Triton kernel from its Python arguments. All of it needs the
// GIL.
#pragma once

#include <common/pytorch/op_call.hpp>
#include <inject/pytorch/python_objects.hpp>
#include <inject/pytorch/sites.hpp>

#include <autokernel/detail/ranges/range_key.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace pytorch {

/// What `_describe.py` says of a module or a Triton kernel.
struct Callee {
  Owned reference;  ///< weak, to notice when another object has taken its address
  std::uint64_t id = 0;
  std::string title;  ///< such as "LlamaMLP(x)"
  const RangeSite* site = nullptr;
  std::uint64_t size = 0;
  /// Of a kernel. Those that select its variant have their names, and the others "".
  std::vector<std::string> constants;
  std::vector<std::string> others;  ///< the names of the other parameters
};

class PythonCalls {
 public:
  /// `describe(object)` returns a list of Callee's fields. `set_eval_frame` is Dynamo's.
  void bind(PyObject* describe, PyObject* set_eval_frame);

  /// `tensor_type` is torch.Tensor, whose objects have their TensorImpl at `offset`.
  void bind_tensors(PyObject* tensor_type, std::size_t offset);

  /// Null on failure. Python's error is then still set if the program must see it, as after Ctrl-C.
  const Callee* find(PyObject* object);

  /// `arguments` is a tuple, and `keywords` a dict.
  void add_name(autokernel::detail::RangeKey& key, const Callee& callee, PyObject* arguments,
                PyObject* keywords);

 private:
  void describe(PyObject* object);
  void add_value(autokernel::detail::RangeKey& key, PyObject* value, int depth);
  void add_items(autokernel::detail::RangeKey& key, PyObject* sequence, int depth);
  void add_named(autokernel::detail::RangeKey& key, std::string_view name, PyObject* value,
                 int depth);
  [[nodiscard]] bool is_tensor(PyObject* value) const;

  PyObject* describe_ = nullptr;
  PyObject* set_eval_frame_ = nullptr;
  PyObject* tensor_type_ = nullptr;
  std::size_t tensor_offset_ = 0;
  std::unordered_map<PyObject*, Callee> callees_;
  std::size_t size_to_purge_ = 1024;
  OpCall tensors_;  ///< reused
};

}  // namespace pytorch
