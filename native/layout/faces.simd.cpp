#include "layout/faces.h"

#include "cpu/formats.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

using layout::FaceMovers;
using layout::kFaceSide;

template <typename Values>
struct Whole {
  static constexpr int kBytes = 4;
  static Values read(const void* from) { return load<Values>(from); }
  static void write(void* to, Values values) { store(to, values); }
};

// Leaves a signalling NaN as it is.
struct ExactBfloat16 : Bfloat16 {
  static void write(void* to, Floats values) {
    const auto bits = bit_cast<Uints>(values);
    NarrowInteger<uint16_t>::write(to,
                                   bit_cast<Ints>(select((bits & 0xffff) == 0, bits >> 16, codes(values))));
  }
};

template <int Bytes>
void copy_face(const std::byte* from, int64_t from_pitch, std::byte* to, int64_t to_pitch) {
  constexpr int kRowBytes = kFaceSide * Bytes;
  constexpr int kAtOnce = least(kRowBytes, sizeof(Uints));
  for (int row = 0; row < kFaceSide; ++row, from += from_pitch, to += to_pitch) {
#pragma GCC unroll 16
    for (int at = 0; at < kRowBytes; at += kAtOnce) store(to + at, load<Vector<uint8_t, kAtOnce>>(from + at));
  }
}

template <typename From, typename To>
void convert_face(const std::byte* from, int64_t from_pitch, std::byte* to, int64_t to_pitch) {
  for (int row = 0; row < kFaceSide; ++row, from += from_pitch, to += to_pitch) {
    for (int at = 0; at < kFaceSide; at += kLanes)
      To::write(to + at * To::kBytes, From::read(from + at * From::kBytes));
  }
}

template <int Bytes>
constexpr FaceMovers kCopies{copy_face<Bytes>, copy_face<Bytes>};

template <typename Narrow, typename Wide>
constexpr FaceMovers kConversions{convert_face<Narrow, Wide>, convert_face<Wide, Narrow>};

struct Widening {
  DType dtype;
  DType stored;
  FaceMovers movers;
};

using enum DType;

constexpr Widening kWidenings[] = {
    {kBool, kI32, kConversions<NarrowInteger<uint8_t>, Whole<Ints>>},
    {kU8, kI32, kConversions<NarrowInteger<uint8_t>, Whole<Ints>>},
    {kI8, kI32, kConversions<NarrowInteger<int8_t>, Whole<Ints>>},
    {kU16, kI32, kConversions<NarrowInteger<uint16_t>, Whole<Ints>>},
    {kI16, kI32, kConversions<NarrowInteger<int16_t>, Whole<Ints>>},
    {kF16, kF32, kConversions<ExactFloat16, Whole<Floats>>},
    {kBf16, kF32, kConversions<ExactBfloat16, Whole<Floats>>},
    {kF8e4m3, kF32, kConversions<Float8e4m3, Whole<Floats>>},
    {kF8e5m2, kF32, kConversions<Float8e5m2, Whole<Floats>>},
    {kF8e4m3, kBf16, kConversions<Float8e4m3, ExactBfloat16>},
    {kF8e5m2, kBf16, kConversions<Float8e5m2, ExactBfloat16>},
};

// By the logarithm of the element's size.
constexpr FaceMovers kCopiesBySize[] = {kCopies<1>, kCopies<2>, kCopies<4>, kCopies<8>, kCopies<16>};

}  // namespace

FaceMovers face_movers(DType dtype, DType stored) {
  if (dtype == stored) return kCopiesBySize[__builtin_ctzll(bytes_of(dtype))];
  for (const Widening& widening : kWidenings) {
    if (widening.dtype == dtype && widening.stored == (stored == kU32 ? kI32 : stored))
      return widening.movers;
  }
  return {};
}

}  // namespace tenstile::cpu::TENSTILE_ISA
