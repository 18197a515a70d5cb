// Implements harness.hpp.
#include "gpu/harness.hpp"

#include <autokernel/profile.hpp>

#include <cuda_runtime_api.h>

#include <vector>

namespace gpu_test {
namespace {

/// The one row that `matches`. `label` names a row in the failure message.
template <class Row, class Label, class Matches>
const Row& only(const std::vector<Row>& rows, std::string_view wanted, Label label,
                Matches matches) {
  std::vector<const Row*> found;
  std::string present;
  for (const Row& row : rows) {
    present += "\n    \"" + label(row) + '"';
    if (matches(row)) found.push_back(&row);
  }
  REQUIRE_MESSAGE(found.size() == 1, "looked for \"", std::string(wanted), "\" among:", present);
  return *found.front();
}

template <class Row, class Base>
const Row& only_equal(const std::vector<Row>& rows, std::string Base::* field,
                      std::string_view wanted) {
  return only(
      rows, wanted, [&](const Row& row) { return row.*field; },
      [&](const Row& row) { return row.*field == wanted; });
}

template <class Row, class Base>
const Row& only_containing(const std::vector<Row>& rows, std::string Base::* field,
                           std::string_view wanted) {
  return only(
      rows, wanted, [&](const Row& row) { return row.*field; },
      [&](const Row& row) { return contains(row.*field, wanted); });
}

template <class Row, class Base>
Count sum_of(const std::vector<Row>& rows, Count Base::* field) {
  Count sum = 0;
  for (const Row& row : rows) sum += row.*field;
  return sum;
}

}  // namespace

Profile profile_of(const Work& work, Without without) {
  autokernel::SessionOptions options;
  options.masks = without != Without::masks;
  options.loops = without != Without::loops;
  options.cupti = without != Without::cupti;
  static_cast<void>(cudaGetLastError());  // an earlier case's failure is not this one's

  autokernel::Session session{options};
  work();
  Profile profile = session.stop();
  REQUIRE(cudaGetLastError() == cudaSuccess);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  return profile;
}

void in_op(const std::string& name, const Work& work) {
  const autokernel::OpRange range(name);
  work();
}

std::string report_of(const Profile& profile) {
  std::string text;
  autokernel::ReportOptions options;
  options.out = &text;
  options.full = true;
  autokernel::print_report(profile, options);
  return text;
}

std::string warnings_of(const Profile& profile) {
  std::string text;
  for (const std::string& warning : profile.warnings) text += "\n    warning: " + warning;
  return text;
}

const autokernel::Site& site_of(const Profile& profile, std::string_view macro, unsigned ordinal) {
  INFO(warnings_of(profile));
  return only(
      profile.sites, macro, [](const autokernel::Site& site) { return site.macro; },
      [&](const autokernel::Site& site) { return site.macro == macro && site.ordinal == ordinal; });
}

const autokernel::Loop& loop_of(const Profile& profile, std::string_view macro) {
  INFO(warnings_of(profile));
  return only_equal(profile.loops, &autokernel::Loop::macro, macro);
}

const autokernel::Op& op_of(const Profile& profile, std::string_view name) {
  return only_equal(profile.ops, &autokernel::Op::name, name);
}

const autokernel::Kernel& kernel_of(const Profile& profile, std::string_view part_of_name) {
  INFO(warnings_of(profile));
  return only_containing(profile.kernels, &autokernel::Kernel::name, part_of_name);
}

const autokernel::Transfer& transfer_of(const Profile& profile, std::string_view kind) {
  return only_equal(profile.transfers, &autokernel::Transfer::kind, kind);
}

const autokernel::KernelSplit& split_under(const autokernel::Kernel& kernel, std::string_view op) {
  return only_equal(kernel.splits, &autokernel::KernelSplit::op, op);
}

const autokernel::SiteSplit& split_under(const autokernel::Site& site, std::string_view op) {
  return only_equal(site.splits, &autokernel::SiteSplit::op, op);
}

const autokernel::SiteSplit& split_from(const autokernel::Site& site,
                                        std::string_view part_of_kernel_name) {
  return only_containing(site.splits, &autokernel::SiteSplit::kernel, part_of_kernel_name);
}

const autokernel::SiteSplit& split_with(const autokernel::Site& site, std::int64_t first_value) {
  const auto value_of = [](const autokernel::SiteSplit& split) {
    return split.values.empty() ? "no values" : std::to_string(split.values.front().value);
  };
  const std::string wanted = std::to_string(first_value);
  return only(site.splits, wanted, value_of,
              [&](const autokernel::SiteSplit& split) { return value_of(split) == wanted; });
}

const autokernel::Site& expect_site(const Profile& profile, std::string_view macro, Count total,
                                    Count false_count) {
  const autokernel::Site& site = site_of(profile, macro);
  INFO(std::string(macro), warnings_of(profile));
  CHECK(site.exact);
  CHECK(site.total == total);
  CHECK(site.false_count == false_count);
  CHECK(sum_of(site.splits, &autokernel::Elements::total) == site.total);
  CHECK(sum_of(site.splits, &autokernel::Elements::false_count) == site.false_count);
  CHECK(sum_of(site.splits, &autokernel::Elements::bytes) == site.bytes);
  return site;
}

const autokernel::Loop& expect_loop(const Profile& profile, std::string_view macro,
                                    ExpectedTrips expected) {
  const autokernel::Loop& loop = loop_of(profile, macro);
  INFO(std::string(macro), warnings_of(profile));
  CHECK(loop.exact);
  CHECK(loop.entries == expected.entries);
  CHECK(loop.trips == expected.trips);
  CHECK(loop.min_trips == expected.fewest);
  CHECK(loop.max_trips == expected.most);
  CHECK(sum_of(loop.histogram, &autokernel::Bucket::count) == loop.entries);
  CHECK(sum_of(loop.splits, &autokernel::Trips::entries) == loop.entries);
  CHECK(sum_of(loop.splits, &autokernel::Trips::trips) == loop.trips);
  return loop;
}

void expect_ledger(const Profile& profile, Count launches) {
  INFO(warnings_of(profile));
  REQUIRE(profile.ledger.has_value());
  CHECK(profile.source == "cupti");
  CHECK(profile.ledger->launched == launches);
  CHECK(profile.ledger->timed == launches);
  CHECK(profile.ledger->untimed == 0);
  CHECK(profile.ledger->dropped == 0);
  CHECK(profile.ledger->unaccounted == 0);
  CHECK(sum_of(profile.kernels, &autokernel::Timing::calls) == launches);
}

}  // namespace gpu_test
