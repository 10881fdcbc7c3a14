// Ordering keyed elements. Those with equal keys always keep their order.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "cpu/sort/keys.h"

namespace tenstile::cpu {

// Up to this many, comparing every pair is quickest, since no branch depends on a key.
inline constexpr int64_t kMostRanked = 40;

template <typename Key>
void sort_by_rank(std::span<const Keyed<Key>> from, Keyed<Key>* to) {
  for (size_t i = 0; i < from.size(); ++i) {
    const Key key = from[i].key;
    size_t rank = 0;
    for (size_t before = 0; before < i; ++before) rank += from[before].key <= key;
    for (size_t after = i + 1; after < from.size(); ++after) rank += from[after].key < key;
    to[rank] = from[i];
  }
}

// A radix sort, from the lowest byte of the keys to the highest. Each thread deals out a part.
template <typename Key>
class RadixSort {
 public:
  RadixSort(std::span<Keyed<Key>> elements, Keyed<Key>* spare, const Threads& threads)
      : from_(elements.data()),
        to_(spare),
        size_(std::ssize(elements)),
        threads_(threads),
        places_(std::clamp<int64_t>(size_ / kLeastPart, 1, threads.count())) {}

  // Returns where the result is.
  Keyed<Key>* run() {
    const Key varying = varying_bits();
    for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
      if (digit(varying, shift) != 0) deal(shift);
    }
    return from_;
  }

 private:
  static constexpr int64_t kLeastPart = 1 << 14;
  static constexpr int kDigits = 256;
  using Places = std::array<uint32_t, kDigits>;

  static uint8_t digit(Key key, unsigned shift) { return static_cast<uint8_t>(key >> shift); }

  Key varying_bits() const {
    Key bits = 0;
    for (const Keyed<Key>& element : std::span(from_, size_)) bits |= element.key ^ from_->key;
    return bits;
  }

  template <typename Work>
  void for_each_part(const Work& work) {
    const int64_t parts = std::ssize(places_);
    threads_.for_each(parts, [&](int64_t part, int /*thread*/) {
      work(std::span(from_ + size_ * part / parts, from_ + size_ * (part + 1) / parts), places_[part]);
    });
  }

  void deal(unsigned shift) {
    for_each_part([shift](std::span<const Keyed<Key>> part, Places& counts) {
      counts.fill(0);
      for (const Keyed<Key>& element : part) ++counts[digit(element.key, shift)];
    });
    uint32_t next = 0;
    for (int value = 0; value < kDigits; ++value) {
      for (Places& counts : places_) next += std::exchange(counts[value], next);
    }
    for_each_part([shift, to = to_](std::span<const Keyed<Key>> part, Places& places) {
      for (const Keyed<Key> element : part) to[places[digit(element.key, shift)]++] = element;
    });
    std::swap(from_, to_);
  }

  Keyed<Key>*from_, *to_;
  const int64_t size_;
  const Threads& threads_;
  std::vector<Places> places_;
};

// `spare` has room for as many. Returns which of the two holds the result.
template <typename Key>
Keyed<Key>* sort_keyed(std::span<Keyed<Key>> elements, Keyed<Key>* spare, const Threads& threads) {
  if (std::ssize(elements) > kMostRanked) return RadixSort<Key>(elements, spare, threads).run();
  sort_by_rank<Key>(elements, spare);
  return spare;
}

// The key that has `rank` others before it. Each round splits the candidates with no branch on a key.
// It overwrites the keys, and as many again after them.
template <typename Key>
Key key_of_rank(Key* keys, int64_t size, int64_t rank) {
  Key* other = keys + size;
  constexpr int kMostRounds = 24;
  for (int round = 0; round < kMostRounds; ++round) {
    const Key a = keys[0], b = keys[size / 2], c = keys[size - 1];
    const Key pivot = std::clamp(b, std::min(a, c), std::max(a, c));
    int64_t below = 0, above = 0;
    for (int64_t i = 0; i < size; ++i) {
      const Key key = keys[i];
      keys[below] = other[above] = key;
      below += key < pivot;
      above += key > pivot;
    }
    if (rank < below) {
      size = below;
    } else if (rank >= size - above) {
      rank -= size - above;
      size = above;
      std::swap(keys, other);
    } else {
      return pivot;
    }
  }
  // Bad pivots must not make it quadratic.
  std::nth_element(keys, keys + rank, keys + size);
  return keys[rank];
}

// Moves the `count` with the least keys to the front, and returns the largest of those keys. `spare` has room
// for as many elements again.
template <typename Key>
Key keep_least(std::span<Keyed<Key>> elements, int64_t count, Keyed<Key>* spare) {
  auto* keys = reinterpret_cast<Key*>(spare);
  std::ranges::transform(elements, keys, &Keyed<Key>::key);
  const Key last = key_of_rank(keys, std::ssize(elements), count - 1);
  int64_t ties = count, kept = 0;
  for (const Keyed<Key>& element : elements) ties -= element.key < last;
  for (const Keyed<Key> element : elements) {
    elements[kept] = element;
    ties -= element.key == last;
    kept += (element.key < last) | ((element.key == last) & (ties >= 0));
  }
  return last;
}

}  // namespace tenstile::cpu
