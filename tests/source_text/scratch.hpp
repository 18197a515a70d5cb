// Source files that last for one test case.
#pragma once

#include <autokernel/detail/source/quote.hpp>

#include "support/scratch.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <string>

inline autokernel::Site site_at(const std::string& file, std::uint32_t line,
                                const std::string& macro, std::uint32_t ordinal = 0) {
  autokernel::Site site;
  site.file = file;
  site.line = line;
  site.macro = macro;
  site.ordinal = ordinal;
  return site;
}

inline std::string code_at(const autokernel::Site& site) {
  autokernel::Profile profile;
  profile.sites.push_back(site);
  autokernel::detail::attach_code(profile);
  return profile.sites[0].code;
}

/// The code of a site in a file that holds `text`.
inline std::string code_in(const std::string& text, std::uint32_t line, const std::string& macro,
                           std::uint32_t ordinal = 0) {
  const Scratch scratch;
  return code_at(site_at(scratch.write("kernel.cu", text), line, macro, ordinal));
}

inline std::string loop_code_in(const std::string& text, std::uint32_t line,
                                const std::string& macro) {
  const Scratch scratch;
  autokernel::Profile profile;
  static_cast<autokernel::Place&>(profile.loops.emplace_back()) =
      site_at(scratch.write("kernel.cu", text), line, macro);
  autokernel::detail::attach_code(profile);
  return profile.loops[0].code;
}
