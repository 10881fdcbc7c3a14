#include "emulator/arithmetic/tile.h"

#include <algorithm>
#include <utility>

#include "emulator/arithmetic/simd.h"

namespace tenstile::emulator {
namespace {

using Halves [[gnu::vector_size(kWidth * 2)]] = uint16_t;
using Bytes [[gnu::vector_size(kWidth)]] = uint8_t;

constexpr int kBf16Width = 7;  // Of its fraction.

// A bfp8_b tile is one exponent for each row of a face, and then a sign and seven bits for each element.
// One of bfp4_b keeps the high half of each element.
constexpr int kSharedExponents = kTileElements / kFaceSide;
constexpr int kBfp8Width = 7;
constexpr int kBfp8Largest = (1 << kBfp8Width) - 1;

template <typename Narrow>
Ints load_widened(const std::byte* from) {
  Narrow narrow;
  std::memcpy(&narrow, from, sizeof narrow);
  return __builtin_convertvector(narrow, Ints);
}

template <typename Narrow>
void store_narrowed(std::byte* to, Ints value) {
  const auto narrow = __builtin_convertvector(value, Narrow);
  std::memcpy(to, &narrow, sizeof narrow);
}

template <typename Body>
void for_each_vector(const Body& body) {
  vectorized([&] {
    for (int first = 0; first < kTileElements; first += kWidth) body(first);
  });
}

Ints decode_bfp8(Ints element, int shared_exponent) {
  const Ints magnitude = Ints(to_floats(element & kBfp8Largest));
  // An exponent that falls below zero wraps around, and minus zero stands for minus infinity.
  const Ints exponent = (exponent_of(magnitude) - kBias + shared_exponent - (kBfp8Width - 1)) & kTopExponent;
  const Ints negative = element > kBfp8Largest;
  const Ints bits =
      magnitude == 0 ? negative & kInfinity : as_exponent(exponent) | (magnitude & kFractionBits);
  return (negative & kSignBit) | bits;
}

Ints flush_to_zero(Ints bits) { return exponent_of(bits) == 0 ? bits & kSignBit : bits; }

// The packer rounds halves away from zero, and knows neither NaN nor denormals.
Ints round_for_packing(Ints bits, int fraction_width) {
  const int32_t step = 1 << (kFractionWidth - fraction_width);
  return flush_to_plus_zero((nan_to_infinity(bits) + step / 2) & -step);
}

void pack_bfp8_row(const uint32_t* row, std::byte& shared_exponent, std::byte* elements) {
  const std::array halves{round_for_packing(load(row), kBfp8Width - 1),
                          round_for_packing(load(row + kWidth), kBfp8Width - 1)};
  const Ints exponents = larger(exponent_of(halves[0]), exponent_of(halves[1]));
  int32_t top = 0;
  for (int lane = 0; lane < kWidth; lane++) top = std::max<int32_t>(top, exponents[lane]);
  shared_exponent = static_cast<std::byte>(top);
  for (const Ints bits : halves) {
    const Ints places = smaller(top - exponent_of(bits) + kFractionWidth - kBfp8Width, splat(31));
    const Ints magnitude = smaller(((significand_of(bits) >> places) + 1) >> 1, splat(kBfp8Largest));
    store_narrowed<Bytes>(elements, magnitude | ((bits < 0) & (magnitude != 0) & (kBfp8Largest + 1)));
    elements += kWidth;
  }
}

}  // namespace

void unpack(const std::byte* from, TileFormat format, Tile& to) {
  if (format == TileFormat::Bf16) {
    for_each_vector(
        [&](int at) { store(&to[at], shift_left(load_widened<Halves>(from + at * 2), splat(16))); });
  } else if (format == TileFormat::Bfp8B) {
    for_each_vector([&](int at) {
      const Ints elements = load_widened<Bytes>(from + kSharedExponents + at);
      store(&to[at], decode_bfp8(elements, std::to_integer<int>(from[at / kFaceSide])));
    });
  } else if (format == TileFormat::Bfp4B) {
    for_each_vector([&](int at) {
      int32_t nibbles = 0;
      std::memcpy(&nibbles, from + kSharedExponents + at / 2, sizeof nibbles);
      const Ints elements = shift_right(splat(nibbles), Ints{0, 4, 8, 12, 16, 20, 24, 28}) & 0xf;
      store(&to[at], decode_bfp8(elements << 4, std::to_integer<int>(from[at / kFaceSide])));
    });
  } else {
    for_each_vector([&](int at) { store(&to[at], load(from + at * 4) & kTf32Bits); });
  }
}

void unpack_low_halves(const std::byte* from, Tile& to) {
  for_each_vector(
      [&](int at) { store(&to[at], (load(&to[at]) & kBf16Bits) | load_widened<Halves>(from + at * 2)); });
}

void move_to_dst(Tile& tile, bool dst32) {
  // Into 32 bits the SDK moves a tile by adding zero to it on the matrix unit.
  if (dst32)
    for_each_vector([&](int at) { store(&tile[at], flush_to_plus_zero(nan_to_infinity(load(&tile[at])))); });
}

void pack(const Tile& from, TileFormat format, std::byte* to) {
  if (format == TileFormat::Bf16) {
    for_each_vector([&](int at) {
      store_narrowed<Halves>(to + at * 2, round_for_packing(load(&from[at]), kBf16Width) >> 16);
    });
  } else if (format == TileFormat::U16) {
    // It takes the high halves in the order that DST keeps them.
    for_each_vector([&](int at) {
      const Ints high = load(&from[at]) >> 16;
      store_narrowed<Halves>(to + at * 2, (high & 0x8000) | (high & 0x7f) << 8 | (high >> 7 & 0xff));
    });
  } else if (format == TileFormat::Bfp8B) {
    vectorized([&] {
      for (int row = 0; row < kSharedExponents; row++) {
        pack_bfp8_row(&from[row * kFaceSide], to[row], to + kSharedExponents + row * kFaceSide);
      }
    });
  } else {
    std::memcpy(to, from.data(), sizeof from);
  }
}

void accumulate(const Tile& from, std::byte* to) {
  constexpr int32_t kQuietNan = 0x7FC00000;
  for_each_vector([&](int at) {
    const Ints sum = Ints(Floats(flush_to_zero(load(&from[at]))) + Floats(flush_to_zero(load(to + at * 4))));
    store(to + at * 4, is_nan(sum) ? kQuietNan : flush_to_zero(sum));
  });
}

void transpose(Tile& tile) {
  for (int row = 0; row < kTileSide; row++) {
    for (int column = 0; column < row; column++)
      std::swap(tile[element_at(row, column)], tile[element_at(column, row)]);
  }
}

}  // namespace tenstile::emulator
