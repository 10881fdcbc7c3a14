#include "cpu/convert.h"

#include "cpu/formats.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

template <int Bytes>
void copy_strided(const std::byte* from, int64_t from_stride, int64_t count, std::byte* to,
                  int64_t to_stride) {
  for (int64_t i = 0; i < count; ++i) {
    __builtin_memcpy(to + i * to_stride * Bytes, from + i * from_stride * Bytes, Bytes);
  }
}

template <int Bytes>
void repeat(const std::byte* element, int64_t count, std::byte* to) {
  constexpr int kAtOnce = sizeof(Floats) / Bytes;
  std::byte pattern[sizeof(Floats)];
  copy_strided<Bytes>(element, 0, kAtOnce, pattern, 1);
  const auto vector = load<Uints>(pattern);
  int64_t i = 0;
  for (; i + kAtOnce <= count; i += kAtOnce) store(to + i * Bytes, vector);
  copy_strided<Bytes>(pattern, 0, count - i, to + i * Bytes, 1);
}

template <int Bytes>
void copy_sized(const std::byte* from, int64_t from_stride, int64_t count, std::byte* to, int64_t to_stride) {
  if (to_stride == 1 && from_stride == 1) {
    __builtin_memmove(to, from, count * Bytes);
  } else if (to_stride == 1 && from_stride == 0) {
    repeat<Bytes>(from, count, to);
  } else {
    copy_strided<Bytes>(from, from_stride, count, to, to_stride);
  }
}

template <typename Format>
void read_narrow(const std::byte* from, int64_t stride, int64_t count, std::byte* to) {
  constexpr int kBytes = Format::kBytes;
  int64_t i = 0;
  if (stride == 1) {
    for (; i + kLanes <= count; i += kLanes) store(to + i * 4, Format::read(from + i * kBytes));
  }
  for (; i < count; i += kLanes) {
    const int64_t some = least(kLanes, count - i);
    std::byte gathered[kLanes * kBytes] = {};
    copy_strided<kBytes>(from + i * stride * kBytes, stride, some, gathered, 1);
    const auto values = Format::read(gathered);
    __builtin_memcpy(to + i * 4, &values, some * 4);
  }
}

template <typename Format>
void write_narrow(const std::byte* from, int64_t count, std::byte* to, int64_t stride) {
  using Values = decltype(Format::read(nullptr));
  constexpr int kBytes = Format::kBytes;
  int64_t i = 0;
  if (stride == 1) {
    for (; i + kLanes <= count; i += kLanes) Format::write(to + i * kBytes, load<Values>(from + i * 4));
  }
  for (; i < count; i += kLanes) {
    const int64_t some = least(kLanes, count - i);
    Values values{};
    __builtin_memcpy(&values, from + i * 4, some * 4);
    std::byte narrowed[kLanes * kBytes];
    Format::write(narrowed, values);
    copy_strided<kBytes>(narrowed, 1, some, to + i * stride * kBytes, stride);
  }
}

}  // namespace

void copy_elements(int64_t bytes, const void* from, int64_t from_stride, int64_t count, void* to,
                   int64_t to_stride) {
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  switch (bytes) {
    case 1:
      return copy_sized<1>(source, from_stride, count, target, to_stride);
    case 2:
      return copy_sized<2>(source, from_stride, count, target, to_stride);
    case 4:
      return copy_sized<4>(source, from_stride, count, target, to_stride);
    case 8:
      return copy_sized<8>(source, from_stride, count, target, to_stride);
    default:
      return copy_sized<16>(source, from_stride, count, target, to_stride);
  }
}

void read_elements(DType dtype, const void* from, int64_t stride, int64_t count, void* to) {
  if (!is_narrow(dtype)) return copy_elements(bytes_of(dtype), from, stride, count, to, 1);
  with_narrow_format(dtype, [&]<typename Format>() {
    const int64_t distinct = stride == 0 ? least(count, 1) : count;
    read_narrow<Format>(static_cast<const std::byte*>(from), stride, distinct, static_cast<std::byte*>(to));
    if (distinct < count) copy_elements(4, to, 0, count, to, 1);
  });
}

void write_elements(DType dtype, const void* from, int64_t count, void* to, int64_t stride) {
  if (!is_narrow(dtype)) return copy_elements(bytes_of(dtype), from, 1, count, to, stride);
  with_narrow_format(dtype, [&]<typename Format>() {
    write_narrow<Format>(static_cast<const std::byte*>(from), count, static_cast<std::byte*>(to), stride);
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
