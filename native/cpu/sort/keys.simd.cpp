#include "cpu/sort/keys.h"

#include <type_traits>

#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// One test passes over this many vectors, as nearly all do once the bound is tight.
constexpr int kVectorsAtOnce = 4;

template <typename Value, bool IsDescending>
struct Keys {
  using Key = std::conditional_t<sizeof(Value) == 4, uint32_t, uint64_t>;
  using Signed = std::make_signed_t<Key>;
  static constexpr int kWidth = sizeof(Floats) / sizeof(Value);
  using Values = Vector<Value, kWidth>;
  using Ranks = Vector<Signed, kWidth>;
  static constexpr Key kTopBit = Key{1} << (8 * sizeof(Key) - 1);
  static constexpr Signed kLargest = kTopBit - 1;

  // A rank is a key with its top bit flipped, since not every processor compares unsigned vectors.
  TENSTILE_INLINE static Ranks ranks_of(Values x) {
    auto ranks = bit_cast<Ranks>(x);
    if constexpr (std::is_floating_point_v<Value>) {
      // Negating the magnitude makes the two zeros equal.
      const Ranks is_negative = ranks < 0, is_nan = x != x;
      ranks = ((((ranks & kLargest) ^ is_negative) - is_negative) & ~is_nan) | (is_nan & kLargest);
    } else if constexpr (std::is_unsigned_v<Value>) {
      ranks ^= ~kLargest;
    }
    return IsDescending ? ~ranks : ranks;
  }

  static int64_t collect(const Stretch& stretch, Key bound, Keyed<Key>* const to) {
    const auto* values = static_cast<const Value*>(stretch.values);
    const auto last_rank = static_cast<Signed>(bound ^ kTopBit);
    const int64_t count = stretch.count, first_index = stretch.first_index;
    Keyed<Key>* next = to;
    const auto add = [&](Ranks ranks, int64_t first, int64_t lanes) {
      if (all(bit_cast<Mask>(ranks > last_rank))) return;
      for (int lane = 0; lane < lanes; ++lane) {
        *next = {static_cast<Key>(ranks[lane]) ^ kTopBit, static_cast<int32_t>(first_index + first + lane)};
        next += ranks[lane] <= last_rank;
      }
    };
    int64_t i = 0;
    for (; i + kVectorsAtOnce * kWidth <= count; i += kVectorsAtOnce * kWidth) {
      Ranks ranks[kVectorsAtOnce], are_past = ~Ranks{};
      TENSTILE_UNROLLED for (int v = 0; v < kVectorsAtOnce; ++v) {
        ranks[v] = ranks_of(load<Values>(values + i + v * kWidth));
        are_past &= ranks[v] > last_rank;
      }
      if (all(bit_cast<Mask>(are_past))) continue;
      TENSTILE_UNROLLED for (int v = 0; v < kVectorsAtOnce; ++v) add(ranks[v], i + v * kWidth, kWidth);
    }
    for (; i + kWidth <= count; i += kWidth) add(ranks_of(load<Values>(values + i)), i, kWidth);
    if (i < count) {
      Values rest{};
      __builtin_memcpy(&rest, values + i, (count - i) * sizeof(Value));
      add(ranks_of(rest), i, count - i);
    }
    return next - to;
  }

  static void least_of_groups(const Stretch& stretch, Key* to) {
    constexpr int kVectors = kKeyGroups / kWidth;
    const auto* values = static_cast<const Value*>(stretch.values);
    Ranks minima[kVectors];
    TENSTILE_UNROLLED for (Ranks& minimum : minima) minimum = Ranks{} + kLargest;
    for (int64_t i = 0; i + kKeyGroups <= stretch.count; i += kKeyGroups) {
      TENSTILE_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Ranks ranks = ranks_of(load<Values>(values + i + v * kWidth));
        minima[v] = ranks < minima[v] ? ranks : minima[v];
      }
    }
    TENSTILE_UNROLLED for (int v = 0; v < kVectors; ++v) store(to + v * kWidth, minima[v] ^ ~kLargest);
  }
};

// Calls `visit` with the Keys of a stretch whose compute type is as wide as `Key`.
template <typename Key, typename Visit>
TENSTILE_INLINE auto with_keys(const Stretch& stretch, const Visit& visit) {
  const auto as = [&]<typename Value>(Value /*example*/) {
    return stretch.is_descending ? visit(Keys<Value, true>{}) : visit(Keys<Value, false>{});
  };
  const DType type = stretch.compute_type;
  if (type == DType::kF32 || type == DType::kF64)
    return as(std::conditional_t < sizeof(Key) == 4, float, double > {});
  return type == DType::kI32 || type == DType::kI64 ? as(std::make_signed_t<Key>{}) : as(Key{});
}

template <typename Key>
int64_t collect(const Stretch& stretch, Key bound, Keyed<Key>* to) {
  return with_keys<Key>(stretch, [&](auto keys) { return keys.collect(stretch, bound, to); });
}

template <typename Key>
void least_of_groups(const Stretch& stretch, Key* to) {
  with_keys<Key>(stretch, [&](auto keys) { keys.least_of_groups(stretch, to); });
}

}  // namespace

constinit const SortLoops kSortLoops{{collect, least_of_groups}, {collect, least_of_groups}};

}  // namespace tenstile::cpu::TENSTILE_ISA
