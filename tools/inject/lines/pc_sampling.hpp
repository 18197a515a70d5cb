// CUPTI's interface for PC sampling. tests/cupti/abi_test.cpp checks it against cupti_pcsampling.h.
#pragma once

#include "inject/lines/cuda.hpp"

#include <cstddef>
#include <cstdint>

namespace lines::pc {

constexpr int not_permitted = 35;
constexpr std::size_t name_bytes = 128;
constexpr std::uint64_t continuous = 1;

enum AttributeType : int {
  sampling_period = 1,
  stall_reasons = 2,
  collection_mode = 5,
  data_buffer = 8,
};

struct Stall {
  std::uint32_t reason;
  std::uint32_t samples;
};

/// CUpti_PCSamplingPCData, from CUDA 12.4 on.
struct Instruction {
  std::size_t size = sizeof(Instruction);
  std::uint64_t cubin_crc = 0;
  std::uint64_t offset = 0;
  std::uint32_t unread[2] = {};
  const char* function = nullptr;
  std::size_t stall_count = 0;
  Stall* stalls = nullptr;
  std::uint32_t correlation = 0;
};

struct Data {
  std::size_t size = sizeof(Data);
  std::size_t capacity = 0;
  std::uint64_t samples = 0;
  std::uint64_t dropped = 0;
  std::size_t count = 0;
  std::size_t remaining = 0;
  std::uint64_t range = 0;
  Instruction* instructions = nullptr;
  std::uint64_t other_samples = 0;
  std::uint8_t was_full = 0;
};

struct Attribute {
  AttributeType type;
  int status;
  std::uint64_t data[3];
};

/// Each call's parameters begin so, and go on with up to three words.
struct Parameters {
  template <class... Words>
  explicit Parameters(Handle of, Words... more)
      : size(offsetof(Parameters, words) + (8 * sizeof...(Words))),
        context(of),
        words{word(more)...} {}

  static std::uint64_t word(std::size_t number) { return number; }
  static std::uint64_t word(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
  }

  std::size_t size;
  void* reserved = nullptr;
  Handle context;
  std::uint64_t words[3];
};

struct CrcParameters {
  std::size_t size;
  std::size_t cubin_size;
  const void* cubin;
  std::uint64_t crc;
};

struct Api : cupti::Api {
  using Function = Imported<Parameters*>;

  Function enable{library, "cuptiPCSamplingEnable"};
  Function disable{library, "cuptiPCSamplingDisable"};
  Function count_reasons{library, "cuptiPCSamplingGetNumStallReasons"};  ///< the count
  Function list_reasons{library, "cuptiPCSamplingGetStallReasons"};      ///< count, indices, names
  Function configure{library, "cuptiPCSamplingSetConfigurationAttribute"};  ///< count, attributes
  Function take_data{library, "cuptiPCSamplingGetData"};                    ///< Data
  Imported<CrcParameters*> crc_of{library, "cuptiGetCubinCrc"};
};

}  // namespace lines::pc
