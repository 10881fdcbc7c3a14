#include <array>
#include <type_traits>

#include "cpu/anchors/fold.h"
#include "cpu/simd.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// Adds, like a complex number, part by part.
using ComplexParts = Vector<double, 2>;

// V is one value or a vector of them; the same code serves both.
template <typename V>
struct Partial {
  V value = V{};
  V extra = V{};
};

struct Plain {
  static constexpr bool kHasExtra = false;
  static constexpr bool kExtraIsPosition = false;

  template <typename V>
  static V result(Partial<V> partial) {
    return partial.value;
  }
};

struct Sum : Plain {
  template <typename T>
  static Partial<T> identity() {
    return {};
  }

  template <typename V>
  static Partial<V> merge(Partial<V> a, Partial<V> b) {
    return {a.value + b.value};
  }
};

// Keeps what each addition rounds away, for values that have no wider type to be summed in.
struct CarefulSum : Sum {
  static constexpr bool kHasExtra = true;

  template <typename V>
  static Partial<V> merge(Partial<V> a, Partial<V> b) {
    const V sum = a.value + b.value;
    const V taken = sum - a.value;
    return {sum, a.extra + (b.extra + ((a.value - (sum - taken)) + (b.value - taken)))};
  }

  // The error of an infinite sum is NaN.
  template <typename V>
  static V result(Partial<V> partial) {
    return partial.extra == partial.extra ? partial.value + partial.extra : partial.value;
  }
};

struct Product : Plain {
  template <typename T>
  static Partial<T> identity() {
    return {T{1}};
  }

  template <typename V>
  static Partial<V> merge(Partial<V> a, Partial<V> b) {
    return {a.value * b.value};
  }
};

struct ComplexProduct : Product {
  static Partial<ComplexParts> merge(Partial<ComplexParts> a, Partial<ComplexParts> b) {
    const ComplexParts x = a.value, y = b.value;
    return {ComplexParts{x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]}};
  }
};

template <typename T>
constexpr T kHighest = std::is_same_v<T, int64_t> ? INT64_MAX : UINT64_MAX;
template <>
constexpr double kHighest<double> = __builtin_inf();
template <typename T>
constexpr T kLowest = ~kHighest<T>;
template <>
constexpr double kLowest<double> = -__builtin_inf();

// If either is NaN, or they are equal, the result is `b`.
template <typename V>
V smaller_of(V a, V b) {
#if defined(TENSTILE_X86)
  // Compilers would compare and blend.
  if constexpr (std::is_same_v<V, Doubles>) return TENSTILE_X86(min_pd)(a, b);
#endif
  return a < b ? a : b;
}

// Taking the bits of both choices lets NaN win, and -0 win over 0.
template <typename V>
V lower(V a, V b) {
  using Bits = std::conditional_t<sizeof(V) == sizeof(int64_t), int64_t, decltype(a < b)>;
  return bit_cast<V>(bit_cast<Bits>(smaller_of(a, b)) | bit_cast<Bits>(smaller_of(b, a)));
}

struct Min : Plain {
  template <typename T>
  static Partial<T> identity() {
    return {kHighest<T>};
  }

  template <typename V>
  static Partial<V> merge(Partial<V> a, Partial<V> b) {
    return {lower(a.value, b.value)};
  }
};

struct Max : Plain {
  template <typename T>
  static Partial<T> identity() {
    return {kLowest<T>};
  }

  template <typename V>
  static Partial<V> merge(Partial<V> a, Partial<V> b) {
    if constexpr (std::is_integral_v<V>)
      return {a.value > b.value ? a.value : b.value};
    else
      return {-lower(-a.value, -b.value)};
  }
};

struct Argmax {
  static constexpr bool kHasExtra = true;
  static constexpr bool kExtraIsPosition = true;

  template <typename T>
  static Partial<T> identity() {
    return {kLowest<T>, kHighest<T>};
  }

  template <typename V>
  static Partial<V> merge(Partial<V> a, Partial<V> b) {
    const auto holds = [](V x, V y) { return x >= y || x != x; };
    const auto keeps = holds(a.value, b.value) && (a.extra < b.extra || !holds(b.value, a.value));
    return {keeps ? a.value : b.value, keeps ? a.extra : b.extra};
  }

  template <typename V>
  static V result(Partial<V> partial) {
    return partial.extra;
  }
};

template <typename Op, int Count>
Partial<double> merge_lanes(Partial<Vector<double, Count>> x) {
  if constexpr (Count == 2) {
    // Vectors need no branch, as single values would.
    const auto swapped = [](Vector<double, 2> pair) { return Vector<double, 2>{pair[1], pair[0]}; };
    x = Op::merge(x, {swapped(x.value), swapped(x.extra)});
    return {x.value[0], x.extra[0]};
  } else {
    const auto values = bit_cast<Halves<double, Count>>(x.value),
               extras = bit_cast<Halves<double, Count>>(x.extra);
    using Half = Partial<Vector<double, Count / 2>>;
    return merge_lanes<Op, Count / 2>(
        Op::merge(Half{values.low, extras.low}, Half{values.high, extras.high}));
  }
}

// Folds values of type `In` into partials of type T.
template <typename Op, typename T, typename In = T>
class Loops {
 public:
  static constexpr Fold named(const char* name) {
    return {name, sizeof(In), sizeof(T), start, across, down, merge, finish};
  }

 private:
  using V = std::conditional_t<std::is_same_v<T, double>, Doubles, T>;
  static constexpr int64_t kWidth = std::is_same_v<T, double> ? kLanes / 2 : 1;
  // Enough independent sums to hide an addition's latency.
  static constexpr int64_t kChains = 4;
  // A shorter row would spend most of its time on merging its lanes.
  static constexpr int64_t kShortestLongRow = 16;

  template <typename U>
  static Partial<U> get(Partials partials, int64_t i) {
    return {load<U>(partials.values + i * sizeof(T)),
            Op::kHasExtra ? load<U>(partials.extras + i * sizeof(T)) : U{}};
  }

  template <typename U>
  static void put(Partials partials, int64_t i, Partial<U> partial) {
    store(partials.values + i * sizeof(T), partial.value);
    if constexpr (Op::kHasExtra) store(partials.extras + i * sizeof(T), partial.extra);
  }

  template <typename U>
  static Partial<U> lift(U value, int64_t position) {
    Partial<U> partial{value};
    if constexpr (Op::kExtraIsPosition) partial.extra += static_cast<T>(position);
    return partial;
  }

  template <typename U>
  static U read(const std::byte* values, int64_t i) {
    if constexpr (std::is_same_v<In, float> && std::is_same_v<U, Doubles>) {
      return load_widened(values + i * sizeof(In));
    } else {
      return load<std::conditional_t<std::is_same_v<U, T>, In, U>>(values + i * sizeof(In));
    }
  }

  static Partial<V> identities() {
    const Partial<T> identity = Op::template identity<T>();
    return {identity.value - V{}, identity.extra - V{}};
  }

  static void start(Partials partials, int64_t count) {
    for (int64_t i = 0; i < count; i += kWidth) put(partials, i, identities());
  }

  // With vectors along the row, which is at least one of them long.
  static Partial<T> fold_long_row(Partial<T> earlier, const std::byte* row, int64_t length,
                                  int64_t position) {
    V lanes{};
    for (int lane = 0; lane < kWidth; ++lane) lanes[lane] = lane;
    const auto vector_at = [&](int64_t i) {
      return Partial<V>{read<V>(row, i), Op::kExtraIsPosition ? lanes + static_cast<T>(position + i) : V{}};
    };
    const auto keep = [](auto mask, Partial<V> x) {
      return Partial<V>{mask ? x.value : identities().value, mask ? x.extra : identities().extra};
    };
    const Partial<V> first = keep(lanes == 0, {splat(earlier.value), splat(earlier.extra)});
    Partial<V> chains[kChains] = {first, identities(), identities(), identities()};
    int64_t i = 0;
    for (; i + kChains * kWidth <= length; i += kChains * kWidth) {
#pragma GCC unroll 4
      for (int chain = 0; chain < kChains; ++chain)
        chains[chain] = Op::merge(chains[chain], vector_at(i + chain * kWidth));
    }
    for (; i + kWidth <= length; i += kWidth) chains[0] = Op::merge(chains[0], vector_at(i));
    // The last vector overlaps the one before.
    const int64_t last = length - kWidth;
    if (i < length)
      chains[1] = Op::merge(chains[1], keep(lanes >= static_cast<T>(i - last), vector_at(last)));
    return merge_lanes<Op, kWidth>(
        Op::merge(Op::merge(chains[0], chains[1]), Op::merge(chains[2], chains[3])));
  }

  // With a lane for each of kWidth rows.
  static Partial<V> fold_short_rows(Partial<V> totals, const std::byte* rows, int64_t length,
                                    int64_t position) {
    for (int64_t i = 0; i < length; ++i) {
      Vector<In, kWidth> values{};
#pragma GCC unroll 8
      for (int lane = 0; lane < kWidth; ++lane)
        values[lane] = load<In>(rows + (lane * length + i) * sizeof(In));
      totals = Op::merge(totals, lift(read<V>(reinterpret_cast<const std::byte*>(&values), 0), position + i));
    }
    return totals;
  }

  [[gnu::flatten]] static void across(Partials partials, int64_t count, const std::byte* rows, int64_t length,
                                      int64_t position) {
    const auto row_at = [&](int64_t row) { return rows + row * length * sizeof(In); };
    int64_t row = 0;
    if constexpr (kWidth > 1) {
      for (; length >= kShortestLongRow && row < count; ++row)
        put(partials, row, fold_long_row(get<T>(partials, row), row_at(row), length, position));
      for (; row + kWidth <= count; row += kWidth)
        put(partials, row, fold_short_rows(get<V>(partials, row), row_at(row), length, position));
    }
    for (; row < count; ++row) {
      Partial<T> total = get<T>(partials, row);
      for (int64_t i = 0; i < length; ++i)
        total = Op::merge(total, lift(read<T>(row_at(row), i), position + i));
      put(partials, row, total);
    }
  }

  template <typename U>
  static void fold_columns(Partials partials, int64_t count, const std::byte* rows, int64_t length,
                           int64_t position) {
    constexpr int64_t kStep = std::is_same_v<U, T> ? 1 : kWidth;
    const auto fold_at = [&](int64_t i) {
      Partial<U> total = get<U>(partials, i);
      for (int64_t row = 0; row < length; ++row)
        total = Op::merge(total, lift(read<U>(rows, row * count + i), position + row));
      return total;
    };
    // The last vector may overlap the one before, so it goes first and is stored last.
    const Partial<U> last = fold_at(count - kStep);
    for (int64_t i = 0; i < count - kStep; i += kStep) put(partials, i, fold_at(i));
    put(partials, count - kStep, last);
  }

  [[gnu::flatten]] static void down(Partials partials, int64_t count, const std::byte* rows, int64_t length,
                                    int64_t position) {
    if (count < kWidth) return fold_columns<T>(partials, count, rows, length, position);
    // The constant spares wide rows, which come one at a time, an inner loop.
    if (length == 1) return fold_columns<V>(partials, count, rows, 1, position);
    fold_columns<V>(partials, count, rows, length, position);
  }

  static void merge(Partials partials, int64_t count, Partials others) {
    for (int64_t i = 0; i < count; i += kWidth)
      put(partials, i, Op::merge(get<V>(partials, i), get<V>(others, i)));
  }

  static void finish(Partials partials, int64_t count) {
    for (int64_t i = 0; i < count; i += kWidth)
      store(partials.values + i * sizeof(T), Op::result(get<V>(partials, i)));
  }
};

constexpr std::array kAll{
    Loops<Sum, double, float>::named("sum.f32"),
    Loops<Product, double, float>::named("prod.f32"),
    Loops<Min, double, float>::named("min.f32"),
    Loops<Max, double, float>::named("max.f32"),
    Loops<Argmax, double, float>::named("argmax.f32"),
    Loops<Sum, double>::named("sum.f64"),
    Loops<CarefulSum, double>::named("carefulSum.f64"),
    Loops<Product, double>::named("prod.f64"),
    Loops<Min, double>::named("min.f64"),
    Loops<Max, double>::named("max.f64"),
    Loops<Argmax, double>::named("argmax.f64"),
    Loops<Sum, uint64_t>::named("sum.u64"),
    Loops<Product, uint64_t>::named("prod.u64"),
    Loops<Min, uint64_t>::named("min.u64"),
    Loops<Max, uint64_t>::named("max.u64"),
    Loops<Argmax, uint64_t>::named("argmax.u64"),
    Loops<Min, int64_t>::named("min.i64"),
    Loops<Max, int64_t>::named("max.i64"),
    Loops<Argmax, int64_t>::named("argmax.i64"),
    Loops<CarefulSum, ComplexParts>::named("carefulSum.c128"),
    Loops<ComplexProduct, ComplexParts>::named("prod.c128"),
};

}  // namespace

constinit const List<Fold> kFolds = list_of(kAll);

}  // namespace tenstile::cpu::TENSTILE_ISA
