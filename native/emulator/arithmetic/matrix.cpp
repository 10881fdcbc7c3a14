// The matrix unit's arithmetic, bit for bit.
//
// Its multipliers take 5 bits of the right operand and 7 of the left. Each fidelity phase multiplies another
// pair of such slices, and makes a pass of its own over DST. Eight products at a time are rounded to the
// scale of the largest and summed, and two such sums are added to DST at once. An exponent of 255 is only a
// large one, so there is no NaN, and zero times anything is zero.
#include "emulator/arithmetic/simd.h"
#include "emulator/arithmetic/tile.h"

namespace tenstile::emulator {
namespace {

constexpr int kGroupSize = 8;
constexpr int kGroups = kTileSide / kGroupSize;
constexpr int kMostPhases = 4;
constexpr int kProductWidth = 12;
// How far a sum of products is shifted to line up with the significand of an f32.
constexpr int kSumShift = 13;
constexpr int kExponentOfZero = -1000;

// An operand, row by row, as the multipliers see it.
struct Operand {
  using Plane = std::array<int32_t, kTileElements>;
  Plane exponents;
  Plane signs;                  // Masks.
  std::array<Plane, 2> slices;  // The upper and the lower, with their sign.
};

struct Slicing {
  int upper_width;
  int lower_width;
};
constexpr Slicing kLeftSlicing{7, 7};
constexpr Slicing kRightSlicing{5, 5};

void slice(const Tile& tile, Slicing slicing, Operand& operand) {
  const int upper_shift = kFractionWidth + 1 - slicing.upper_width;
  const int lower_shift = upper_shift - slicing.lower_width;
  for (int at = 0; at < kTileElements; at += kWidth) {
    const Ints bits = load(&tile[element_at(at / kTileSide, at % kTileSide)]);
    const Ints significand = significand_of(bits);
    const Ints lower = significand >> lower_shift & ((1 << slicing.lower_width) - 1);
    store(&operand.exponents[at], significand == 0 ? kExponentOfZero : exponent_of(bits));
    store(&operand.signs[at], sign_mask(bits));
    store(&operand.slices[0][at], negate_where(sign_mask(bits), significand >> upper_shift));
    store(&operand.slices[1][at], negate_where(sign_mask(bits), lower));
  }
}

// Eight products summed, for eight neighbouring elements of the result.
struct GroupSum {
  Ints exponent;  // The largest sum of two biased exponents.
  std::array<Ints, kMostPhases> phases;
};

template <int kPhases>
GroupSum sum_group(const Operand& left, int left_at, const Operand& right, int right_at) {
  const auto exponent_of_product = [&](int step) {
    return left.exponents[left_at + step] + load(&right.exponents[right_at + step * kTileSide]);
  };
  GroupSum sum{exponent_of_product(0), {}};
#pragma GCC unroll 8
  for (int step = 1; step < kGroupSize; step++)
    sum.exponent = larger(sum.exponent, exponent_of_product(step));
#pragma GCC unroll 8
  for (int step = 0; step < kGroupSize; step++) {
    const int across = left_at + step;
    const int down = right_at + step * kTileSide;
    const Ints places = smaller(sum.exponent - exponent_of_product(step), splat(kProductWidth + 1));
    // Rounds halves away from zero. A product that is not shifted needs nothing added.
    const Ints half = ((splat(1) << places) + (left.signs[across] ^ load(&right.signs[down]))) >> 1;
#pragma GCC unroll 4
    for (int phase = 0; phase < kPhases; phase++) {
      const Ints product = left.slices[phase / 2][across] * load(&right.slices[phase % 2][down]);
      sum.phases[phase] += (product + half) >> places;
    }
  }
  return sum;
}

// A signed significand with its biased exponent.
struct Addend {
  Ints exponent;
  Ints value;
};

constexpr Addend kNothing{Ints{}, Ints{}};

Addend addend_of(const GroupSum& sum, int phase) {
  const int lowered = phase % 2 * kRightSlicing.upper_width + phase / 2 * kLeftSlicing.upper_width;
  const Ints exponent = sum.exponent - (kBias + lowered);
  return {larger(exponent, Ints{}), (sum.phases[phase] * (1 << kSumShift)) & (exponent > 0)};
}

// Halves round upwards. Where DST is 16 bits wide, the adder is narrower too.
Ints align(const Addend& addend, Ints exponent, bool dst32) {
  const Ints places = smaller(exponent - addend.exponent, splat(30));
  const Ints aligned = (addend.value + ((splat(1) << places) >> 1)) >> places;
  return dst32 ? aligned : (aligned + (1 << (kSumShift - 1))) & -(1 << kSumShift);
}

struct Accumulator {
  bool dst32;
  bool wormhole;
};

Ints accumulate(Ints bits, const Addend& first, const Addend& second, Accumulator accumulator) {
  const bool dst32 = accumulator.dst32;
  const Ints scale = larger(larger(first.exponent, second.exponent), exponent_of(bits));
  const Ints old =
      negate_where(sign_mask(bits), align({exponent_of(bits), significand_of(bits)}, scale, dst32));
  const Ints sum = old + align(first, scale, dst32) + align(second, scale, dst32);

  Ints magnitude = absolute(sum);
  Ints excess = highest_bit(magnitude | 1) - kFractionWidth;
  const Ints dropped = larger(excess + (dst32 ? 0 : 16), Ints{});
  magnitude = (magnitude + ((splat(1) << dropped) >> 1)) >> dropped << dropped;
  // Rounded, it converts exactly.
  Ints normal = Ints(to_floats(magnitude));
  // Wormhole miscounts the leading bits of -1.
  if (accumulator.wormhole) normal = sum == -1 ? (kBias + 27) << kFractionWidth : normal;
  const Ints exponent = exponent_of(normal) + scale - (kBias + kFractionWidth);
  const Ints result = exponent >= kTopExponent ? kInfinity : as_exponent(exponent) | (normal & kFractionBits);
  return ((sum & kSignBit) | result) & (sum != 0) & (exponent > 0);
}

template <int kPhases>
void multiply_row(const Operand& left, const Operand& right, int row, Tile& dst, Accumulator accumulator) {
  constexpr int kVectors = kTileSide / kWidth;
  GroupSum sums[kVectors][kGroups];
  for (int vector = 0; vector < kVectors; vector++) {
    for (int group = 0; group < kGroups; group++) {
      const int inner = group * kGroupSize;
      sums[vector][group] =
          sum_group<kPhases>(left, row * kTileSide + inner, right, inner * kTileSide + vector * kWidth);
    }
  }
  for (int phase = 0; phase < kPhases; phase++) {
    for (int group = 0; group < kGroups; group += 2) {
      // Innermost, because each accumulation is a long chain and these are independent.
      for (int vector = 0; vector < kVectors; vector++) {
        uint32_t* elements = &dst[element_at(row, vector * kWidth)];
        store(elements, accumulate(load(elements), addend_of(sums[vector][group], phase),
                                   addend_of(sums[vector][group + 1], phase), accumulator));
      }
    }
  }
}

constexpr size_t kFaceRowBytes = kFaceSide * sizeof(uint32_t);

bool repeats_row_above(const Tile& tile, int row) {
  const auto repeats = [&](int column) {
    return std::memcmp(&tile[element_at(row, column)], &tile[element_at(row - 1, column)], kFaceRowBytes) ==
           0;
  };
  return row > 0 && repeats(0) && repeats(kFaceSide);
}

void copy_row_above(Tile& tile, int row) {
  for (const int column : {0, kFaceSide}) {
    std::memcpy(&tile[element_at(row, column)], &tile[element_at(row - 1, column)], kFaceRowBytes);
  }
}

template <int kPhases>
void multiply_in_phases(const Tile& left, const Tile& right, Tile& dst, Accumulator accumulator) {
  vectorized([&] {
    alignas(Ints) Operand left_operand;
    alignas(Ints) Operand right_operand;
    slice(left, kLeftSlicing, left_operand);
    slice(right, kRightSlicing, right_operand);
    const Tile before = dst;
    for (int row = 0; row < kTileSide; row++) {
      // Rows of padding are alike, and with a single row of data they are nearly all of the work.
      if (repeats_row_above(left, row) && repeats_row_above(before, row)) {
        copy_row_above(dst, row);
      } else {
        multiply_row<kPhases>(left_operand, right_operand, row, dst, accumulator);
      }
    }
  });
}

// The smaller term is rounded to the larger one's last place in TF32.
Addend sum_of(Ints a, Ints b) {
  const Ints exponent = larger(exponent_of(a), exponent_of(b));
  const auto term = [&](Ints bits) {
    const Ints places = smaller(exponent - exponent_of(bits), splat(kProductWidth));
    const Ints rounded = ((significand_of(bits) >> kSumShift) + ((splat(1) << places) >> 1)) >> places;
    return negate_where(sign_mask(bits), rounded);
  };
  return {exponent, (term(a) + term(b)) * (1 << kSumShift)};
}

}  // namespace

void multiply_tiles(Chip chip, worker::Fidelity fidelity, bool dst32, const Tile& left, const Tile& right,
                    Tile& sum) {
  static constexpr std::array kByFidelity{multiply_in_phases<1>, multiply_in_phases<2>, multiply_in_phases<3>,
                                          multiply_in_phases<4>};
  kByFidelity.at(static_cast<size_t>(fidelity))(left, right, sum, {dst32, chip == Chip::Wormhole});
}

void multiply_elements(Chip chip, worker::Fidelity fidelity, bool dst32, const Tile& a, const Tile& b,
                       Tile& sum) {
  // As in a product of tiles, SrcB holds the left operand.
  Operand left;
  Operand right;
  slice(b, kLeftSlicing, left);
  slice(a, kRightSlicing, right);
  for (int at = 0; at < kTileElements; at += kWidth) {
    uint32_t* elements = &sum[element_at(at / kTileSide, at % kTileSide)];
    GroupSum product{load(&left.exponents[at]) + load(&right.exponents[at]), {}};
    for (int phase = 0; phase <= static_cast<int>(fidelity); phase++) {
      product.phases[phase] = load(&left.slices[phase / 2][at]) * load(&right.slices[phase % 2][at]);
      store(elements,
            accumulate(load(elements), addend_of(product, phase), kNothing, {dst32, chip == Chip::Wormhole}));
    }
  }
}

void add_elements(Chip chip, bool dst32, const Tile& a, const Tile& b, Tile& sum) {
  for (int at = 0; at < kTileElements; at += kWidth) {
    const Addend addend = sum_of(load(&a[at]), load(&b[at]));
    store(&sum[at], accumulate(load(&sum[at]), addend, kNothing, {dst32, chip == Chip::Wormhole}));
  }
}

}  // namespace tenstile::emulator
