// Finds and inserts the table's cells and texts from device code. No warp ever waits for another.
#pragma once

#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/slow_path.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

AK_DETAIL_DEVICE CounterTable& table() { return *load_table(); }

/// Reconverges, at the end of its block, the lanes that were active at its construction. Put one
/// around any code in which a single lane uses the result of an atomic. Otherwise the other lanes
/// run ahead, and the user's kernel continues with a diverged warp.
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

/// A key without the geometry and the values. `scope` is unique to the scope, unit and mode.
AK_DETAIL_DEVICE u64 scope_key(u64 scope, unsigned part) { return scope + part * scramble(1); }

/// The key at the first level. The hash is linear because that is cheap; two given keys still
/// collide only about once in 2^64.
AK_DETAIL_DEVICE u64 cell_key(u64 scope, u64 variant, unsigned part) {
  return scope_key(scope, part) + variant + geometry_hash();
}

AK_DETAIL_DEVICE unsigned hash_bits(u64 key, unsigned bits) {
  return static_cast<unsigned>(key) * 0x9E3779B1U >> (32 - bits);
}

/// Where probing starts among 2^bits entries: an even index. Most keys are there or in the next.
AK_DETAIL_DEVICE unsigned home_index(u64 key, unsigned bits = level_bits(exact_level)) {
  return hash_bits(key, bits - 1) * 2;
}

/// Where this SM's row begins in `CounterTable::words`.
AK_DETAIL_DEVICE unsigned row_of(unsigned cell) {
  return (first_row(cell) + (sm_id() & (row_count(cell) - 1))) * row_words;
}

/// Stores this launch's id in the cell, so that the host can find the cell's kernel and op.
AK_DETAIL_DEVICE void store_launch_id(unsigned cell) {
  const u64 id = launch_id();
  table().infos[cell].launch_ids[1 + static_cast<unsigned>(id) % 7] = id + 1;
}

constexpr unsigned no_cell = ~0U;

/// Whether `header`, a loaded CellHeader, has this key and the slot's text is stored.
AK_DETAIL_DEVICE bool has_key_and_text(const U64Pair& header, u64 key, unsigned slot) {
  return header.first == key && (static_cast<unsigned>(header.second) >> slot & 1U) != 0;
}

/// Checks the two likeliest cells for the key and the slot's text. Returns `no_cell` on a miss.
AK_DETAIL_DEVICE unsigned find_cell_fast(u64 key, unsigned slot) {
  const unsigned home = home_index(key);
  const U64Pair header = load_cached(table().headers + home);
  const U64Pair next = load_cached(table().headers + home + 1);
  if (has_key_and_text(header, key, slot)) return home;
  return has_key_and_text(next, key, slot) ? home + 1 : no_cell;
}

/// Added to a cell's index in the thread that inserted the key, which must write its CellInfo.
constexpr unsigned new_cell = 1U << 31U;

/// Finds or inserts the key at one level, by linear probing. Returns `overflow_cell` if it does not
/// fit. Cells are never freed, so all threads with the same key get the same cell.
AK_DETAIL_OUT_OF_LINE unsigned alloc_cell(volatile SlowPathArgs& args, unsigned level) {
  u64 key = scope_key(args.scope, args.part);
  if (level == values_level) key ^= args.variant;
  if (level == exact_level) key += args.variant + geometry_hash();
  unsigned cell = level_start(level) + home_index(key, level_bits(level));
  unsigned end = cell + reserve_tries;
  if (level != reserve_level)
    end = cell + 8 < level_start(level + 1) ? cell + 8 : level_start(level + 1);
#pragma unroll 1
  for (; cell < end; ++cell) {
    u64 stored = load_cached_word(&table().headers[cell].key);
    if (stored == 0) stored = atomicCAS(&table().headers[cell].key, u64{0}, key);
    if (stored == 0) return cell + new_cell;
    if (stored == key) return cell;
  }
  return overflow_cell;
}

AK_DETAIL_OUT_OF_LINE void initialize_cell_info(volatile SlowPathArgs& args, unsigned cell) {
  volatile CellInfo& info = table().infos[cell];
  info.variant = args.variant;
  info.part = args.part;
  info.grid[0] = gridDim.x;
  info.grid[1] = gridDim.y;
  info.grid[2] = gridDim.z;
  info.block[0] = blockDim.x;
  info.block[1] = blockDim.y;
  info.block[2] = blockDim.z;
  info.mode = static_cast<unsigned>(binding().mode);
  info.launch_ids[0] = launch_id() + 1;
  info.scope = args.scope;
}

/// Sets `args.cell`. Of the lanes that share a key, one tries each level in turn.
AK_DETAIL_DEVICE void find_cell(volatile SlowPathArgs& args) {
  const ReconvergeGuard reconverge;
  const unsigned lanes = match_any(active_lanes(), scope_key(args.scope, args.part) + args.variant);
  unsigned cell = overflow_cell;
  if (is_leader(lanes)) {
#pragma unroll 1
    for (unsigned level = exact_level; level <= reserve_level && cell == overflow_cell; ++level)
      cell = alloc_cell(args, level);
    if (cell >= overflow_cell) initialize_cell_info(args, cell % new_cell);
  }
  args.cell = shuffle_from_leader(lanes, cell % new_cell);
}

constexpr unsigned no_entry = text_entry_count;

/// Inserts an entry for a text. Returns `no_entry` if there is no space, or if it has one already:
/// all the cells of a scope share their texts.
AK_DETAIL_OUT_OF_LINE unsigned alloc_text(u64 key) {
#pragma unroll 1
  for (unsigned attempt = 0; attempt < 512; ++attempt) {
    const unsigned entry = (home_index(key, text_entry_bits) + attempt) % no_entry;
    const u64 stored = atomicCAS(&table().text_entries[entry].key, u64{0}, key);
    if (stored == 0) return entry;
    if (stored == key) break;
  }
  return no_entry;
}

/// Copies as much as fits. The host ignores a text that extends past the capacity.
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

/// Sets the slot's bit in `CellHeader::text_bits`. Returns true only in the thread that set it.
AK_DETAIL_OUT_OF_LINE bool set_text_bit(unsigned cell, unsigned slot) {
  const auto is_clear = [&](u64 bits) { return (static_cast<unsigned>(bits) >> slot & 1U) == 0; };
  return is_clear(load_cached_word(&table().headers[cell].text_bits)) &&
         is_leader(match_any(active_lanes(), cell * 32 + slot)) &&
         is_clear(atomicOr(&table().headers[cell].text_bits, u64{1U << slot}));
}

AK_DETAIL_OUT_OF_LINE void store_values(volatile SlowPathArgs& args) {
  volatile CellLaunches& launches = table().launches[args.cell];
  launches.values[0] = static_cast<long long>(record_of(args).total);
  launches.values[1] = static_cast<long long>(record_of(args).off);
  launches.values[2] = static_cast<long long>(record_of(args).bytes);
  launches.value_count = record_of(args).part;
}

/// Stores a text for the host, once: the function's name, or else the text of `args.record`.
AK_DETAIL_DEVICE void store_text(volatile SlowPathArgs& args, bool is_function) {
  const ReconvergeGuard reconverge;
  const auto slot = [&] { return is_function ? function_slot : record_of(args).slot; };
  if (!set_text_bit(args.cell, slot())) return;
  if (slot() == value_names_slot) store_values(args);
  const unsigned entry = alloc_text(text_key(args.scope, slot()));
  if (entry != no_entry) copy_text(entry, is_function ? args.function : record_of(args).text);
}

/// Identifies a scope's cells.
struct ScopeId {
  u64 id;       ///< without `Binding::mode`
  u64 variant;  ///< see CellInfo
  const char* function;
  unsigned first_part;  ///< 0, or `unscoped_parts`
};

AK_DETAIL_OUT_OF_LINE void find_cell_with_texts(volatile SlowPathArgs& args) {
  find_cell(args);
  store_text(args, true);
  store_text(args, false);
  if (in_first_block()) store_launch_id(args.cell);
}

/// Finds or inserts the cell of a part, and stores the function's name and one slot's text. The
/// first block also stores the launch id.
AK_DETAIL_DEVICE unsigned cell_of(const ScopeId& scope, unsigned part, unsigned slot,
                                  const char* text) {
  const u64 id = scope.id + binding().mode;
  const unsigned known = find_cell_fast(cell_key(id, scope.variant, scope.first_part + part), slot);
  if (__builtin_expect(known != no_cell && !in_first_block(), 1)) return known;
  SlotRecord record;
  record.text = text;
  record.slot = static_cast<unsigned short>(slot);
  volatile SlowPathArgs args{
      id, scope.variant, scope.function, stack_pointer_to(&record), scope.first_part + part, 0};
  find_cell_with_texts(args);
  return args.cell;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
