// What kind of work a kernel does, judged by its name.
#pragma once

#include <autokernel/model/op_type.hpp>

#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN

struct TypeRule {
  std::string pattern;
  OpType type = OpType::other;
};

inline OpType classify(std::string_view name) {
  if (name.find("gemm") != std::string_view::npos) return OpType::matmul;
  return name.find("softmax") != std::string_view::npos ? OpType::softmax : OpType::other;
}

AK_DETAIL_NAMESPACE_END
