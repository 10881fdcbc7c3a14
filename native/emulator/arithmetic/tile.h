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
// What passing from a source register to DST does to a tile.
void move_to_dst(Tile& tile, bool dst32);
void pack(const Tile& from, TileFormat format, std::byte* to);
void transpose(Tile& tile);

// Adds the product of two unpacked tiles to a DST tile, as the matrix unit does.
void multiply_tiles(Chip chip, worker::Fidelity fidelity, bool dst32, const Tile& left, const Tile& right,
                    Tile& sum);

}  // namespace tenstile::emulator
