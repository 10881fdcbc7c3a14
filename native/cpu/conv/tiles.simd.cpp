#include "cpu/conv/tiles.h"

#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

template <int Height, int Width, bool IsListed>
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
  const auto add = [&](int64_t scalar, int64_t vector) __attribute__((always_inline)) {
    Floats terms[Width];
    TENSTILE_UNROLLED for (int v = 0; v < Width; ++v) terms[v] = load(vectors[v] + vector);
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row)
        add_products(sums[row], splat(scalars[row][scalar]), terms);
  };
  const int64_t step = tiles.scalar_step;
  for (int64_t k = 0, scalar = 0; k < tiles.depth;) {
    tiles.weights.take_turn();
    tiles.results.take_turn();
    const int64_t end = least(k + kTermsToATurn, tiles.depth);
    if constexpr (IsListed) {
#pragma GCC unroll 4
      for (const Term *term = tiles.terms + k, *last = tiles.terms + end; term != last; ++term)
        add(term->scalar, term->vector);
    } else {
#pragma GCC unroll 4
      for (int64_t vector = k * kPanelWidth; vector != end * kPanelWidth; vector += kPanelWidth) {
        add(scalar, vector);
        scalar = opaque(scalar + step);
      }
    }
    k = end;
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
      with_constant<kWidest>(least(kWidest, tiles.width - first), [&]<int Width>() {
        (tiles.terms ? add_terms<Height, Width, true> : add_terms<Height, Width, false>)(tiles, first, into);
      });
    }
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
