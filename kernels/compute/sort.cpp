// One launch of a bitonic network, on the vector unit. lib/backends/tenstorrent/lower/network.ts plans it.
//
// Rows lie end to end, each padded to a power of two, so an element's partners differ from it in one bit of
// their position. A job is a tile of elements, or two tiles whose positions differ in one bit.
#include "compute/entries.h"

namespace tenstile {

// Comparisons that all put the same elements first.
struct Round {
  explicit Round(uint32_t word) : bits(word & 0xffff), direction_bit(word >> 16) {}

  // Elements are compared across each of these bits of their position in the job, the highest first.
  uint32_t bits;
  // Those whose position has this bit are put in reverse order.
  uint32_t direction_bit;
};

struct Network {
  explicit Network(Arguments& arguments)
      : walk(arguments),
        positions(arguments, walk.axes()),
        order(arguments),
        job_tiles(arguments.next()),
        kept_tiles(arguments.next()),
        is_first(arguments.next() != 0),
        is_last(arguments.next() != 0),
        rounds(arguments.next()),
        first_round(arguments.skip(rounds)) {}

  Walk walk;
  Strides positions;
  Ordering order;
  uint32_t job_tiles;
  // If it is fewer, the second tile is dropped once it has been compared with the first.
  uint32_t kept_tiles;
  bool is_first;
  bool is_last;
  uint32_t rounds;
  uint32_t first_round;
};

#ifdef TRISC_MATH
// Of a position in a tile, bits 1 to 3 choose a lane's column and bits 5 and 6 its row. The others choose the
// vector.
enum PositionBit : uint32_t {
  kFirstColumnBit = 1,
  kFaceBit = 4,
  kFirstRowBit = 5,
  kPastRowBits = 7,
  kJobBit = 10
};

// The low half of each pair of entries `distance` vectors apart gets the lesser.
[[gnu::noinline]] inline void compare_vectors(uint32_t tile, uint32_t distance) {
  for_each_entry(tile, [&](uint32_t vector) {
    if (vector & distance) return;
    Entry low = load_entry();
    Entry high = load_entry(distance);
    put_in_order(low, high);
    store_entry(low);
    store_entry(high, distance);
  });
}

template <int kPlaces>
sfpi_inline Entry rotated(Entry entry) {
  rotate<kPlaces>(entry.key);
  rotate<kPlaces>(entry.tag);
  return entry;
}

// The low lanes move over to the high ones, and the rest of a full turn takes the lesser back.
template <unsigned kLaneBit>
[[gnu::noinline]] void compare_columns(uint32_t tile) {
  constexpr int kDistance = 1 << kLaneBit;
  for_each_entry(tile, [](uint32_t) {
    Entry high = load_entry();
    Entry low = rotated<kDistance>(high);
    put_in_order(low, high);
    low = rotated<8 - kDistance>(low);
    v_if (lane_bit(kLaneBit) < 0) {
      low.key = high.key;
      low.tag = high.tag;
    }
    v_endif;
    store_entry(low);
  });
}

// In each four vectors, keys and tags alike, the rows trade places with the vectors.
[[gnu::noinline]] inline void transpose_rows(uint32_t tile) {
  sweep_entries(tile, [] {
#pragma GCC unroll 1
    for (uint32_t vector = 0; vector < kEntryVectors; vector += 4, skip_vectors(4)) {
      vInt a = load<vInt>(0, 0);
      vInt b = load<vInt>(0, 1);
      vInt c = load<vInt>(0, 2);
      vInt d = load<vInt>(0, 3);
      sfpi::subvec_transp(a, b, c, d);
      store(0, a, 0);
      store(0, b, 1);
      store(0, c, 2);
      store(0, d, 3);
    }
  });
}

inline void compare_within(uint32_t tile, uint32_t bits) {
  const auto has = [&](uint32_t bit) { return (bits >> bit & 1) != 0; };
  if (has(kPastRowBits + 2)) compare_vectors(tile, 16);
  if (has(kPastRowBits + 1)) compare_vectors(tile, 4);
  if (has(kPastRowBits)) compare_vectors(tile, 2);
  if (has(kFirstRowBit + 1) || has(kFirstRowBit)) {
    transpose_rows(tile);
    if (has(kFirstRowBit + 1)) compare_vectors(tile, 2);
    if (has(kFirstRowBit)) compare_vectors(tile, 1);
    transpose_rows(tile);
  }
  if (has(kFaceBit)) compare_vectors(tile, 8);
  if (has(kFirstColumnBit + 2)) compare_columns<2>(tile);
  if (has(kFirstColumnBit + 1)) compare_columns<1>(tile);
  if (has(kFirstColumnBit)) compare_columns<0>(tile);
  if (has(0)) compare_vectors(tile, 1);
}

inline void run_job(const Network& network, uint32_t first) {
  uint32_t tiles = network.job_tiles;
  uint32_t positions[2];
  for (uint32_t tile = 0; tile < tiles; ++tile) {
    positions[tile] = network.positions.distance_to(network.walk[first + tile]);
    if (network.is_first) make_entries(tile, positions[tile], network.order);
  }
  for (uint32_t index = 0; index < network.rounds; ++index) {
    const Round round(common_argument(network.first_round + index));
    for (uint32_t tile = 0; tile < tiles; ++tile) orient_entries(tile, positions[tile], round.direction_bit);
    if (round.bits >> kJobBit) {
      compare_vectors(0, kEntryVectors);
      tiles = network.kept_tiles;
    }
    for (uint32_t tile = 0; tile < tiles; ++tile) compare_within(tile, round.bits);
  }
  for (uint32_t tile = 0; tile < tiles && network.is_last; ++tile) resolve_entries(tile, network.order);
}
#endif

inline void run() {
  Arguments arguments;
  const Network network(arguments);
  ckernel::compute_kernel_hw_startup(kOutput, kOutput);
  for (uint32_t first = 0; first < Walk::tiles(); first += network.job_tiles) {
    acquire_dst();
    take_tiles(0, 0, kEntryTiles * network.job_tiles);
    MATH((run_job(network, first)));
    finish_into(kOutput, 0, kEntryTiles * network.kept_tiles);
  }
}

}  // namespace tenstile

void kernel_main() { tenstile::run(); }
