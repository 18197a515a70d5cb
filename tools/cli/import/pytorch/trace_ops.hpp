// Gives each of a trace's ranges its name and its work.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/pytorch/trace_arguments.hpp>
#include <cli/import/pytorch/trace_event.hpp>
#include <cli/import/tally.hpp>
#include <cli/import/text.hpp>
#include <common/pytorch/op_key.hpp>
#include <common/pytorch/op_work.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace command::import {

/// One op with one amount of work. Calls of one name may differ in it, as by a convolution's
/// stride.
struct OpVariant {
  std::uint32_t op;  ///< its number in the Tally
  const pytorch::Formula* formula;
  double flops;
  double bytes;
  std::string dtype;
};

class TraceOps {
 public:
  /// Counts a call in `tally`, and returns the number of its variant.
  std::uint32_t add(const TraceEvent& event, Tally& tally) {
    text_ = event[Field::name];
    for (const Field field :
         {Field::input_dims, Field::input_types, Field::input_strides, Field::input_values}) {
      text_ += '\0';
      text_ += event[field];
    }
    auto known = by_text_.find(text_);
    if (known == by_text_.end()) {
      if ((cached_bytes_ += text_.size() + 64) > max_cached_bytes) {
        by_text_.clear();
        cached_bytes_ = 0;
      }
      known = by_text_.emplace(text_, variant_of(event, tally)).first;
    }
    tally.add_op_call(variants_[known->second].op);
    return known->second;
  }

  const OpVariant& operator[](std::uint32_t number) const { return variants_[number]; }

 private:
  static constexpr std::size_t max_cached_bytes = 16 * mebibyte;

  static std::string name_of(const TraceEvent& event, const pytorch::OpCall& call) {
    const std::string_view bare = event[Field::name].empty() ? "(unnamed)" : event[Field::name];
    std::string name;
    if (event[Field::input_dims].empty() || (ends_with(bare, "]") && contains(bare, ")["))) {
      name = bare;  // it has no shapes, or is one of our own ranges
    } else {
      pytorch::RangeKey key;
      key.add(pytorch::KeyToken::title, bare);
      pytorch::add_arguments(key, call);
      autokernel::detail::format_key(name, key.data(), key.size());
    }
    return clipped(name, Tally::max_op_name_bytes);
  }

  std::uint32_t variant_of(const TraceEvent& event, Tally& tally) {
    const pytorch::OpCall call = arguments_of(event);
    const std::uint32_t op = tally.op(name_of(event, call));
    const pytorch::Formula* formula =
        op != Tally::other_op ? pytorch::formula_of(event[Field::name]) : nullptr;
    const pytorch::OpWork work = formula != nullptr ? work_of(*formula, call) : pytorch::OpWork{};
    const auto [at, is_new] = numbers_.try_emplace({op, work.flops, work.bytes}, variants_.size());
    if (is_new) variants_.push_back({op, formula, work.flops, work.bytes, std::string(work.dtype)});
    return at->second;
  }

  std::vector<OpVariant> variants_;
  std::map<std::tuple<std::uint32_t, double, double>, std::uint32_t> numbers_;
  std::unordered_map<std::string, std::uint32_t> by_text_;  ///< so that most events are not parsed
  std::size_t cached_bytes_ = 0;
  std::string text_;
};

}  // namespace command::import
