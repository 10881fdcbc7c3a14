// bfp8_b tiles: an exponent for each row of a face, and then a sign and seven bits for each element.
// lib/graph/reference/block-float.ts says how values round.
#pragma once

#include "dataflow/l1.h"

namespace tenstile {

constexpr uint32_t kSharedExponents = kTileElements / kFaceSide;
constexpr uint32_t kPackedTileBytes = kSharedExponents + kTileElements;

namespace block_float {

constexpr uint32_t kSign = 0x80;
constexpr uint32_t kLeadingOne = 0x40;
constexpr uint32_t kLargest = 0x7f;
constexpr uint32_t kLeastExponent = 7;
// With this exponent, the unpacker too makes a NaN of that element.
constexpr uint32_t kSpecialExponent = 255;
constexpr uint32_t kNotANumber = 0x60;

constexpr uint32_t kFractionBits = 23;  // Of an f32.
constexpr uint32_t kDroppedBits = 17;

inline uint32_t exponent_of(uint32_t bits) { return bits >> kFractionBits & 0xff; }

// To nearest even, from the bits of an f32.
inline uint32_t encode(uint32_t bits, uint32_t shared) {
  if (shared == kSpecialExponent) return kNotANumber;
  const uint32_t exponent = exponent_of(bits);
  const uint32_t fraction = bits % (1 << kFractionBits);
  const uint32_t significand = exponent == 0 ? 2 * fraction : fraction + (1 << kFractionBits);
  const uint32_t places = lesser(shared - exponent + kDroppedBits, 31);
  const uint32_t nudge = (1 << (places - 1)) - 1 + (significand >> places & 1);
  const uint32_t magnitude = lesser((significand + nudge) >> places, kLargest);
  // Minus zero would mean minus infinity.
  return magnitude == 0 ? 0 : (bits >> 24 & kSign) | magnitude;
}

inline uint32_t decode(uint32_t element, uint32_t exponent) {
  uint32_t magnitude = element & kLargest;
  if (magnitude == 0) return 0;
  for (; magnitude < kLeadingOne; magnitude *= 2) --exponent;
  return (element & kSign) << 24 | exponent << kFractionBits | (magnitude - kLeadingOne) << kDroppedBits;
}

}  // namespace block_float

// Makes elements that share an exponent into f32 or bf16, `step` apart.
inline void unpack_elements(uint32_t from, uint32_t exponent, uint32_t element_bytes, uint32_t to,
                            uint32_t step, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t bits = block_float::decode(in_l1<uint8_t>(from)[i], exponent);
    if (element_bytes == 2) {
      in_l1<uint16_t>(to)[i * step] = bits >> 16;
    } else {
      in_l1(to)[i * step] = bits;
    }
  }
}

// Packs a tile of f32 or bf16. Its padding becomes zeros, so the matrix unit can take it as it is.
inline void pack_elements(uint32_t from, uint32_t element_bytes, Extent extent, uint32_t to) {
  using namespace block_float;
  volatile uint8_t* packed = in_l1<uint8_t>(to);
  const auto bits_at = [&](uint32_t index) -> uint32_t {
    return element_bytes == 2 ? uint32_t{in_l1<uint16_t>(from)[index]} << 16 : in_l1(from)[index];
  };
  for (uint32_t row = 0; row < kTileSide; ++row) {
    for (uint32_t column = 0; column < kTileSide; column += kFaceSide) {
      const uint32_t first = index_in_tile(row, column);
      const uint32_t end = first + (row < extent.rows ? clipped(column, kFaceSide, extent.columns) : 0);
      uint32_t shared = kLeastExponent;
      for (uint32_t index = first; index < end; ++index) {
        const uint32_t exponent = exponent_of(bits_at(index));
        if (exponent > shared) shared = exponent;
      }
      packed[first / kFaceSide] = shared;
      for (uint32_t index = first; index < first + kFaceSide; ++index) {
        packed[kSharedExponents + index] = index < end ? encode(bits_at(index), shared) : 0;
      }
    }
  }
}

}  // namespace tenstile
