#include <cli/import/readers.hpp>

#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/names/shortener.hpp>

namespace command::import {

std::string demangled(std::string_view name) { return autokernel::detail::demangle(name); }
std::string short_name_of(std::string_view name) { return autokernel::KernelNameShortener{}(name); }
autokernel::OpType op_type_of(std::string_view name) { return autokernel::classify(name); }

}  // namespace command::import
