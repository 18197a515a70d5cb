// Macros in helpers, templates, lambdas, and kernels with no AK_KERNEL.
#include <autokernel/device.hpp>

#include "gpu/counts/thread_index.cuh"
#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

namespace gpu_test {
namespace {

// Unless a case says otherwise, a launch is 100 elements in 4 blocks of 32.

__global__ void bare_kernel(int* out, int n) {
  const int i = thread_index();
  if (AK_EXIT_IF(i >= n)) return;
  AK_FOR(int k = 0; k < i % 4; ++k) {
    AK_STORE(out + i, k, k == 0);
  }
}

TEST_CASE_ON_GPU("a kernel needs no AK_KERNEL") {
  const DeviceArray<int> out(100);
  const Profile profile =
      profile_of([&] { in_op("bare", [&] { bare_kernel<<<4, 32>>>(out.data(), 100); }); });

  // 25 threads each make 0, 1, 2 and 3 trips.
  const auto& exit = expect_site(profile, "AK_EXIT_IF(i >= n)", 128, 28);
  CHECK(expect_site(profile, "AK_STORE(out + i, k, k == 0)", 150, 75).bytes == 75 * 4);
  expect_loop(profile, "AK_FOR(int k = 0; k < i % 4; ++k)", {100, 150, 0, 3});
  CHECK(split_from(exit, "bare_kernel").op == "bare[]");
}

__global__ void bare_sizes(const int* in) {
  const int i = thread_index();
  AK_READ(in, 1 + i % 4 * 30, i < 100);
}

TEST_CASE_ON_GPU("outside a scope, the lanes of a warp may give different sizes") {
  const Profile profile = profile_of([] { bare_sizes<<<4, 32>>>(nullptr); });
  CHECK(expect_site(profile, "AK_READ(in, 1 + i % 4 * 30, i < 100)", 128, 28).bytes ==
        25 * (1 + 31 + 61 + 91));
}

__device__ void unscoped_helper(int* out, int i, int n) { AK_STORE(out + i, 1, i < n); }

__device__ void scoped_helper(int* out, int i, int n) {
  AK_SCOPE();
  AK_FOR(int k = 0; k < 2; ++k) {
    AK_STORE(out + i, 2, i < n);
  }
}

__device__ __attribute__((noinline)) void called_helper(int* out, int i, int n) {
  AK_SCOPE();
  AK_STORE(out + i, 3, i < n);
}

/// Every thread calls each helper once, and the odd ones twice: 192 calls, 42 of them past 100.
template <class Helper>
__global__ void call_helper(Helper helper, int* out, int n) {
  AK_KERNEL(n);
  const int i = thread_index();
  helper(out, i, n);
  if (AK_MASK(i % 2 == 1)) helper(out, i, n);
}

template <void (*Function)(int*, int, int)>
struct Call {
  __device__ void operator()(int* out, int i, int n) const { Function(out, i, n); }
};

template <void (*Function)(int*, int, int)>
Profile profile_helper() {
  const DeviceArray<int> out(100);
  Profile profile = profile_of([&] { call_helper<<<4, 32>>>(Call<Function>{}, out.data(), 100); });
  expect_site(profile, "AK_MASK(i % 2 == 1)", 128, 64);
  return profile;
}

TEST_CASE_ON_GPU("a helper needs no AK_SCOPE") {
  expect_site(profile_helper<unscoped_helper>(), "AK_STORE(out + i, 1, i < n)", 192, 42);
}

TEST_CASE_ON_GPU("a helper with AK_SCOPE counts at every call") {
  const Profile profile = profile_helper<scoped_helper>();
  expect_site(profile, "AK_STORE(out + i, 2, i < n)", 384, 84);
  expect_loop(profile, "AK_FOR(int k = 0; k < 2; ++k)", {192, 384, 2, 2});
}

TEST_CASE_ON_GPU("a helper need not be inlined") {
  expect_site(profile_helper<called_helper>(), "AK_STORE(out + i, 3, i < n)", 192, 42);
}

__global__ void one_caller(int* out) { unscoped_helper(out, thread_index(), 100); }
__global__ void other_caller(int* out) { unscoped_helper(out, thread_index(), 50); }

TEST_CASE_ON_GPU("a helper of two kernels is one site, with a split for each") {
  const DeviceArray<int> out(100);
  const Profile profile = profile_of([&] {
    one_caller<<<4, 32>>>(out.data());
    other_caller<<<4, 32>>>(out.data());
  });

  const auto& site = expect_site(profile, "AK_STORE(out + i, 1, i < n)", 256, 28 + 78);
  CHECK(split_from(site, "one_caller").false_count == 28);
  CHECK(split_from(site, "other_caller").false_count == 78);
}

template <class T, int Size>
__global__ void clear(T* out) {
  AK_KERNEL();
  const int i = thread_index();
  AK_STORE(out + i, T{}, i < Size);
}

TEST_CASE_ON_GPU("two instantiations of a template are two splits of one site") {
  const DeviceArray<float> floats(100);
  const DeviceArray<double> doubles(50);
  for (const Without without : {Without::nothing, Without::cupti}) {
    CAPTURE(without);
    const Profile profile = profile_of(
        [&] {
          clear<float, 100><<<4, 32>>>(floats.data());
          clear<double, 50><<<4, 32>>>(doubles.data());
        },
        without);

    const auto& site = expect_site(profile, "AK_STORE(out + i, T{}, i < Size)", 256, 28 + 78);
    CHECK(site.bytes == floats.bytes() + doubles.bytes());
    CHECK(site.splits.size() == 2);
    CHECK(split_from(site, "float").false_count == 28);
    CHECK(split_from(site, "double").false_count == 78);
  }
}

__global__ void lambdas(int* out, int n) {
  AK_KERNEL(n);
  const int i = thread_index();
  const auto by_reference = [&] { AK_STORE(out + i, 4, i < n); };
  const auto by_value = [=] { AK_STORE(out + i, 5, i < n); };
  const auto on_its_own = [](int* to, bool live) {
    AK_SCOPE();
    AK_STORE(to, 6, live);
  };
  const auto generic = [&](auto value) { AK_STORE(out + i, value, i < n); };

  by_reference();
  by_value();
  by_value();
  on_its_own(out + i, i < n);
  generic(short{7});
  generic(8);
}

TEST_CASE_ON_GPU("lambdas count however they capture") {
  const DeviceArray<int> out(128);
  const Profile profile = profile_of([&] { lambdas<<<4, 32>>>(out.data(), 100); });

  expect_site(profile, "AK_STORE(out + i, 4, i < n)", 128, 28);
  expect_site(profile, "AK_STORE(out + i, 5, i < n)", 256, 56);
  expect_site(profile, "AK_STORE(to, 6, live)", 128, 28);
  expect_site(profile, "AK_STORE(out + i, value, i < n)", 256, 56);
}

__host__ __device__ int value_or_zero(const int* values, int i, int n) {
  AK_SCOPE();
  return AK_LOAD(values + i, i < n);
}

__global__ void both_sides(const int* in, int* out, int n) {
  out[thread_index()] = value_or_zero(in, thread_index(), n);
}

TEST_CASE_ON_GPU("a __host__ __device__ function counts on the device only") {
  const DeviceArray<int> in(100), out(128);
  const Profile profile = profile_of([&] {
    both_sides<<<4, 32>>>(in.data(), out.data(), 100);
    const int on_host = 9;
    CHECK(value_or_zero(&on_host, 0, 1) == 9);
  });
  expect_site(profile, "AK_LOAD(values + i, i < n)", 128, 28);
}

}  // namespace
}  // namespace gpu_test
