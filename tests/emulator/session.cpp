// Implements session.hpp.
#include "emulator/session.hpp"

#include <autokernel/profile.hpp>

autokernel::Profile profile_of(const Work& work, std::size_t max_rows) {
  autokernel::SessionOptions options;
  options.max_rows = max_rows;
  autokernel::Session session(options);
  work();
  return session.stop();
}

autokernel::Profile launches_of(const Work& work, std::size_t max_launches) {
  autokernel::SessionOptions options;
  options.per_launch = true;
  options.max_launches = max_launches;
  autokernel::Session session(options);
  work();
  return session.stop();
}

void in_op(const std::string& name, const Work& work) {
  const autokernel::OpRange range(name);
  work();
}

std::string report_of(const autokernel::Profile& profile) {
  std::string text;
  autokernel::ReportOptions options{&text};
  options.full = true;
  autokernel::print_report(profile, options);
  return text;
}

double wasted_in(const autokernel::Profile& profile, const std::string& where) {
  return autokernel::wasted(profile, where);
}

#ifndef ON_GPU
#include <autokernel/emulate.hpp>

static __global__ void late_kernel(unsigned n) {
  AK_KERNEL(n);
  AK_FOR(int i = 0; i < 2; ++i) {
    AK_MASK(blockIdx.x * 32 + threadIdx.x < n);
  }
}

void launch_after_profile_hpp() { autokernel::launch(late_kernel, {4, 32}, 100); }
#endif
