// Running totals, on the vector unit. A line is the run of tiles along the axis, and a carry tile takes the
// totals so far from each to the next. Totals only ever move forwards, so padding reaches no result.
//
// A long line is cut into parts, one to a core. A first launch then gives only each part's carry, and in a
// second each part starts from the sum of those before it.
#pragma once

#include "compute/bf16.h"
#include "compute/operators.h"

namespace tenstile {

constexpr uint32_t kCarryTile = 1;

struct Scan {
  enum Direction : uint32_t { kAcross, kDown, kThroughTiles };

  explicit Scan(Arguments& arguments)
      : walk(arguments),
        direction(arguments.next()),
        line_tiles(arguments.next()),
        part_tiles(arguments.next()),
        widens(arguments.next() != 0),
        gives_carry(arguments.next() != 0) {}

  // How far along its line this core's tile of that number is.
  uint32_t place_of(uint32_t index) const { return (core_argument(kFirstTile) + index) % line_tiles; }

  Walk walk;
  uint32_t direction;
  uint32_t line_tiles;
  uint32_t part_tiles;
  // Whether the terms come as bf16.
  bool widens;
  bool gives_carry;
};

#ifdef TRISC_MATH
template <typename Op, int kLanes>
sfpi_inline void add_earlier_lane(typename Op::Value& sums) {
  typename Op::Value earlier = sums;
  rotate<kLanes>(earlier);
  v_if (lane_column() - 2 * kLanes >= 0) sums = Op::combine(sums, earlier);
  v_endif;
}

// Four rows of one face. The carry of each is in its first lane.
template <typename Op, uint32_t kEvenVector>
sfpi_inline void scan_face_rows(typename Op::Value& carry) {
  using Value = typename Op::Value;
  Value even = load<Value>(kValueTile, kEvenVector);
  v_if (lane_column() == 0) even = Op::combine(carry, even);
  v_endif;
  Value sums = Op::combine(even, load<Value>(kValueTile, kEvenVector + 1));
  add_earlier_lane<Op, 1>(sums);
  add_earlier_lane<Op, 2>(sums);
  add_earlier_lane<Op, 4>(sums);
  store(kValueTile, sums, kEvenVector + 1);
  carry = sums;
  rotate<1>(carry);
  v_if (lane_column() != 0) even = Op::combine(carry, even);
  v_endif;
  store(kValueTile, even, kEvenVector);
}

template <typename Op>
void scan_across(uint32_t rows) {
  for_each_four_rows([&](uint32_t row) {
    if (row >= rows) return;
    auto carry = load<typename Op::Value>(kCarryTile);
    scan_face_rows<Op, 0>(carry);
    scan_face_rows<Op, 8>(carry);
    store(kCarryTile, carry);
  });
}

// Transposing the vectors of four rows puts each row into one vector, as the carry is.
template <typename Op>
void scan_down() {
  using Value = typename Op::Value;
  from_first_vector([] {
#pragma GCC unroll 8
    for (uint32_t row = 0; row < kTileSide; row += 4) {
      const uint32_t first = first_vector(row);
      Value a = load<Value>(kValueTile, first);
      Value b = load<Value>(kValueTile, first + 1);
      Value c = load<Value>(kValueTile, first + 8);
      Value d = load<Value>(kValueTile, first + 9);
      sfpi::subvec_transp(a, b, c, d);
      a = Op::combine(a, load<Value>(kCarryTile));
      b = Op::combine(b, a);
      c = Op::combine(c, b);
      d = Op::combine(d, c);
      store(kCarryTile, d);
      sfpi::subvec_transp(a, b, c, d);
      store(kValueTile, a, first);
      store(kValueTile, b, first + 1);
      store(kValueTile, c, first + 8);
      store(kValueTile, d, first + 9);
    }
  });
}

template <typename Op>
[[gnu::noinline]] void scan_through_tiles() {
  using Value = typename Op::Value;
  for_each_vector([] {
    const Value sum = Op::combine(load<Value>(kCarryTile), load<Value>(kValueTile));
    store(kCarryTile, sum);
    store(kValueTile, sum);
  });
}

template <typename Op>
void scan_tile(const Scan& scan, uint32_t index) {
  if (scan.direction == Scan::kAcross) return scan_across<Op>(scan.walk[index].extent.rows);
  if (scan.direction == Scan::kDown) return scan_down<Op>();
  scan_through_tiles<Op>();
}
#endif

// The reader puts the carries of the earlier parts into kValues.
template <typename Op>
void start_carry(uint32_t earlier_parts) {
  MATH((fill_tile<kCarryTile>(0)));
  for (uint32_t part = 0; part < earlier_parts; ++part) {
    take_tiles(kValues, kValueTile);
    MATH((scan_through_tiles<Op>()));
  }
}

template <typename Op, typename Body>
void cumsum() {
  Arguments arguments;
  const Scan scan(arguments);
  ckernel::compute_kernel_hw_startup(kOutput, kOutput);
  for (uint32_t index = 0; index < Walk::tiles(); ++index) {
    const uint32_t place = scan.place_of(index);
    acquire_dst();
    if (index == 0 || place == 0) {
      start_carry<Op>(scan.gives_carry ? 0 : place / scan.part_tiles);
    } else {
      take_tiles(kState, kCarryTile);
    }
    take_tiles(kLeft, kValueTile);
    if (scan.widens) widen_tile(kValueTile);
    MATH((scan_tile<Op>(scan, index)));

    const bool goes_on = index + 1 < Walk::tiles() && place + 1 < scan.line_tiles;
    if (scan.gives_carry) {
      finish_into(goes_on ? kState : kOutput, kCarryTile);
      continue;
    }
    hand_dst_to_packer();
    if (goes_on) push_tiles(kState, kCarryTile);
    push_tiles(kKept, kValueTile);
    release_dst();

    // The body may overwrite all of DST, so it runs once the carry is safe.
    acquire_dst();
    take_tiles(kKept, kValueTile);
    finish_with<Body>();
  }
}

}  // namespace tenstile
