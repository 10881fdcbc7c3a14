#include <array>
#include <type_traits>

#include "cpu/heads/fold.h"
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

// Taking the bits of both choices lets NaN win, and -0 win over 0.
template <typename V>
V lower(V a, V b) {
  using Bits = std::conditional_t<sizeof(V) == sizeof(int64_t), int64_t, Longs>;
  return bit_cast<V>(bit_cast<Bits>(a < b ? a : b) | bit_cast<Bits>(b < a ? b : a));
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

template <typename Op, typename T>
class Loops {
 public:
  static constexpr Fold named(const char* name) {
    return {name, sizeof(T), start, across, down, merge, finish};
  }

 private:
  using V = std::conditional_t<std::is_same_v<T, double>, Doubles, T>;
  static constexpr int64_t kWidth = std::is_same_v<T, double> ? kLanes / 2 : 1;
  // Enough independent sums to hide an addition's latency.
  static constexpr int64_t kChains = 4;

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
  static Partial<U> lift(const std::byte* values, int64_t i, int64_t position) {
    Partial<U> partial{load<U>(values + i * sizeof(T))};
    if constexpr (Op::kExtraIsPosition) partial.extra += static_cast<T>(position);
    return partial;
  }

  static Partial<V> identities() {
    const Partial<T> identity = Op::template identity<T>();
    return {identity.value - V{}, identity.extra - V{}};
  }

  static void start(Partials partials, int64_t count) {
    for (int64_t i = 0; i < count; i += kWidth) put(partials, i, identities());
  }

  // `length` is a multiple of kChains * kWidth.
  static Partial<T> fold_vectors(const std::byte* row, int64_t length, int64_t position) {
    Partial<V> chains[kChains] = {identities(), identities(), identities(), identities()};
    for (int64_t i = 0; i < length; i += kChains * kWidth) {
#pragma GCC unroll 4
      for (int64_t chain = 0; chain < kChains; ++chain) {
        chains[chain] =
            Op::merge(chains[chain], lift<V>(row, i + chain * kWidth, position + i + chain * kWidth));
      }
    }
    const Partial<V> lanes = Op::merge(Op::merge(chains[0], chains[1]), Op::merge(chains[2], chains[3]));
    Partial<T> total = Op::template identity<T>();
    for (int64_t lane = 0; lane < kWidth; ++lane) {
      Partial<T> one{lanes.value[lane], lanes.extra[lane]};
      if constexpr (Op::kExtraIsPosition) one.extra += static_cast<T>(lane);
      total = Op::merge(total, one);
    }
    return total;
  }

  [[gnu::flatten]] static void across(Partials partials, int64_t count, const std::byte* rows, int64_t length,
                                      int64_t position) {
    const int64_t in_vectors = kWidth > 1 ? length - length % (kChains * kWidth) : 0;
    for (int64_t row = 0; row < count; ++row, rows += length * sizeof(T)) {
      Partial<T> total = get<T>(partials, row);
      if constexpr (kWidth > 1) {
        if (in_vectors > 0) total = Op::merge(total, fold_vectors(rows, in_vectors, position));
      }
      for (int64_t i = in_vectors; i < length; ++i) total = Op::merge(total, lift<T>(rows, i, position + i));
      put(partials, row, total);
    }
  }

  [[gnu::flatten]] static void down(Partials partials, int64_t count, const std::byte* values,
                                    int64_t position) {
    for (int64_t i = 0; i < count; i += kWidth) {
      put(partials, i, Op::merge(get<V>(partials, i), lift<V>(values, i, position)));
    }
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
