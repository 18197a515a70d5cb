// Kernels whose counts follow from arithmetic. All take the same arguments. A test finds a line by
// its text.

#define KERNEL(name) extern "C" __global__ void name(const int* in, int* out, int n)

KERNEL(padded) {
  const unsigned at = (blockIdx.x * n) + threadIdx.x;
  if (static_cast<int>(threadIdx.x) >= n) return;
  out[at] = in[at] + 1;
}

/// nvcc puts the side that works at the branch's target.
KERNEL(cleared) {
  const int lane = threadIdx.x;
  if (lane < n) {
    const unsigned at = (blockIdx.x * n) + lane;
    out[at] = in[at] + in[at + 512];
  } else {
    out[4096 + lane] = 0;
  }
}

/// nvcc moves the last line's address above the branch, and ptxas replaces the branch with guards.
KERNEL(edged) {
  const int i = (blockIdx.x * 128) + threadIdx.x;
  if (i + 8 >= n) {
    out[i] = -1;
    return;
  }
  int sum = 0;
  for (int tap = 0; tap < 9; ++tap) sum += in[i + tap];
  out[i] = sum;
}

KERNEL(led) {
  if (threadIdx.x == 0) out[4096] = in[n] + in[n + 1];
  __syncthreads();
  out[threadIdx.x] = in[threadIdx.x] + 2;
}

/// Triton's way: a guard on the instruction, which covers a whole vector.
KERNEL(guarded) {
  int4 value{-1, -1, -1, -1};
  asm("{ .reg .pred p; setp.lt.s32 p, %5, %6;\n"
      "@p ld.global.v4.b32 { %0, %1, %2, %3 }, [ %4 + 0 ]; }"
      : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w)
      : "l"(in + (4 * threadIdx.x)), "r"(4 * threadIdx.x), "r"(n));
  out[threadIdx.x] = value.x ^ value.y ^ value.z ^ value.w;
}

__device__ inline int digest(int value) { return value; }
__device__ inline int digest(int2 value) { return value.x ^ value.y; }
__device__ inline int digest(int4 value) { return value.x ^ value.y ^ value.z ^ value.w; }

/// Each lane reads the element that `in` names, unless that is negative.
template <class Element>
__device__ void gather(const int* in, int* out, int n) {
  __shared__ Element tile[256];
  const auto* elements = reinterpret_cast<const Element*>(in);
  tile[threadIdx.x] = Element{n};
  __syncthreads();
  const int index = in[threadIdx.x];
  if (index < 0) return;
  const Element from_global = elements[index];
  const Element from_shared = tile[index];
  out[threadIdx.x] = digest(from_global) + digest(from_shared);
}

KERNEL(gather4) { gather<int>(in, out, n); }
KERNEL(gather8) { gather<int2>(in, out, n); }
KERNEL(gather16) { gather<int4>(in, out, n); }

/// Two groups of four adjacent words, which ptxas loads 128 bits at a time.
KERNEL(fours) {
  __shared__ __align__(16) int tile[256];
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < 256; at += 32) tile[at] = in[at];
  __syncthreads();
  int sum = n;
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) sum ^= tile[(i / 4 * 128) + (4 * threadIdx.x) + (i % 4)];
  out[threadIdx.x] = sum;
}

KERNEL(ragged) {
  int sum = n;
  const int length = in[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < length; ++i) sum += in[i];
  out[threadIdx.x] = sum;
}

KERNEL(histogram) {
  const int bin = in[threadIdx.x];
  atomicAdd(out + bin, n);
}

__constant__ int weights[32];

KERNEL(weighted) { out[threadIdx.x] = (weights[threadIdx.x] * in[threadIdx.x]) + n; }

KERNEL(stray_double) {
  const float value = __int_as_float(in[threadIdx.x] + n);
  const auto scaled = static_cast<float>(value * 0.1);
  out[threadIdx.x] = __float_as_int(scaled);
}

/// PTX has a multiplication and a subtraction, which ptxas fuses.
KERNEL(fused) {
  const float x = __int_as_float(in[threadIdx.x]);
  const float square = x * x;
  out[threadIdx.x] = __float_as_int(square - __int_as_float(n));
}

/// ptxas turns the division into a product with the reciprocal, and fuses that.
KERNEL(divided) {
  const float quotient = __fdividef(__int_as_float(in[threadIdx.x]), __int_as_float(n));
  out[threadIdx.x] = __float_as_int(quotient + 1);
}

KERNEL(chosen) {
  const int choice = in[threadIdx.x];
  if (choice != 0) atomicAdd(out + threadIdx.x, in[choice] + n);
}

KERNEL(roundings) {
  const float x = __int_as_float(in[n]);
  const double y = __hiloint2double(in[1], in[2]);
  out[0] = __float_as_int(__fadd_rn(x, 3));
  out[1] = __float_as_int(__fmaf_rn(x, x, 3));
  out[2] = __double2hiint(__dadd_rn(y, 3));
  out[3] = __double2hiint(__fma_rn(y, y, 3));
}

KERNEL(indirect) { out[0] = reinterpret_cast<int (*)(int)>(const_cast<int*>(in))(n); }
