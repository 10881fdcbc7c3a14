// sort, argsort and topK.
#include <limits>

#include "cpu/anchors/anchors.h"
#include "cpu/instruction_set.h"
#include "cpu/sort/order.h"

namespace tenstile::cpu {
namespace {

// Values are widened, and passed through the bound, up to this many at a time.
constexpr int64_t kLongestStretch = 2048;
// A topK that keeps more than one element in this many sorts them all.
constexpr int64_t kLeastSieveRatio = 4;
// So many elements are worth another thread's waking, if they are sieved or if they are sorted.
constexpr int64_t kSievedPerTask = 1 << 15;
constexpr int64_t kSortedPerTask = 1 << 12;

bool is_sieved(const SortKernel& kernel) { return kernel.count * kLeastSieveRatio <= kernel.length; }

// Orders one row at a time, with the given threads.
template <typename Key>
class RowSorter {
 public:
  RowSorter(const SortKernel& kernel, const Threads& threads)
      : kernel_(kernel),
        threads_(threads),
        parts_(parts_of(kernel, threads)),
        room_(is_sieved(kernel) ? parts_ * sieve_room() : kernel.length),
        memory_(2 * room_ * sizeof(Element)) {}

  void sort(int64_t row) {
    const Walk& input = kernel_.input;
    row_ = input.address(input.run_at(row * kernel_.length).offset);
    const int64_t size = is_sieved(kernel_) ? sieve_row() : list_row();
    const Element* sorted = sort_keyed<Key>({elements(), elements() + size}, elements() + room_, threads_);
    for_each_part(kernel_.count, is_sieved(kernel_) ? 1 : parts_, [&](int64_t, int64_t first, int64_t end) {
      write({sorted + first, sorted + end}, row * kernel_.count + first);
    });
  }

 private:
  using Element = Keyed<Key>;
  static constexpr Key kNoBound = std::numeric_limits<Key>::max();

  // Each part is long enough to sieve.
  static int64_t parts_of(const SortKernel& kernel, const Threads& threads) {
    const int64_t shortest =
        is_sieved(kernel) ? most(kSievedPerTask, kernel.count * kLeastSieveRatio) : kSortedPerTask;
    return std::clamp<int64_t>(kernel.length / shortest, 1, threads.count());
  }

  Element* elements() const { return memory_.data<Element>(); }
  int64_t sieve_room() const { return least(kernel_.length, 2 * kernel_.count + kLongestStretch); }

  template <typename Work>
  void for_each_part(int64_t size, int64_t parts, const Work& work) const {
    if (parts == 1) return work(0, 0, size);
    threads_.for_each(parts, [&](int64_t part, int /*thread*/) {
      work(part, size * part / parts, size * (part + 1) / parts);
    });
  }

  static const KeyLoops<Key>& loops() {
    if constexpr (sizeof(Key) == sizeof(uint32_t)) return active_instruction_set().sort_loops.narrow;
    if constexpr (sizeof(Key) == sizeof(uint64_t)) return active_instruction_set().sort_loops.wide;
  }

  // `room` takes the values, unless they can stay where they are.
  Stretch stretch_at(int64_t first, int64_t count, Key* room) const {
    const DType dtype = kernel_.input.dtype;
    const int64_t stride = kernel_.input.inner().stride;
    const void* values = row_ + first * stride * bytes_of(dtype);
    if (is_narrow(dtype) || stride != 1) {
      active_instruction_set().read_elements(dtype, values, stride, count, room);
      values = room;
    }
    return {compute_type_of(dtype), kernel_.is_descending, values, static_cast<int32_t>(first),
            static_cast<int32_t>(count)};
  }

  int64_t collect(int64_t first, int64_t count, Key bound, Element* to) const {
    Key room[kLongestStretch];
    return loops().collect(stretch_at(first, count, room), bound, to);
  }

  // A bound that at least `count` keys of a range are within, and seldom many more in its first stretch: of
  // the least keys of twice as many groups, the one with that rank.
  Key first_bound(int64_t first, int64_t end) const {
    const int64_t deals = divide_up(2 * kernel_.count, kKeyGroups);
    const int64_t each = least(end - first, kLongestStretch) / deals;
    if (each < 2 * kKeyGroups) return kNoBound;
    Key room[kLongestStretch], minima[kLongestStretch];
    int64_t deal = 0;
    do {
      loops().least_of_groups(stretch_at(first + deal * each, each, room), minima + deal * kKeyGroups);
    } while (++deal < deals);
    return key_of_rank(minima, deals * kKeyGroups, kernel_.count - 1);
  }

  int64_t list_row() const {
    for_each_part(kernel_.length, parts_, [&](int64_t /*part*/, int64_t first, int64_t end) {
      for (int64_t i = first; i < end; i += kLongestStretch) {
        collect(i, least(kLongestStretch, end - i), kNoBound, elements() + i);
      }
    });
    return kernel_.length;
  }

  // Lists fewer than twice `count` elements of a range, with its best among them, and counts those. Only a
  // value that beats the last of the best so far is looked at, and in a shuffled row those soon become rare.
  int64_t sieve(int64_t first, int64_t end, Element* kept) const {
    const int64_t count = kernel_.count;
    Key bound = first_bound(first, end);
    int64_t size = 0;
    for (int64_t i = first; i < end; i += kLongestStretch) {
      size += collect(i, least(kLongestStretch, end - i), bound, kept + size);
      if (size < 2 * count) continue;
      const Key last = keep_least<Key>({kept, kept + size}, count, kept + room_);
      size = count;
      if (last == 0) break;
      bound = last - 1;
    }
    return size;
  }

  int64_t sieve_row() const {
    if (parts_ == 1) return sieve(0, kernel_.length, elements());
    std::vector<int64_t> sizes(parts_);
    for_each_part(kernel_.length, parts_, [&](int64_t part, int64_t first, int64_t end) {
      sizes[part] = sieve(first, end, elements() + part * sieve_room());
    });
    Element* end = elements() + sizes[0];
    for (int64_t part = 1; part < parts_; ++part) {
      end = std::copy_n(elements() + part * sieve_room(), sizes[part], end);
    }
    keep_least<Key>({elements(), end}, kernel_.count, elements() + room_);
    return kernel_.count;
  }

  // Values come from the row, since a key has lost the sign of a zero and the payload of a NaN.
  template <typename Bits>
  void write_values(std::span<const Element> sorted, int64_t position) const {
    const auto* from = reinterpret_cast<const Bits*>(row_);
    auto* to = reinterpret_cast<Bits*>(kernel_.values->data) + position;
    const int64_t stride = kernel_.input.inner().stride;
    for (const Element& element : sorted) *to++ = from[element.index * stride];
  }

  void write(std::span<const Element> sorted, int64_t position) const {
    if (kernel_.indices) {
      auto* to = reinterpret_cast<int32_t*>(kernel_.indices->data) + position;
      for (const Element& element : sorted) *to++ = element.index;
    }
    if (!kernel_.values) return;
    const int64_t bytes = bytes_of(kernel_.input.dtype);
    if (bytes == 1) return write_values<uint8_t>(sorted, position);
    bytes == 2 ? write_values<uint16_t>(sorted, position) : write_values<Key>(sorted, position);
  }

  const SortKernel& kernel_;
  const Threads& threads_;
  const int64_t parts_;
  // The memory holds this many elements, and then as many spare ones.
  const int64_t room_;
  const host::Block memory_;
  const std::byte* row_ = nullptr;
};

template <typename Key>
void sort_rows(const SortKernel& kernel, const Threads& threads) {
  const int64_t rows_per_task = divide_up(is_sieved(kernel) ? kSievedPerTask : kSortedPerTask, kernel.length);
  const auto sort_some = [&](int64_t first, int64_t end, const Threads& sharers) {
    RowSorter<Key> sorter(kernel, sharers);
    for (int64_t row = first; row < end; ++row) sorter.sort(row);
  };
  if (rows_per_task == 1 && kernel.rows < threads.count()) return sort_some(0, kernel.rows, threads);
  threads.for_each(divide_up(kernel.rows, rows_per_task), [&](int64_t task, int /*thread*/) {
    sort_some(task * rows_per_task, least(kernel.rows, (task + 1) * rows_per_task), Threads(1));
  });
}

}  // namespace

void run_kernel(const SortKernel& kernel, const Threads& threads) {
  const bool is_wide = compute_bytes_of(kernel.input.dtype) == sizeof(uint64_t);
  is_wide ? sort_rows<uint64_t>(kernel, threads) : sort_rows<uint32_t>(kernel, threads);
}

}  // namespace tenstile::cpu
