// How device code finds, claims and labels its cells. No thread ever waits for another.
//
// A kernel needs the registers that it holds across a call, plus all of the callee's. So the
// functions that are out of line take few arguments, do one thing, and nest no loops.
#pragma once

#include <autokernel/device/gpu.hpp>
#include <autokernel/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Who is counting.
struct Writer {
  Word scope;    ///< unique to the scope, the unit and its mode
  Word variant;  ///< see Owner
  const char* function;
};

AK_DETAIL_DEVICE CounterTable& table() { return *binding().table; }

AK_DETAIL_DEVICE bool in_first_block() { return (blockIdx.x | blockIdx.y | blockIdx.z) == 0; }

AK_DETAIL_DEVICE bool in_middle_block() {
  return blockIdx.x == gridDim.x / 2 && blockIdx.y == gridDim.y / 2 && blockIdx.z == gridDim.z / 2;
}

AK_DETAIL_DEVICE bool is_first_thread() {
  return (blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0;
}

AK_DETAIL_DEVICE Word geometry_hash() {
  return gridDim.x * scramble(2) + (gridDim.y | gridDim.z << 16U) * scramble(3) +
         (blockDim.x | blockDim.y << 11U | blockDim.z << 22U) * scramble(4);
}

/// The key in the exact tier. It is linear, because that is cheap and lets later tiers subtract
/// what they forget; two given keys still agree only once in about 2^64.
AK_DETAIL_DEVICE Word cell_key(const Writer& writer, unsigned part) {
  return writer.scope + part * scramble(1) + writer.variant + geometry_hash();
}

/// An even index within a tier of 2^bits cells: a key is most likely there or in the next cell.
AK_DETAIL_DEVICE unsigned home_of(Word key, unsigned bits = tier_bits(exact_tier)) {
  const auto mixed = static_cast<unsigned>(key) * 0x9E3779B1U + static_cast<unsigned>(key >> 32U);
  return (mixed >> (33 - bits)) * 2;
}

/// Cells are never given back, so every thread with the same key settles on the same one.
AK_DETAIL_OUT_OF_LINE unsigned find_cell(Word key, Word variant) {
  constexpr unsigned tries = 8;  // in each tier but the last
  const unsigned lanes = lanes_sharing(active_lanes(), key);
  unsigned cell = 0;
  if (leads(lanes)) {
    unsigned start = 0;
    unsigned bits = tier_bits(exact_tier);
#pragma unroll 1
    for (unsigned step = 0;; ++step) {
      if (step == tries * values_tier) key -= geometry_hash();
      if (step == tries * scope_tier) key -= variant;
      if (step % tries == 0 && step != 0 && step <= tries * reserve_tier) {
        start += 1U << bits;
        bits = tier_bits(step / tries);
      }
      cell = start + ((home_of(key, bits) + (start == spread_cells ? step : step % tries)) &
                      ((1U << bits) - 1));
      Word* held = &table().heads[cell].key;
      Word holder = load_cached(held).first;
      if (holder == 0) holder = atomicCAS(held, Word{0}, key);
      if (holder == 0 || holder == key) break;
      cell = overflow_cell;
      if (step == 512) break;
    }
  }
  return from_leader(lanes, cell);
}

/// Sets a bit of `Head::described`. True in the one thread that did so first.
AK_DETAIL_DEVICE bool claims_bit(unsigned cell, unsigned bit) {
  return leads(lanes_sharing(active_lanes(), cell * 64 + bit)) &&
         ((atomicOr(&table().heads[cell].described, Word{1} << bit) >> bit) & 1U) == 0;
}

AK_DETAIL_OUT_OF_LINE void sign_cell(unsigned cell, unsigned part, Word scope, Word variant) {
  if (!claims_bit(cell, signed_bit)) return;
  volatile Owner& owner = table().owners[cell];  // one store at a time, to spare registers
  owner.scope = scope;
  owner.variant = variant;
  owner.part = part;
  owner.grid[0] = gridDim.x;
  owner.grid[1] = gridDim.y;
  owner.grid[2] = gridDim.z;
  owner.block[0] = blockDim.x;
  owner.block[1] = blockDim.y;
  owner.block[2] = blockDim.z;
  owner.mode = static_cast<unsigned>(binding().mode);
  owner.launch_ids[0] = launch_id() + 1;
}

/// Makes sure that a slot's text is in the table, once for all the cells of its scope.
AK_DETAIL_OUT_OF_LINE void describe(unsigned cell, unsigned slot, Word scope, const char* text) {
  if (!claims_bit(cell, slot)) return;
  const Word key = text_key(scope, slot);
  unsigned entry = 0;
#pragma unroll 1
  for (unsigned attempt = 0;; ++attempt) {
    entry = (static_cast<unsigned>(key) + attempt) % (1U << text_entry_bits);
    const Word holder = atomicCAS(&table().text_entries[entry].key, Word{0}, key);
    if (holder == 0) break;
    if (holder == key || attempt == 512) return;
  }
  unsigned size = 0;
#pragma unroll 1
  while (size < longest_text_bytes && text[size] != '\0') ++size;
  const unsigned offset = atomicAdd(&table().text_bytes, size);
  if (offset + size > text_capacity_bytes) return;
#pragma unroll 1
  for (unsigned i = 0; i < size; ++i) table().text[offset + i] = text[i];
  table().text_entries[entry].offset = offset;
  table().text_entries[entry].size = size;
}

/// The cell of one part of the writer's scope.
class Cell {
 public:
  AK_DETAIL_DEVICE Cell(const Writer& writer, unsigned part) : scope_(writer.scope) {
    const Word key = cell_key(writer, part);
    index_ = home_of(key);
    WordPair head = load_cached(table().heads + index_);
    if (head.first != key) {
      index_ = find_cell(key, writer.variant);
      head = load_cached(table().heads + index_);
    }
    described_ = static_cast<unsigned>(head.second);
    if (lacks(function_slot)) {
      sign_cell(index_, part, scope_, writer.variant);
      describe(index_, function_slot, scope_, writer.function);
    }
    if (in_first_block()) {
      const Word id = launch_id();
      table().owners[index_].launch_ids[1 + static_cast<unsigned>(id) % 7] = id + 1;
    }
  }

  AK_DETAIL_DEVICE void label(unsigned slot, const char* text) const {
    if (lacks(slot)) describe(index_, slot, scope_, text);
  }

  [[nodiscard]] AK_DETAIL_DEVICE unsigned index() const { return index_; }

  /// Where this SM's row begins in `CounterTable::words`.
  [[nodiscard]] AK_DETAIL_DEVICE static unsigned row_of(unsigned cell) {
    return (first_row(cell) + (sm_id() & (row_count(cell) - 1))) * row_words;
  }

  [[nodiscard]] AK_DETAIL_DEVICE unsigned row() const { return row_of(index_); }

 private:
  [[nodiscard]] AK_DETAIL_DEVICE bool lacks(unsigned slot) const {
    return ((described_ >> slot) & 1U) == 0;
  }

  Word scope_;
  unsigned index_;
  unsigned described_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
