// How device code finds, claims and labels its cells. No warp ever waits for another.
#pragma once

#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/slow_path.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

AK_DETAIL_DEVICE CounterTable& table() { return *load_table(); }

/// The lanes that construct this together also leave its block together. Put one around whatever
/// a single lane does with an atomic that returns. Else the GPU lets the others run on, and the
/// kernel continues with its warp in pieces.
class ReconvergeGuard {
 public:
  AK_DETAIL_DEVICE ReconvergeGuard() : lanes_(active_lanes()) {}
  AK_DETAIL_DEVICE ~ReconvergeGuard() { wait_for_lanes(lanes_); }
  ReconvergeGuard(const ReconvergeGuard&) = delete;
  ReconvergeGuard& operator=(const ReconvergeGuard&) = delete;

 private:
  unsigned lanes_;
};

/// `a || b` without a branch.
AK_DETAIL_DEVICE bool either(bool a, bool b) {
  return (static_cast<int>(a) | static_cast<int>(b)) != 0;
}

AK_DETAIL_DEVICE bool in_first_block() { return (blockIdx.x | blockIdx.y | blockIdx.z) == 0; }

AK_DETAIL_DEVICE bool is_first_thread() {
  return (blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0;
}

AK_DETAIL_DEVICE u64 geometry_hash() {
  return gridDim.x * scramble(2) + (gridDim.y + (gridDim.z << 16U)) * scramble(3) +
         (blockDim.x + ((blockDim.y + (blockDim.z << 11U)) << 11U)) * scramble(4);
}

/// `scope` is unique to the scope, the unit and its mode.
AK_DETAIL_DEVICE u64 scope_key(u64 scope, unsigned part) { return scope + part * scramble(1); }

/// The key in the exact tier. It is linear, because that is cheap; two given keys still agree only
/// once in about 2^64.
AK_DETAIL_DEVICE u64 cell_key(u64 scope, u64 variant, unsigned part) {
  return scope_key(scope, part) + variant + geometry_hash();
}

/// An even index within a tier of 2^bits cells: a key is most likely there or in the next cell.
AK_DETAIL_DEVICE unsigned home_of(u64 key, unsigned bits = tier_bits(exact_tier)) {
  return (static_cast<unsigned>(key) * 0x9E3779B1U >> (33 - bits)) * 2;
}

/// Where this SM's row begins in `CounterTable::words`.
AK_DETAIL_DEVICE unsigned row_of(unsigned cell) {
  return (first_row(cell) + (sm_id() & (row_count(cell) - 1))) * row_words;
}

/// Leaves a trace of this launch, by which the host finds the cell's kernel and op.
AK_DETAIL_DEVICE void note_launch(unsigned cell) {
  const u64 id = launch_id();
  table().owners[cell].launch_ids[1 + static_cast<unsigned>(id) % 7] = id + 1;
}

constexpr unsigned no_cell = ~0U;

/// Whether a `Head` is the key's, and has the slot's text.
AK_DETAIL_DEVICE bool is_labelled(const U64Pair& head, u64 key, unsigned slot) {
  return head.first == key && (static_cast<unsigned>(head.second) >> slot & 1U) != 0;
}

/// The cell, if it is where it most likely is and has the slot's text.
AK_DETAIL_DEVICE unsigned known_cell(u64 key, unsigned slot) {
  const unsigned home = home_of(key);
  const U64Pair head = load_cached(table().heads + home);
  const U64Pair next = load_cached(table().heads + home + 1);
  if (is_labelled(head, key, slot)) return home;
  return is_labelled(next, key, slot) ? home + 1 : no_cell;
}

/// Added to the index of a cell in the one thread that must sign it.
constexpr unsigned new_cell = 1U << 31U;

/// The first cell near the key's home in a tier that has the key or is free to take it. Cells are
/// never given back, so every thread with the same key settles on the same one.
AK_DETAIL_OUT_OF_LINE unsigned claim_cell(SlowPathArgs& slow_args, unsigned tier) {
  u64 key = scope_key(slow_args.scope, slow_args.part);
  if (tier == values_tier) key ^= slow_args.variant;
  if (tier == exact_tier) key += slow_args.variant + geometry_hash();
  unsigned cell = tier_start(tier) + home_of(key, tier_bits(tier));
  unsigned end = cell + reserve_tries;
  if (tier != reserve_tier) end = cell + 8 < tier_start(tier + 1) ? cell + 8 : tier_start(tier + 1);
#pragma unroll 1
  for (; cell < end; ++cell) {
    u64 holder = load_cached_word(&table().heads[cell].key);
    if (holder == 0) holder = atomicCAS(&table().heads[cell].key, u64{0}, key);
    if (holder == 0) return cell + new_cell;
    if (holder == key) return cell;
  }
  return overflow_cell;
}

AK_DETAIL_OUT_OF_LINE void sign(SlowPathArgs& slow_args, unsigned cell) {
  volatile Owner& owner = table().owners[cell];
  owner.variant = slow_args.variant;
  owner.part = slow_args.part;
  owner.grid[0] = gridDim.x;
  owner.grid[1] = gridDim.y;
  owner.grid[2] = gridDim.z;
  owner.block[0] = blockDim.x;
  owner.block[1] = blockDim.y;
  owner.block[2] = blockDim.z;
  owner.mode = static_cast<unsigned>(binding().mode);
  owner.launch_ids[0] = launch_id() + 1;
  owner.scope = slow_args.scope;
}

/// Sets `errand.cell`. One lane tries tier after tier, for all that have its key.
AK_DETAIL_DEVICE void find_cell(SlowPathArgs& slow_args) {
  const ReconvergeGuard reconverge;
  const unsigned lanes =
      lanes_sharing(active_lanes(), scope_key(slow_args.scope, slow_args.part) + slow_args.variant);
  unsigned cell = overflow_cell;
  if (leads(lanes)) {
#pragma unroll 1
    for (unsigned tier = exact_tier; tier <= reserve_tier && cell == overflow_cell; ++tier)
      cell = claim_cell(slow_args, tier);
    if (cell >= overflow_cell) sign(slow_args, cell % new_cell);
  }
  slow_args.cell = from_leader(lanes, cell % new_cell);
}

constexpr unsigned no_entry = 1U << text_entry_bits;

/// An entry for a text, unless it has one: all the cells of a scope share their texts.
AK_DETAIL_OUT_OF_LINE unsigned claim_text(u64 key) {
#pragma unroll 1
  for (unsigned attempt = 0; attempt < 512; ++attempt) {
    const unsigned entry = (home_of(key, text_entry_bits) + attempt) % no_entry;
    const u64 holder = atomicCAS(&table().text_entries[entry].key, u64{0}, key);
    if (holder == 0) return entry;
    if (holder == key) break;
  }
  return no_entry;
}

/// As far as there is room. The host sees that a text which passes the capacity is not whole.
AK_DETAIL_OUT_OF_LINE void copy_text(unsigned entry, const char* text) {
  unsigned size = 0;
#pragma unroll 1
  while (text[size] != '\0') ++size;
  unsigned offset = atomicAdd(&table().text_bytes, size);
  table().text_entries[entry].offset = offset;
  table().text_entries[entry].size = size;
#pragma unroll 1
  for (; offset < text_capacity_bytes && *text != '\0'; ++offset, ++text)
    table().text[offset] = *text;
}

/// Sets the slot's bit of `Head::described`. True in the one thread that did so first.
AK_DETAIL_OUT_OF_LINE bool claims_slot(unsigned cell, unsigned slot) {
  const auto lacks = [&](u64 bits) { return (static_cast<unsigned>(bits) >> slot & 1U) == 0; };
  return lacks(load_cached_word(&table().heads[cell].described)) &&
         leads(lanes_sharing(active_lanes(), cell * 32 + slot)) &&
         lacks(atomicOr(&table().heads[cell].described, u64{1U << slot}));
}

AK_DETAIL_OUT_OF_LINE void copy_values(SlowPathArgs& slow_args) {
  volatile Launches& launches = table().launches[slow_args.cell];
  launches.values[0] = static_cast<long long>(slow_args.note->total);
  launches.values[1] = static_cast<long long>(slow_args.note->off);
  launches.values[2] = static_cast<long long>(slow_args.note->bytes);
  launches.value_count = slow_args.note->part;
}

/// Makes sure that the host will find a text: the function's, or else the first note's.
AK_DETAIL_DEVICE void label(SlowPathArgs& slow_args, bool is_function) {
  const ReconvergeGuard reconverge;
  const auto slot = [&] { return is_function ? function_slot : slow_args.note->slot; };
  if (!claims_slot(slow_args.cell, slot())) return;
  if (slot() == value_names_slot) copy_values(slow_args);
  const unsigned entry = claim_text(text_key(slow_args.scope, slot()));
  if (entry != no_entry) copy_text(entry, is_function ? slow_args.function : slow_args.note->text);
}

/// Finds the cell of a macro that has one to itself: a loop, or a site outside any scope.
AK_DETAIL_OUT_OF_LINE void open_own_cell(SlowPathArgs& slow_args) {
  find_cell(slow_args);
  label(slow_args, true);
  label(slow_args, false);
  if (in_first_block()) note_launch(slow_args.cell);
}

AK_DETAIL_DEVICE unsigned own_cell(u64 scope, u64 variant, unsigned part, unsigned slot,
                                   const char* function, const char* text) {
  const unsigned known = known_cell(cell_key(scope, variant, part), slot);
  if (__builtin_expect(known != no_cell && !in_first_block(), 1)) return known;
  SlotRecord note;
  note.text = text;
  note.slot = slot;
  SlowPathArgs slow_args{scope, variant, function, &note, part, 0};
  open_own_cell(slow_args);
  return slow_args.cell;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
