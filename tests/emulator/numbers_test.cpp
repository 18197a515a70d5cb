// Vector types, half and bfloat16, and the math intrinsics.
// lint flags: -DAUTOKERNEL_EMULATE
#include "emulator/harness.hpp"

namespace {

static_assert(alignof(float4) == 16 && alignof(float2) == 8 && alignof(float3) == 4);
static_assert(alignof(char4) == 4 && alignof(short4) == 8 && alignof(double2) == 16);
static_assert(sizeof(uchar3) == 3 && sizeof(__half) == 2 && alignof(__nv_bfloat162) == 4);

__global__ void move_vectors(float* out) {
  __stcs(reinterpret_cast<float4*>(out) + 1, make_float4(1, 2, 3, 4));
  // As integers, which a compiler must not take for other memory.
  *reinterpret_cast<int4*>(out) = __ldcg(reinterpret_cast<const int4*>(out) + 1);
  out[7] = out[0] + __ldg(out + 8);
}

TEST_CASE_ANYWHERE("vector types move any memory") {
  CHECK(output_of(move_vectors, {1, 1}, 9) == std::vector<float>{1, 2, 3, 4, 1, 2, 3, 1, 0});
}

template <class T>
__device__ T from_bits(unsigned bits) {
  const auto stored = static_cast<unsigned short>(bits);
  T value;
  memcpy(static_cast<void*>(&value), &stored, 2);
  return value;
}

template <class T>
__device__ unsigned bits_of(T value) {
  unsigned short stored = 0;
  memcpy(&stored, &value, 2);
  return stored;
}

/// A thread for each non-negative number of the format.
template <class T, int Fraction, int Bias>
__global__ void convert_all(unsigned* failed) {
  const auto value_of = [](unsigned bits) {
    const int exponent = static_cast<int>(bits >> Fraction);
    const double fraction = bits % (1U << Fraction) + (exponent != 0 ? 1U << Fraction : 0);
    return ldexp(fraction, max(exponent, 1) - Bias - Fraction);
  };
  const unsigned bits = thread_in_grid();
  const unsigned infinity = (2 * Bias + 1) << Fraction;
  const float value = from_bits<T>(bits);
  if (bits >= infinity) {
    EXPECT(bits == infinity ? isinf(value) && bits_of(T(value)) == bits
                            : isnan(value) && bits_of(T(value)) > infinity);
    return;
  }
  EXPECT(value == value_of(bits) && static_cast<float>(from_bits<T>(bits | 0x8000)) == -value);
  EXPECT(bits_of(T(value)) == bits && bits_of(T(-value)) == (bits | 0x8000));
  const auto tie = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
  EXPECT(bits_of(T(tie)) == bits + bits % 2);
  EXPECT(bits_of(T(nextafterf(tie, 0))) == bits &&
         bits_of(T(nextafterf(tie, INFINITY))) == bits + 1);
}

TEST_CASE_ANYWHERE("every half and bfloat16 converts exactly, and ties go to even") {
  CHECK(failed_line(convert_all<__half, 10, 15>, {128, 256}) == 0);
  CHECK(failed_line(convert_all<__nv_bfloat16, 7, 127>, {128, 256}) == 0);
}

__global__ void half_arithmetic(unsigned* failed, const half* nowhere) {
  const half big = __float2half(2048);
  const half one = __int2half_rn(1);
  const half three = one + one + one;
  EXPECT(big + one == big && __half2float(big + three) == 2052);      // steps of 2, ties to even
  EXPECT(__half2float(__hfma(three, __float2half(683), -big)) == 1);  // 2,049 is never rounded
  EXPECT(__hisinf(big * big) == 1 && __hisnan(big * __float2half(NAN)) && __hgt(big, one));
  EXPECT(__half2float(__hmax(one, __hneg(three))) == 1 && __half2float(__habs(-three)) == 3);
  EXPECT(__half2float(hsqrt(__float2half(9))) == 3 && __half2float(hexp(one - one)) == 1);
  EXPECT(__half_as_ushort(one) == 0x3c00 && __half2int_rz(__float2half(-2.75F)) == -2);
  const float2 pair =
      __half22float2(__hfma2(__halves2half2(one, three), __float2half2_rn(2), __half2half2(one)));
  EXPECT(pair.x == 3 && pair.y == 7);
  const half2 low_high = __halves2half2(one, three);
  EXPECT(__lowhigh2highlow(low_high) == __lows2half2(__high2half2(low_high), low_high));
  EXPECT(hfloor(__float2half(3.5F)) == three && __bfloat162float(__nv_bfloat16(three)) == 3);
  EXPECT(__bfloat162float(__float2bfloat16(257)) == 256);
  EXPECT(__high2float(__floats2bfloat162_rn(1, 259)) == 260);
  EXPECT(__half2float(AK_LOAD(nowhere, false, -2.5F)) == -2.5F);
}

TEST_CASE_ANYWHERE("half arithmetic rounds once") {
  CHECK(failed_line(half_arithmetic, {1, 1}, nullptr) == 0);
}

__device__ bool is_near(float value, float expected) { return fabsf(value - expected) < 1e-5F; }

/// `one` is not known to the compiler, so the GPU does the work.
__global__ void intrinsics(unsigned* failed, int one) {
  const auto x = static_cast<float>(one);
  const auto bit = static_cast<unsigned>(one);
  float sine = 0;
  float cosine = 0;
  __sincosf(x, &sine, &cosine);
  EXPECT(is_near(sine, 0.841471F) && is_near(cosine, 0.540302F) && is_near(sinpif(x / 6), 0.5F));
  EXPECT(is_near(__expf(x), 2.718282F) && is_near(__logf(2 * x), 0.693147F) &&
         is_near(__powf(2, 3 * x), 8));
  EXPECT(is_near(rsqrtf(4 * x), 0.5F) && is_near(__fdividef(x, 4), 0.25F) &&
         is_near(normcdff(x), 0.841345F));
  EXPECT(__saturatef(3 * x) == 1 && __saturatef(-x) == 0 && __saturatef(x * NAN) == 0);
  EXPECT(__fadd_rn(__fmul_rn(4097 * x, 4097), -16785408) == 0 &&
         __fmaf_rn(4097 * x, 4097, -16785408) == 1);
  EXPECT(__float2int_rn(2.5F * x) == 2 && __float2int_rd(-0.5F * x) == -1 &&
         __float2int_ru(0.5F * x) == 1);
  EXPECT(__float2int_rz(1e20F * x) == 2147483647 && __float2uint_rz(-x) == 0 &&
         __float2int_rn(x * NAN) == 0);
  EXPECT(__float_as_uint(x) == 0x3f800000 && __int_as_float(0x40000000 * one) == 2);
  EXPECT(__popc(0xf0f * bit) == 8 && __popcll(~0ULL * bit) == 64 && __ffs(8 * one) == 4 &&
         __ffs(one - 1) == 0);
  EXPECT(__clz(one) == 31 && __clz(one - 1) == 32 && __clzll(one) == 63 &&
         __brev(6 * bit) == 0x60000000);
  EXPECT(__umulhi(bit << 31, 6) == 3 && __mulhi(-one, 5) == -1 &&
         __umul64hi(1ULL * bit << 63, 6) == 3);
  EXPECT(__byte_perm(0x33221100 * bit, 0x77665544, 0x4170) == 0x44117700);
  EXPECT(__funnelshift_l(0xab000000, bit, 8) == 0x1ab &&
         __funnelshift_r(0x100, bit, 8) == 0x1000001);
  EXPECT(__dp4a(0x02ff0003 * one, 0x05040007, 100) == 100 + 10 - 4 + 21);
  using namespace std;
  EXPECT(max(x * NAN, 0.0F) == 0 && umin(bit, ~0U) == 1 && sizeof rsqrt(x) == 4);
  EXPECT(__mul24(-3 * one, 0x1000005) == -15 && __umul24(0x1000003 * bit, 5) == 15);
  EXPECT(min(one, -3) == -3 && max(x, NAN) == 1 && max(-one, 2U) == ~0U && min(x, 0.5) == 0.5);
}

TEST_CASE_ANYWHERE("the math intrinsics give the values of their definitions") {
  CHECK(failed_line(intrinsics, {1, 1}, 1) == 0);
}

}  // namespace
