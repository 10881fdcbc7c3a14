// What a sort moves. An element's key gives its order, and its tag is its index followed by its sign. No two
// entries of a row are equal, so any network sorts them stably.
//
// Keys and tags are ordered by sign and magnitude, as the vector unit orders any bits. Flipping both signs
// reverses that order, so every comparison can put the lesser first.
#pragma once

#include "compute/lanes.h"

namespace tenstile {

// In DST a tile of keys is followed by its tags.
constexpr uint32_t kEntryTiles = 2;

struct Ordering {
  explicit Ordering(Arguments& arguments)
      : is_float(arguments.next() != 0),
        flipped_bits(arguments.next()),
        length(arguments.next()),
        padded_length(arguments.next()) {}

  bool is_float;
  // Flipping these bits of an element makes it an f32 or an i32 that is to be sorted in ascending order.
  uint32_t flipped_bits;
  uint32_t length;
  uint32_t padded_length;
};

#ifdef TRISC_MATH
constexpr uint32_t kEntryVectors = kEntryTiles * math::kRowsPerTile;
constexpr uint32_t kKeyTile = 0;
constexpr uint32_t kTagTile = 1;
constexpr uint32_t kLargestKey = 0x7fffffff;

struct Entry {
  vInt key;
  vInt tag;
};

sfpi_inline Entry load_entry(uint32_t vector = 0) {
  return {load<vInt>(kKeyTile, vector), load<vInt>(kTagTile, vector)};
}

sfpi_inline void store_entry(Entry entry, uint32_t vector = 0) {
  store(kKeyTile, entry.key, vector);
  store(kTagTile, entry.tag, vector);
}

// Runs `body` once, with `dst_reg` at the keys of a job's first or second tile.
template <typename Body>
void sweep_entries(uint32_t tile, const Body& body) {
  math::run_sweep(kEntryTiles * tile, [&]() __attribute__((flatten)) { body(); });
}

template <typename Body>
void for_each_entry(uint32_t tile, const Body& body) {
  sweep_entries(tile, [&] {
#pragma GCC unroll 1
    for (uint32_t vector = 0; vector < math::kRowsPerTile; ++vector, math::next_row()) body(vector);
  });
}

sfpi_inline void sort_bits(vInt& low, vInt& high) {
  const auto [least, most] = sfpi::min_max(math::from_bits(low), math::from_bits(high));
  low = math::bits(least);
  high = math::bits(most);
}

sfpi_inline void put_in_order(Entry& low, Entry& high) {
  const vInt first_key = low.key;
  sort_bits(low.key, high.key);
  v_if ((first_key ^ low.key) != 0) sfpi::swap(low.tag, high.tag);
  v_endif;
  v_if ((low.key ^ high.key) == 0) sort_bits(low.tag, high.tag);
  v_endif;
}

// The positions of a vector's elements, in the tile that starts at `first`.
sfpi_inline vInt positions_of(uint32_t first, uint32_t vector) {
  const uint32_t corner = first + first_row(vector) * kTileSide + first_column(vector);
  return (lane_row() << 5) | lane_column() | splat<vInt>(corner);
}

// Takes two's complement to a sign and a magnitude in the same order, and back.
sfpi_inline vInt mirror_negatives(vInt x) {
  v_if (x < 0) x = x ^ splat<vInt>(kLargestKey);
  v_endif;
  return x;
}

// The two zeros get one key, and so do all NaNs.
sfpi_inline vInt key_of_float(vInt x) {
  const vInt magnitude = math::bits(math::magnitude(math::from_bits(x)));
  v_if (magnitude == 0) x = 0;
  v_endif;
  v_if (math::bits(math::infinity()) < magnitude) x = math::bits(math::not_a_number());
  v_endif;
  return x;
}

// From elements in the tile of keys. Padding comes after all else, by its index if not by its key.
[[gnu::noinline]] inline void make_entries(uint32_t tile, uint32_t first, Ordering order) {
  for_each_entry(tile, [&](uint32_t vector) {
    const vInt index = positions_of(first, vector) & splat<vInt>(order.padded_length - 1);
    const vInt element = load<vInt>(kKeyTile);
    store(kTagTile, (index << 1) | math::shift_right(element, 31));
    if (order.is_float) {
      store(kKeyTile, key_of_float(element) ^ splat<vInt>(order.flipped_bits));
    } else {
      store(kKeyTile, mirror_negatives(element ^ splat<vInt>(order.flipped_bits)));
    }
    v_if (index - splat<vInt>(order.length) >= 0) store(kKeyTile, splat<vInt>(kLargestKey));
    v_endif;
  });
}

// Reverses the order of the entries whose position has this bit, and of no others. A tag's sign tells whether
// its entry is reversed now.
[[gnu::noinline]] inline void orient_entries(uint32_t tile, uint32_t first, uint32_t bit) {
  for_each_entry(tile, [&](uint32_t vector) {
    const vInt wanted = math::shift(positions_of(first, vector), splat<vInt>(31 - bit));
    const Entry entry = load_entry();
    const vInt flip = (wanted ^ entry.tag) & math::sign_bit();
    store_entry({entry.key ^ flip, entry.tag ^ flip});
  });
}

// Leaves the elements in place of the keys, and their indices in place of the tags.
[[gnu::noinline]] inline void resolve_entries(uint32_t tile, Ordering order) {
  for_each_entry(tile, [&](uint32_t) {
    const Entry entry = load_entry();
    store(kTagTile, math::shift_right(entry.tag, 1));
    if (order.is_float) {
      store(kKeyTile, math::copy_sign(math::from_bits(entry.key), math::from_bits(entry.tag << 31)));
    } else {
      store(kKeyTile, mirror_negatives(entry.key) ^ splat<vInt>(order.flipped_bits));
    }
  });
}
#endif

}  // namespace tenstile
