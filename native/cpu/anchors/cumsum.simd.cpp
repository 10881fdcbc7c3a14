// Floats are summed in f64, and each total is rounded once. Totals of terms that are not negative never fall.
#include "cpu/anchors/cumsum.h"

#include "cpu/simd.h"
#include "host/memory.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// A line is summed in chunks of this many terms, whether or not threads share them. It is also about as many
// as are worth a thread's waking.
constexpr int64_t kChunk = 1 << 15;
// The totals of this many columns stay in L1.
constexpr int64_t kMostColumns = 2048;
constexpr int64_t kFewestSharedColumns = 64;
// Sharing a line means reading it twice, which fewer threads than this cannot make up for.
constexpr int64_t kFewestThreadsForLine = 3;

template <typename T, typename Sum>
class Scan {
 public:
  explicit Scan(const CumsumProblem& problem)
      : problem_(problem),
        terms_(reinterpret_cast<const T*>(problem.terms)),
        totals_(reinterpret_cast<T*>(problem.totals)) {}

  void run(const Threads& threads) const {
    if (problem_.inner > 1) return run_columns(threads);
    if (problem_.length <= kChunk || problem_.outer * kFewestThreadsForLine > threads.count()) {
      return share(threads, problem_.outer, problem_.length, [&](int64_t line) { scan_line(line); });
    }
    for (int64_t line = 0; line < problem_.outer; ++line) share_line(line, threads);
  }

 private:
  static constexpr int kWidth = 4;
  using Sums = Vector<Sum, kWidth>;
  // Adding -0 changes nothing, not even the sign of a zero.
  static constexpr Sum kNothing = static_cast<Sum>(-0.0);

  TENSTILE_INLINE static Sums read(const T* from) {
    return Sums{static_cast<Sum>(from[0]), static_cast<Sum>(from[1]), static_cast<Sum>(from[2]),
                static_cast<Sum>(from[3])};
  }

  TENSTILE_INLINE static void write(T* to, Sums sums) { store(to, convert<Vector<T, kWidth>>(sums)); }

  template <typename Work>
  static void share(const Threads& threads, int64_t items, int64_t terms_per_item, const Work& work) {
    const int64_t each = divide_up(kChunk, terms_per_item);
    threads.for_each(divide_up(items, each), [&](int64_t task, int /*thread*/) {
      for (int64_t item = task * each; item < least(items, (task + 1) * each); ++item) work(item);
    });
  }

  // Returns the sum of a chunk. Its totals start from `base`, and are stored if `Stores`.
  template <bool Stores>
  Sum scan_chunk(int64_t line, int64_t first, Sum base) const {
    const int64_t start = line * problem_.length + first, count = least(kChunk, problem_.length - first);
    const T* from = terms_ + start;
    T* to = totals_ + start;
    Sums carry{kNothing, kNothing, kNothing, kNothing};
    int64_t i = 0;
    // Only one addition in four terms has to wait for the last.
    for (; i + kWidth <= count; i += kWidth) {
      Sums sums = read(from + i);
      sums += Sums{kNothing, sums[0], kNothing, sums[2]};
      sums += Sums{kNothing, kNothing, sums[1], sums[1]};
      if constexpr (Stores) write(to + i, base + (carry + sums));
      carry += sums[kWidth - 1];
    }
    Sum sum = carry[0];
    for (; i < count; ++i) {
      sum += from[i];
      if constexpr (Stores) to[i] = static_cast<T>(base + sum);
    }
    return sum;
  }

  void scan_line(int64_t line) const {
    Sum base = kNothing;
    for (int64_t first = 0; first < problem_.length; first += kChunk)
      base += scan_chunk<true>(line, first, base);
  }

  void share_line(int64_t line, const Threads& threads) const {
    const int64_t chunks = divide_up(problem_.length, kChunk);
    const host::Block room(chunks * sizeof(Sum));
    Sum* bases = room.data<Sum>();
    bases[0] = kNothing;
    share(threads, chunks - 1, kChunk,
          [&](int64_t chunk) { bases[chunk + 1] = scan_chunk<false>(line, chunk * kChunk, kNothing); });
    for (int64_t chunk = 1; chunk < chunks; ++chunk) bases[chunk] += bases[chunk - 1];
    share(threads, chunks, kChunk,
          [&](int64_t chunk) { scan_chunk<true>(line, chunk * kChunk, bases[chunk]); });
  }

  void scan_columns(int64_t start, int64_t columns) const {
    Sum sums[kMostColumns];
    for (int64_t j = 0; j < columns; ++j) sums[j] = kNothing;
    const int64_t inner = problem_.inner;
    for (int64_t row = problem_.length; row > 0; --row, start += inner) {
      const T* from = terms_ + start;
      T* to = totals_ + start;
      int64_t j = 0;
      for (; j + kWidth <= columns; j += kWidth) {
        __builtin_prefetch(from + inner + j);
        __builtin_prefetch(to + inner + j, 1);
        const Sums totals = load<Sums>(sums + j) + read(from + j);
        store(sums + j, totals);
        write(to + j, totals);
      }
      for (; j < columns; ++j) to[j] = static_cast<T>(sums[j] += from[j]);
    }
  }

  void run_columns(const Threads& threads) const {
    const int64_t inner = problem_.inner, length = problem_.length;
    const int64_t shared = divide_up(inner, divide_up(threads.count(), problem_.outer));
    const int64_t width = least(kMostColumns, round_up(shared, kFewestSharedColumns));
    const int64_t bands = divide_up(inner, width);
    share(threads, problem_.outer * bands, length * least(width, inner), [&](int64_t band) {
      const int64_t column = band % bands * width;
      scan_columns(band / bands * length * inner + column, least(width, inner - column));
    });
  }

  const CumsumProblem& problem_;
  const T* const terms_;
  T* const totals_;
};

}  // namespace

void cumsum(const CumsumProblem& problem, const Threads& threads) {
  if (problem.dtype == DType::kF32) return Scan<float, double>(problem).run(threads);
  if (problem.dtype == DType::kF64) return Scan<double, double>(problem).run(threads);
  if (bytes_of(problem.dtype) == sizeof(uint32_t)) return Scan<uint32_t, uint32_t>(problem).run(threads);
  Scan<uint64_t, uint64_t>(problem).run(threads);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
