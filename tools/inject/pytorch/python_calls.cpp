#include <inject/pytorch/python_calls.hpp>

#include <common/pytorch/op_key.hpp>
#include <inject/pytorch/shared_state.hpp>

#include <algorithm>

namespace pytorch {
namespace {

/// Bound the time that a large or cyclic argument takes.
constexpr int max_depth = 4;
constexpr ssize_t max_items = 1024;
constexpr int max_items_without_tensors = 16;

bool refers_to(const Callee& callee, PyObject* object) {
  return Owned(python().call(callee.reference.get(), nullptr)).get() == object;
}

std::vector<std::string> texts_in(PyObject* tuple) {
  std::vector<std::string> texts(static_cast<std::size_t>(python().tuple_size(tuple)));
  for (std::size_t i = 0; i < texts.size(); ++i)
    texts[i] = utf8_of(python().tuple_item(tuple, static_cast<ssize_t>(i)));
  return texts;
}

/// Adds "BLOCK=1024". Converting any other type to text could run the program's code.
void add_constant(RangeKey& key, std::string_view name, PyObject* value) {
  const PythonApi& api = python();
  const PyObject* type = type_of(value);
  if (type != api.int_type && type != api.bool_type && type != api.float_type &&
      type != api.text_type)
    return;
  const Owned text(api.to_text(value));
  if (!text) return api.clear_error();
  key.add(KeyToken::label, name);
  key.add(KeyToken::suffix, utf8_of(text.get()).substr(0, 40));
}

}  // namespace

void PythonCalls::bind(PyObject* describe, PyObject* set_eval_frame) {
  describe_ = kept(describe);
  set_eval_frame_ = kept(set_eval_frame);
}

void PythonCalls::bind_tensors(PyObject* tensor_type, std::size_t offset) {
  tensor_type_ = kept(tensor_type);
  tensor_offset_ = offset;
}

void PythonCalls::describe(PyObject* object) {
  const PythonApi& api = python();
  // Inside a compiled function, Dynamo would otherwise try to compile `describe`.
  const Owned dynamo(api.call(set_eval_frame_, api.none, nullptr));
  if (!dynamo) return;
  const Owned rows(api.call(describe_, object, nullptr));
  PyObject* error[3] = {};
  api.fetch_error(&error[0], &error[1], &error[2]);
  api.release(api.call(set_eval_frame_, dynamo.get(), nullptr));
  api.restore_error(error[0], error[1], error[2]);
  if (!rows) return;

  if (callees_.size() >= size_to_purge_) {
    for (auto at = callees_.begin(); at != callees_.end();)
      at = refers_to(at->second, at->first) ? std::next(at) : callees_.erase(at);
    size_to_purge_ = std::max(size_to_purge_, 2 * callees_.size());
  }
  for (ssize_t i = 0; i < api.list_size(rows.get()); ++i) {
    const auto field = [&](ssize_t at) { return api.tuple_item(api.list_item(rows.get(), i), at); };
    Owned reference(api.weak_reference(field(0), nullptr));
    if (!reference) return;
    const std::string_view type = utf8_of(field(3));
    callees_[field(0)] = {
        std::move(reference),
        address_of(field(0)),
        std::string(utf8_of(field(1))),
        type.empty() ? nullptr : site_of_module(utf8_of(field(7)), utf8_of(field(2)), type),
        static_cast<std::uint64_t>(api.to_integer(field(4))),
        texts_in(field(5)),
        texts_in(field(6))};
  }
}

const Callee* PythonCalls::find(PyObject* object) {
  for (const bool is_described : {false, true}) {
    if (is_described) describe(object);
    if (python().error() != nullptr) break;
    const auto known = callees_.find(object);
    if (known != callees_.end() && refers_to(known->second, object)) return &known->second;
  }
  if (python().error() != nullptr && python().error_is(*python().exception_type) != 0)
    python().clear_error();
  return nullptr;
}

bool PythonCalls::is_tensor(PyObject* value) const {
  return tensor_type_ != nullptr && python().is_subtype(type_of(value), tensor_type_) != 0;
}

void PythonCalls::add_named(RangeKey& key, std::string_view name, PyObject* value, int depth) {
  const std::size_t before = key.size();
  key.add(KeyToken::label, name);
  const std::size_t labelled = key.size();
  add_value(key, value, depth);
  if (key.size() == labelled) key.shrink_to(before);
}

void PythonCalls::add_items(RangeKey& key, PyObject* sequence, int depth) {
  const PythonApi& api = python();
  const bool is_tuple = is_a(sequence, py_tuple);
  const auto item = [&](ssize_t i) {
    return (is_tuple ? api.tuple_item : api.list_item)(sequence, i);
  };
  const ssize_t size = (is_tuple ? api.tuple_size : api.list_size)(sequence);
  const bool is_long = size > static_cast<ssize_t>(max_listed_tensors);
  if (is_long && is_tensor(item(0))) {
    tensors_.clear();
    tensors_.add_argument(OpCall::Kind::tensors);
    for (ssize_t i = 0; i < size; ++i) {
      if (is_tensor(item(i)))
        SharedState::instance().torch.read_tensor(read(address_of(item(i)) + tensor_offset_),
                                                  tensors_);
    }
    return add_arguments(key, tensors_);
  }
  const std::size_t before = key.size();
  key.add(KeyToken::opening, is_tuple ? '(' : '[');
  const std::size_t opened = key.size();
  // Of a long list of containers, such as a cache with a pair for each layer, the first stands for
  // all.
  for (ssize_t i = 0; i < std::min<ssize_t>(size, max_items_without_tensors); ++i) {
    add_value(key, item(i), depth + 1);
    if (!is_long || key.size() == opened) continue;
    key.add(KeyToken::label, "items");
    key.add_extent(size);
    break;
  }
  if (key.size() == opened) return key.shrink_to(before);
  key.add(KeyToken::closing, is_tuple ? ')' : ']');
}

void PythonCalls::add_value(RangeKey& key, PyObject* value, int depth) {
  if (value == python().none) return;
  if (is_tensor(value)) {
    tensors_.clear();
    tensors_.add_argument(OpCall::Kind::tensor);
    SharedState::instance().torch.read_tensor(read(address_of(value) + tensor_offset_), tensors_);
    return add_arguments(key, tensors_);
  }
  if (depth == max_depth) return;
  if (is_a(value, py_tuple) || is_a(value, py_list)) return add_items(key, value, depth);
  if (!is_a(value, py_dict)) return;
  const std::size_t before = key.size();
  key.add(KeyToken::opening, '{');
  const std::size_t opened = key.size();
  PyObject* name = nullptr;
  PyObject* item = nullptr;
  for (ssize_t at = 0; at < max_items && key.size() < opened + 128 &&
                       python().next_item(value, &at, &name, &item) != 0;) {
    if (type_of(name) == python().text_type) {
      add_named(key, utf8_of(name).substr(0, 80), item, depth + 1);
    } else {
      add_value(key, item, depth + 1);
    }
  }
  if (key.size() == opened) return key.shrink_to(before);
  key.add(KeyToken::closing, '}');
}

void PythonCalls::add_name(RangeKey& key, const Callee& callee, PyObject* arguments,
                           PyObject* keywords) {
  const PythonApi& api = python();
  const bool is_kernel = callee.site == nullptr;
  add_site(key, callee.site);
  key.add(KeyToken::title, callee.title);
  const auto count =
      static_cast<std::size_t>(is_a(arguments, py_tuple) ? api.tuple_size(arguments) : 0);
  const bool is_summed_up = !is_kernel && count > max_tensor_arguments;
  if (is_summed_up) add_items(key, arguments, 0);
  for (std::size_t i = 0; i < count && !is_summed_up; ++i) {
    PyObject* value = api.tuple_item(arguments, static_cast<ssize_t>(i));
    add_value(key, value, 0);
    if (i < callee.constants.size() && !callee.constants[i].empty())
      add_constant(key, callee.constants[i], value);
  }
  PyObject* keyword = nullptr;
  PyObject* value = nullptr;
  for (ssize_t at = 0; api.next_item(keywords, &at, &keyword, &value) != 0;) {
    if (value == api.none) continue;
    const std::string_view name = utf8_of(keyword);
    add_named(key, name, value, 0);
    // A keyword that is no parameter is an option, such as num_warps.
    if (is_kernel && std::count(callee.others.begin(), callee.others.end(), name) == 0)
      add_constant(key, name, value);
  }
}

}  // namespace pytorch
