// How device code finds, claims and labels its cells. No warp ever waits for another.
//
// A kernel needs the registers that it holds across a call, plus all of the callee's, and past 32
// it loses occupancy. So the functions that are out of line take few arguments and do one thing.
// bench/overhead shows what a change here does to that.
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

AK_DETAIL_DEVICE CounterTable& table() { return *load_table(); }

/// The lanes that construct this together also leave its block together. Put one around whatever
/// a single lane does with an atomic that returns. Else the GPU lets the others run on, into code
/// that ptxas compiled for a warp in one piece: with CUDA 13.0 that can deadlock.
class Rejoin {
 public:
  AK_DETAIL_DEVICE Rejoin() : lanes_(active_lanes()) {}
  AK_DETAIL_DEVICE ~Rejoin() { wait_for_lanes(lanes_); }
  Rejoin(const Rejoin&) = delete;
  Rejoin& operator=(const Rejoin&) = delete;

 private:
  unsigned lanes_;
};

AK_DETAIL_DEVICE bool in_first_block() { return (blockIdx.x | blockIdx.y | blockIdx.z) == 0; }

AK_DETAIL_DEVICE bool is_first_thread() {
  return (blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0;
}

AK_DETAIL_DEVICE Word geometry_hash() {
  return gridDim.x * scramble(2) + (gridDim.y | gridDim.z << 16U) * scramble(3) +
         (blockDim.x | blockDim.y << 11U | blockDim.z << 22U) * scramble(4);
}

/// The key in the exact tier. It is linear, because that is cheap; two given keys still agree only
/// once in about 2^64.
AK_DETAIL_DEVICE Word cell_key(const Writer& writer, unsigned part) {
  return writer.scope + part * scramble(1) + writer.variant + geometry_hash();
}

/// An even index within a tier of 2^bits cells: a key is most likely there or in the next cell.
AK_DETAIL_DEVICE unsigned home_of(Word key, unsigned bits = tier_bits(exact_tier)) {
  return (static_cast<unsigned>(key) * 0x9E3779B1U >> (33 - bits)) * 2;
}

/// The first of the cells up to `end` that has the key or is free to take it. Cells are never given
/// back, so every thread with the same key settles on the same one.
AK_DETAIL_OUT_OF_LINE unsigned claim_cell(Word key, unsigned cell, unsigned end) {
#pragma unroll 1
  for (; cell < end; ++cell) {
    Word holder = load_cached_word(&table().heads[cell].key);
    if (holder == 0) holder = atomicCAS(&table().heads[cell].key, Word{0}, key);
    if (holder == 0 || holder == key) return cell;
  }
  return overflow_cell;
}

AK_DETAIL_DEVICE unsigned claim_in(Tier tier, Word key) {
  const unsigned home = tier_start(tier) + home_of(key, tier_bits(tier));
  if (tier == reserve_tier) return claim_cell(key, home, home + reserve_tries);
  const unsigned end = tier_start(tier + 1);
  return claim_cell(key, home, home + 8 < end ? home + 8 : end);
}

/// Tries tier after tier, by one lane for all that have the key.
AK_DETAIL_DEVICE unsigned find_cell(Word scope_key, Word variant) {
  const Word key = scope_key + variant + geometry_hash();
  const unsigned lanes = lanes_sharing(active_lanes(), key);
  unsigned cell = 0;
  if (leads(lanes)) {
    cell = claim_in(exact_tier, key);
    if (cell == overflow_cell) cell = claim_in(values_tier, scope_key ^ variant);
    if (cell == overflow_cell) cell = claim_in(scope_tier, scope_key);
    if (cell == overflow_cell) cell = claim_in(reserve_tier, scope_key);
  }
  return from_leader(lanes, cell);
}

/// The key of a claimed cell, which L1 may still hold as free.
AK_DETAIL_DEVICE Word key_of(unsigned cell) {
  const Word key = load_cached_word(&table().heads[cell].key);
  return key != 0 ? key : atomicOr(&table().heads[cell].key, Word{0});
}

/// Sets a bit of `Head::described`. True in the one thread that did so first.
AK_DETAIL_OUT_OF_LINE bool claims_bit(unsigned cell, unsigned bit) {
  return leads(lanes_sharing(active_lanes(), cell * 64 + bit)) &&
         ((atomicOr(&table().heads[cell].described, Word{1} << bit) >> bit) & 1U) == 0;
}

AK_DETAIL_OUT_OF_LINE void sign_grid(unsigned cell) {
  unsigned* grid = table().owners[cell].grid;
  grid[0] = gridDim.x;
  grid[1] = gridDim.y;
  grid[2] = gridDim.z;
}

AK_DETAIL_OUT_OF_LINE void sign_block(unsigned cell) {
  unsigned* block = table().owners[cell].block;
  block[0] = blockDim.x;
  block[1] = blockDim.y;
  block[2] = blockDim.z;
}

AK_DETAIL_OUT_OF_LINE void sign_scope(unsigned cell, unsigned part, Word scope, Word variant) {
  volatile Owner& owner = table().owners[cell];
  owner.variant = variant;
  owner.part = part;
  owner.mode = static_cast<unsigned>(binding().mode);
  owner.launch_ids[0] = launch_id() + 1;
  owner.scope = scope;
}

constexpr unsigned no_entry = 1U << text_entry_bits;

/// An entry for a text, unless it has one: all the cells of a scope share their texts.
AK_DETAIL_OUT_OF_LINE unsigned claim_text(Word key) {
#pragma unroll 1
  for (unsigned attempt = 0; attempt < 512; ++attempt) {
    const unsigned entry = (home_of(key, text_entry_bits) + attempt) % no_entry;
    const Word holder = atomicCAS(&table().text_entries[entry].key, Word{0}, key);
    if (holder == 0) return entry;
    if (holder == key) break;
  }
  return no_entry;
}

AK_DETAIL_OUT_OF_LINE unsigned size_of(const char* text) {
  unsigned size = 0;
#pragma unroll 1
  while (text[size] != '\0') ++size;
  return size;
}

/// Where the text goes; past the capacity if there is no room.
AK_DETAIL_OUT_OF_LINE unsigned place_text(unsigned entry, unsigned size) {
  const unsigned offset = atomicAdd(&table().text_bytes, size);
  table().text_entries[entry].offset = offset;
  table().text_entries[entry].size = size;
  return offset;
}

AK_DETAIL_OUT_OF_LINE void copy_text(unsigned offset, const char* text) {
#pragma unroll 1
  for (; offset < text_capacity_bytes && *text != '\0'; ++offset, ++text)
    table().text[offset] = *text;
}

/// Leaves a trace of this launch, by which the host finds the cell's kernel and op.
AK_DETAIL_DEVICE void note_launch(unsigned cell) {
  const Word id = launch_id();
  table().owners[cell].launch_ids[1 + static_cast<unsigned>(id) % 7] = id + 1;
}

/// The cell of one part of the writer's scope.
class Cell {
 public:
  AK_DETAIL_DEVICE Cell(const Writer& writer, unsigned part) : scope_(writer.scope) {
    const Word key = cell_key(writer, part);
    index_ = home_of(key);
    WordPair head = load_cached(table().heads + index_);
    if (head.first != key) {
      index_ = find_cell(writer.scope + part * scramble(1), writer.variant);
      head = load_cached(table().heads + index_);
    }
    described_ = static_cast<unsigned>(head.second);
    if (lacks(function_slot)) {
      const Rejoin rejoin;
      if (claims_bit(index_, signed_bit)) {
        sign_grid(index_);
        sign_block(index_);
        sign_scope(index_, part, scope_, writer.variant);
      }
    }
    label(function_slot, writer.function);
  }

  AK_DETAIL_DEVICE void label(unsigned slot, const char* text) const {
    if (!lacks(slot)) return;
    const Rejoin rejoin;
    if (!claims_bit(index_, slot)) return;
    const unsigned entry = claim_text(text_key(scope_, slot));
    if (entry != no_entry) copy_text(place_text(entry, size_of(text)), text);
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
