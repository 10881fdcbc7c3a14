// Tiles of bfp8_b and bfp4_b: an exponent for each block, which is a row of a face, and then a sign and a
// magnitude for each element, from the low bits of a byte up. lib/ir/storage-formats.ts says how values
// round.
#pragma once

#include "dataflow/l1.h"

namespace tenstile {

constexpr uint32_t kSharedExponents = kTileElements / kFaceSide;

constexpr uint32_t block_bytes(uint32_t bits) { return kFaceSide / 8 * bits; }
constexpr uint32_t start_of_block(uint32_t block, uint32_t bits) {
  return kSharedExponents + block * block_bytes(bits);
}
constexpr uint32_t quantized_tile_bytes(uint32_t bits) { return start_of_block(kSharedExponents, bits); }

namespace block_float {

// Of an element of 8 bits. A shorter one is the high bits of that.
constexpr uint32_t kSign = 0x80;
constexpr uint32_t kLeadingOne = 0x40;
constexpr uint32_t kLargest = 0x7f;
// With this exponent, the unpacker too makes a NaN of that element.
constexpr uint32_t kSpecialExponent = 255;
constexpr uint32_t kNotANumber = 0x60;

constexpr uint32_t kFractionBits = 23;  // Of an f32.
constexpr uint32_t kDroppedBits = 17;

inline uint32_t exponent_of(uint32_t bits) { return bits >> kFractionBits & 0xff; }

// To nearest even, from the bits of an f32.
template <uint32_t kBits>
uint32_t encode(uint32_t bits, uint32_t shared) {
  constexpr uint32_t kShorter = 8 - kBits;
  if (shared == kSpecialExponent) return kNotANumber >> kShorter;
  const uint32_t exponent = exponent_of(bits);
  const uint32_t fraction = bits % (1 << kFractionBits);
  const uint32_t significand = exponent == 0 ? 2 * fraction : fraction + (1 << kFractionBits);
  const uint32_t places = lesser(shared - exponent + kDroppedBits + kShorter, 31);
  const uint32_t nudge = (1 << (places - 1)) - 1 + (significand >> places & 1);
  const uint32_t magnitude = lesser((significand + nudge) >> places, kLargest >> kShorter);
  // Minus zero would mean minus infinity.
  return magnitude == 0 ? 0 : bits >> 31 << (kBits - 1) | magnitude;
}

inline uint32_t decode(uint32_t element, uint32_t exponent) {
  uint32_t magnitude = element & kLargest;
  if (magnitude == 0) return 0;
  for (; magnitude < kLeadingOne; magnitude *= 2) --exponent;
  return (element & kSign) << 24 | exponent << kFractionBits | (magnitude - kLeadingOne) << kDroppedBits;
}

}  // namespace block_float

// Elements in L1 that share an exponent.
struct Block {
  uint32_t address;
  uint32_t exponent;
  uint32_t bits;

  // Makes some of them into f32 or bf16, `step` apart.
  void unquantize(uint32_t first, uint32_t count, uint32_t element_bytes, uint32_t to, uint32_t step) const {
    for (uint32_t i = 0, at = first * bits; i < count; ++i, at += bits) {
      const uint32_t value =
          block_float::decode(in_l1<uint8_t>(address)[at / 8] >> at % 8 << (8 - bits), exponent);
      if (element_bytes == 2) {
        in_l1<uint16_t>(to)[i * step] = value >> 16;
      } else {
        in_l1(to)[i * step] = value;
      }
    }
  }
};

// Packs a tile of f32 or bf16. Its padding becomes zeros, so the matrix unit can take it as it is.
template <uint32_t kBits>
void quantize_elements(uint32_t from, uint32_t element_bytes, Extent extent, uint32_t to) {
  using namespace block_float;
  constexpr uint32_t kInByte = 8 / kBits;
  volatile uint8_t* quantized = in_l1<uint8_t>(to);
  const auto bits_at = [&](uint32_t index) -> uint32_t {
    return element_bytes == 2 ? uint32_t{in_l1<uint16_t>(from)[index]} << 16 : in_l1(from)[index];
  };
  for (uint32_t row = 0; row < kTileSide; ++row) {
    for (uint32_t column = 0; column < kTileSide; column += kFaceSide) {
      const uint32_t first = index_in_tile(row, column);
      const uint32_t end = first + (row < extent.rows ? clipped(column, kFaceSide, extent.columns) : 0);
      // No step may be a denormal.
      uint32_t shared = kBits - 1;
      for (uint32_t index = first; index < end; ++index) {
        const uint32_t exponent = exponent_of(bits_at(index));
        if (exponent > shared) shared = exponent;
      }
      quantized[first / kFaceSide] = shared;
      for (uint32_t index = first; index < first + kFaceSide; index += kInByte) {
        uint32_t byte = 0;
        for (uint32_t i = 0; i < kInByte && index + i < end; ++i)
          byte |= encode<kBits>(bits_at(index + i), shared) << i * kBits;
        quantized[kSharedExponents + index / kInByte] = byte;
      }
    }
  }
}

}  // namespace tenstile
