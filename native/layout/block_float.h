// Quantizes tiles to bfp8_b or bfp4_b, bit for bit as kernels/dataflow/block_float.h does on a card.
#pragma once

#include <cstddef>
#include <cstdint>

#include "host/threads.h"

namespace tenstile::layout {

// A matrix of tiles of f32 or bf16, row by row, and the pages that they become.
struct Quantizing {
  int64_t tiles_down, tiles_across;
  int64_t element_bytes;
  int64_t bits;
  // If not 0 the pages go column by column, this many to each. Those past its tiles are zeros.
  int64_t pages_down;

  // Throws unless the two forms have exactly these sizes.
  void check(int64_t tiled_bytes, int64_t quantized_bytes) const;
};

void quantize_tiles(const Quantizing& quantizing, const std::byte* tiles, std::byte* pages,
                    const host::Threads& threads);

}  // namespace tenstile::layout
