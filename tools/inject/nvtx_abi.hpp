// The parts of NVTX's tool interface that we use, declared here so that building needs no CUDA
// Toolkit. The tests check them by calling through NVTX's own headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inject::nvtx {

using Function = void (*)();
using GetTable = const void* (*)(std::uint32_t id);

constexpr std::uint32_t callbacks_table = 1;

/// NvtxExportTableCallbacks.
struct Callbacks {
  std::size_t size;
  int (*module_slots)(int module, Function*** slots, unsigned* count);
};

enum Module : int { core = 1, core2 = 5 };
enum CoreSlot : unsigned { push_event = 8, push_text = 9, push_wide = 10, pop = 11 };
enum Core2Slot : unsigned {
  domain_push = 4,
  domain_pop = 5,
  register_text = 10,
  register_wide = 11,
  create_domain = 12,
  create_wide_domain = 13,
};

enum MessageType : std::int32_t { text_message = 1, wide_message = 2, registered_message = 3 };

/// nvtxEventAttributes_t.
struct Event {
  std::uint16_t version;
  std::uint16_t size;
  std::uint32_t unused[5];
  std::uint64_t payload;
  std::int32_t message_type;
  const void* message;
};

/// nvtxExtModuleInfo_t, as far as we read it.
struct Extension {
  struct Segment {
    std::size_t id;
    std::size_t slot_count;
    std::intptr_t* slots;
  };

  std::uint16_t version;
  std::uint16_t size;
  std::uint16_t module;
  std::uint16_t compatibility;
  std::size_t segment_count;
  const Segment* segments;
};

constexpr std::uint16_t payload_module = 2;
/// The NVTX_EXT_PAYLOAD_COMPATID for which the schemas below are laid out.
constexpr std::uint16_t payload_compatibility = 0x0104;

enum PayloadSlot : unsigned { register_schema = 0, push_payload = 3, pop_payload = 4 };

/// nvtxPayloadData_t.
struct Payload {
  std::uint64_t schema;
  std::size_t size;
  const void* data;
};

enum EntryFlag : std::uint64_t {
  is_fixed_size = 1U << 4U,
  is_zero_terminated = 2U << 4U,
  form_flags = 0x7C,  ///< the kinds of offset and of array
  is_message = 1U << 10U,
};
enum EntryType : std::uint64_t { text_entry = 75, utf8_entry = 76, registered_entry = 80 };

/// nvtxPayloadSchemaEntry_t.
struct SchemaEntry {
  std::uint64_t flags;
  std::uint64_t type;
  const char* labels[2];
  std::uint64_t length;
  std::uint64_t offset;
  const void* unused[2];
};

enum SchemaField : std::uint64_t {
  has_name = 1U << 1U,
  has_entries = (1U << 2U) | (1U << 4U) | (1U << 5U),  ///< with the type and their number
  has_id = 1U << 8U,
};
enum SchemaType : std::uint64_t { static_schema = 1, dynamic_schema = 2 };
constexpr std::uint64_t first_dynamic_schema_id = std::uint64_t{1} << 32U;

/// nvtxPayloadSchemaAttr_t, as far as we read it.
struct SchemaAttributes {
  std::uint64_t fields;
  const char* name;
  std::uint64_t type;
  std::uint64_t flags;
  const SchemaEntry* entries;
  std::size_t entry_count;
  std::size_t unused[2];
  std::uint64_t id;
};

}  // namespace inject::nvtx
