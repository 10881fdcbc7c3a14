// The figures in which the chips differ, and the limits that they share.
#pragma once

#include <array>
#include <cstdint>

#include "worker/driver.h"

namespace tenstile::emulator {

using worker::Chip;
using worker::Grid;
using worker::TileFormat;

constexpr uint32_t kMostCircularBuffers = 32;
constexpr uint32_t kMostSemaphores = 8;
constexpr uint32_t kMostArguments = 256;
constexpr uint32_t kL1Alignment = 16;

struct ChipModel {
  Chip chip;
  Grid grid;
  std::array<uint32_t, 11> noc_columns;
  uint32_t first_noc_row;
  uint32_t l1_bytes;  // What the firmware leaves for circular buffers.
  uint32_t dram_banks;
  uint32_t bank_bytes;
  uint32_t dram_alignment;
  std::array<worker::CorePlace, 12> cores_near_dram;
};

// What the SDK chooses on the simulator, whose Wormhole has a ninth row. Its cores are moved to the eighth.
constexpr std::array<worker::CorePlace, 12> kWormholeNearDram{
    {{3, 7}, {0, 0}, {0, 4}, {0, 5}, {4, 0}, {7, 7}, {4, 1}, {4, 7}, {4, 6}, {4, 2}, {4, 4}, {4, 5}}};
constexpr std::array<worker::CorePlace, 12> kBlackholeNearDram{
    {{0, 9}, {0, 0}, {0, 7}, {0, 3}, {7, 9}, {7, 1}, {7, 6}, {7, 4}}};

// An n150 and a p150.
constexpr ChipModel kWormhole{.chip = Chip::Wormhole,
                              .grid = {8, 8},
                              .noc_columns = {18, 19, 20, 21, 22, 23, 24, 25},
                              .first_noc_row = 18,
                              .l1_bytes = (1464 - 104) * 1024,
                              .dram_banks = 12,
                              .bank_bytes = 1U << 30,
                              .dram_alignment = 32,
                              .cores_near_dram = kWormholeNearDram};
constexpr ChipModel kBlackhole{.chip = Chip::Blackhole,
                               .grid = {11, 10},
                               .noc_columns = {1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13},
                               .first_noc_row = 2,
                               .l1_bytes = (1536 - 110) * 1024,
                               .dram_banks = 8,
                               .bank_bytes = 0xFF000000,
                               .dram_alignment = 64,
                               .cores_near_dram = kBlackholeNearDram};

}  // namespace tenstile::emulator
