// Short labels for kernel names.
#pragma once

#include <autokernel/names/classify.hpp>
#include <autokernel/names/demangle.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

struct LabelRule {
  std::string pattern;
  std::string label;
};

inline std::vector<LabelRule> sampling_rules() { return {}; }

class KernelNameShortener {
 public:
  KernelNameShortener() = default;
  explicit KernelNameShortener(std::vector<LabelRule> labels, std::vector<TypeRule> types = {})
      : labels_(std::move(labels)), types_(std::move(types)) {}

  std::string operator()(std::string_view name) const { return detailed(name); }
  std::string detailed(std::string_view name) const {
    std::string text = detail::demangle(name);
    if (text.rfind("void ", 0) == 0) text.erase(0, 5);
    return text.substr(0, text.find('(')).substr(0, 40);
  }
  OpType classify(std::string_view name) const { return autokernel::classify(name); }

 private:
  std::vector<LabelRule> labels_;
  std::vector<TypeRule> types_;
};

AK_DETAIL_NAMESPACE_END
