// Tiles between L1, the source registers and DST.
#pragma once

#include <array>
#include <cstddef>

#include "emulator/chip.h"

namespace tenstile::emulator {

constexpr int kTileSide = 32;
constexpr int kFaceSide = 16;
constexpr int kTileElements = kTileSide * kTileSide;

// Four faces, each row by row. Floats of every width have the layout of an f32.
using Tile = std::array<uint32_t, kTileElements>;

constexpr int element_at(int row, int column) {
  const int face = row / kFaceSide * 2 + column / kFaceSide;
  return (face * kFaceSide + row % kFaceSide) * kFaceSide + column % kFaceSide;
}

// Into a source register, which cuts an f32 to TF32.
void unpack(const std::byte* from, TileFormat format, Tile& to);
// 16-bit integers go to the low halves of a 32-bit DST. The high halves stay as they are.
void unpack_low_halves(const std::byte* from, Tile& to);
// DST keeps a float's high half as sign, fraction, exponent. This is the float that it holds if given bits as
// they are.
constexpr uint32_t from_dst_order(uint32_t bits) {
  return (bits & 0x8000ffff) | (bits & 0x00ff0000) << 7 | (bits & 0x7f000000) >> 8;
}
// What passing from a source register to DST does to a tile.
void move_to_dst(Tile& tile, bool dst32);
void pack(const Tile& from, TileFormat format, std::byte* to);
// Packs into f32 by adding to what is there.
void accumulate(const Tile& from, std::byte* to);
void transpose(Tile& tile);

// Adds the product of two unpacked tiles to a DST tile, as the matrix unit does.
void multiply_tiles(Chip chip, worker::Fidelity fidelity, bool dst32, const Tile& left, const Tile& right,
                    Tile& sum);
// The same for their products, and for their sums, element by element.
void multiply_elements(Chip chip, worker::Fidelity fidelity, bool dst32, const Tile& a, const Tile& b,
                       Tile& sum);
void add_elements(Chip chip, bool dst32, const Tile& a, const Tile& b, Tile& sum);

}  // namespace tenstile::emulator
