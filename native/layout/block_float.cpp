#include "layout/block_float.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "host/error.h"

namespace tenstile::layout {
namespace {

constexpr int64_t kBlockLength = 16;
constexpr int64_t kBlocksInTile = 64;
constexpr int64_t kTileElements = kBlockLength * kBlocksInTile;
constexpr int64_t kPagesPerTask = 64;

constexpr int kFractionBits = 23;
constexpr int kBias = 127;
constexpr int kSpecialExponent = 255;
// With that exponent, and in 8 bits.
constexpr int kNotANumber = 0x60;
// Adding it rounds a small float to the nearest even whole number, which is then its low bits.
constexpr float kRounder = 0x1p23F;

constexpr int64_t page_bytes(int64_t bits) { return kBlocksInTile + kTileElements * bits / 8; }

// `Element` is the high bits of an f32. Gives the exponent that the block shares.
template <typename Element, int kBits>
std::byte quantize_block(const std::byte* from, std::byte* to) {
  constexpr int kPlaces = kBits - 2;
  constexpr int kMostSteps = (1 << (kBits - 1)) - 1;
  Element elements[kBlockLength];
  std::memcpy(elements, from, sizeof elements);
  int32_t values[kBlockLength];
  // No step may be a denormal.
  int32_t shared = kPlaces + 1;
  for (int i = 0; i < kBlockLength; ++i) {
    values[i] = static_cast<int32_t>(uint32_t{elements[i]} << (32 - 8 * sizeof(Element)));
    shared = std::max(shared, values[i] >> kFractionBits & kSpecialExponent);
  }
  const auto steps_in_one = std::bit_cast<float>((2 * kBias + kPlaces - shared) << kFractionBits);
  uint8_t codes[kBlockLength];
  for (int i = 0; i < kBlockLength; ++i) {
    const float rounded = std::bit_cast<float>(values[i] & INT32_MAX) * steps_in_one + kRounder;
    const int32_t steps = std::min(std::bit_cast<int32_t>(rounded) & 0xff, kMostSteps);
    // Minus zero would mean minus infinity.
    codes[i] = static_cast<uint8_t>(steps | (values[i] < 0 && steps != 0 ? kMostSteps + 1 : 0));
  }
  if (shared == kSpecialExponent) std::memset(codes, kNotANumber >> (8 - kBits), sizeof codes);
  for (int64_t i = 0; i < kBlockLength * kBits / 8; ++i)
    to[i] = static_cast<std::byte>(kBits == 8 ? codes[i] : codes[2 * i] | codes[2 * i + 1] << 4);
  return static_cast<std::byte>(shared);
}

template <typename Element, int kBits>
void quantize_tile(const std::byte* tile, std::byte* page) {
  for (int64_t block = 0; block < kBlocksInTile; ++block) {
    page[block] = quantize_block<Element, kBits>(tile + block * kBlockLength * sizeof(Element),
                                                 page + kBlocksInTile + block * kBlockLength * kBits / 8);
  }
}

template <int kBits>
auto tile_quantizer(int64_t element_bytes) {
  return element_bytes == 2 ? quantize_tile<uint16_t, kBits> : quantize_tile<uint32_t, kBits>;
}

}  // namespace

void Quantizing::check(int64_t tiled_bytes, int64_t quantized_bytes) const {
  if ((element_bytes != 2 && element_bytes != 4) || (bits != 4 && bits != 8))
    throw host::Error("INVALID_DTYPE", "Only tiles of f32 or bf16 are quantized, to 8 or 4 bits");
  // A product of doubles cannot overflow, and is exact wherever it could be a buffer's size.
  const auto is_size = [&](int64_t bytes, int64_t down, int64_t each) {
    return static_cast<double>(down) * static_cast<double>(tiles_across) * static_cast<double>(each) ==
           static_cast<double>(bytes);
  };
  const int64_t down = pages_down == 0 ? tiles_down : pages_down;
  if (down >= tiles_down && is_size(tiled_bytes, tiles_down, kTileElements * element_bytes) &&
      is_size(quantized_bytes, down, page_bytes(bits)))
    return;
  using std::to_string;
  throw host::Error("INVALID_SHAPE", to_string(tiled_bytes) + " bytes of tiles and " +
                                         to_string(quantized_bytes) + " of pages do not match " +
                                         to_string(tiles_down) + " by " + to_string(tiles_across) + " tiles");
}

void quantize_tiles(const Quantizing& quantizing, const std::byte* tiles, std::byte* pages,
                    const host::Threads& threads) {
  const Quantizing& q = quantizing;
  const auto quantize = q.bits == 8 ? tile_quantizer<8>(q.element_bytes) : tile_quantizer<4>(q.element_bytes);
  const int64_t count = std::max(q.tiles_down, q.pages_down) * q.tiles_across;
  threads.for_each((count + kPagesPerTask - 1) / kPagesPerTask, [&](int64_t task, int /*thread*/) {
    for (int64_t page = task * kPagesPerTask; page < std::min(count, (task + 1) * kPagesPerTask); ++page) {
      const int64_t tile =
          q.pages_down == 0 ? page : page % q.pages_down * q.tiles_across + page / q.pages_down;
      std::byte* to = pages + page * page_bytes(q.bits);
      if (tile < q.tiles_down * q.tiles_across) {
        quantize(tiles + tile * kTileElements * q.element_bytes, to);
      } else {
        std::memset(to, 0, page_bytes(q.bits));
      }
    }
  });
}

}  // namespace tenstile::layout
