#include "cpu/conv/tiles.h"

#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

template <int Height, int Width>
[[gnu::noinline]] void add_terms(TileRow& tiles, int64_t first, Into into) {
  const float *scalars[Height], *vectors[Width];
  Floats sums[Height][Width];
  TENSTILE_UNROLLED for (int v = 0; v < Width; ++v) vectors[v] = tiles.vectors[first + v];
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
    scalars[row] = opaque(tiles.scalars[row] + tiles.scalars_offset);
    TENSTILE_UNROLLED for (int v = 0; v < Width; ++v) {
      sums[row][v] =
          into == Into::kOverwrite ? Floats{} : load(tiles.sums[row] + first * kLanes + v * kLanes);
    }
  }
  const Term* term = tiles.terms;
  for (int64_t done = 0; done < tiles.depth; done += kTermsToATurn) {
    tiles.weights.take_turn();
    tiles.results.take_turn();
    // If GCC knew the count, it would reorder the steps and spill the sums.
#pragma GCC unroll 4
    for (const Term* end = term + least(kTermsToATurn, tiles.depth - done); term != end; ++term) {
      TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
        const Floats factor = splat(scalars[row][term->scalar]);
        TENSTILE_UNROLLED for (int v = 0; v < Width; ++v) {
          sums[row][v] = multiply_add(factor, load(vectors[v] + term->vector), sums[row][v]);
        }
      }
    }
  }
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
    float* to = tiles.sums[row] + first * kLanes;
    TENSTILE_UNROLLED for (int v = 0; v < Width; ++v) store(to + v * kLanes, sums[row][v]);
  }
}

}  // namespace

void multiply_tiles(TileRow& tiles, Into into) {
  with_constant<kTileRows>(tiles.height, [&]<int Height>() {
    constexpr int kWidest = widest_tile(Height);
    for (int64_t first = 0; first < tiles.width; first += kWidest) {
      with_constant<kWidest>(least(kWidest, tiles.width - first),
                             [&]<int Width>() { add_terms<Height, Width>(tiles, first, into); });
    }
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
