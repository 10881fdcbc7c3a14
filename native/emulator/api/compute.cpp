// Start-up, inits and formats, and the calls that unpack, multiply and pack tiles.
#include <cstring>
#include <utility>

#include "api/compute/matmul.h"
#include "api/compute/tile_move_copy.h"
#include "api/compute/transpose.h"
#include "emulator/api/operands.h"
#include "emulator/device.h"

using namespace tenstile::emulator;
using Phase = Dst::Phase;

namespace {

Core& own_core() { return running_kernel->core; }
UnpackerFormat format_of(uint32_t buffer) { return UnpackerFormat(own_core().buffer(buffer)); }

std::string describe(UnpackerFormat format) {
  return join({format.format, format.unpacks_to_dst ? " straight to DST" : ""});
}

const char* describe(Operation operation) {
  static constexpr std::array kNames{"nothing",
                                     "a copy through SrcA",
                                     "a copy straight to DST",
                                     "a copy of 16-bit integers",
                                     "a transpose",
                                     "a matmul",
                                     "an elementwise op",
                                     "a reduction"};
  return kNames.at(static_cast<size_t>(operation));
}

Operation copy_from(uint32_t buffer) {
  if (format_of(buffer).format == TileFormat::U16) return Operation::CopyHalves;
  return format_of(buffer).unpacks_to_dst ? Operation::CopyStraightToDst : Operation::Copy;
}

// Around a 16-bit DST the SDK may take f32 through f16, depending on the program's other buffers.
void check_width(const char* call, const CircularBuffer& buffer) {
  if ((buffer.tile_bytes() < sizeof(Tile) && buffer.format() != TileFormat::U16) ||
      own_core().compute.options.dst32)
    return;
  fault({call, " on ", buffer.name(), " (", buffer.format(), ") is not modelled with a 16-bit DST"});
}

const std::byte* tile_to_unpack(const char* call, UnpackerFormat unpacker, uint32_t index, uint32_t tile) {
  const CircularBuffer& buffer = own_core().buffer(index);
  if (unpacker != UnpackerFormat(buffer)) {
    fault({call, " unpacks ", buffer.name(), " (", describe(UnpackerFormat(buffer)),
           "), but the unpacker is set for ", describe(unpacker), ": reconfig_data_format is missing"});
  }
  check_width(call, buffer);
  own_core().work.unpacked_bytes += buffer.tile_bytes();
  return own_core().readable(call, buffer.awaited_tile(call, tile), buffer.tile_bytes());
}

Tile& copy_through_source(const char* call, Operation operation, uint32_t buffer, uint32_t tile,
                          uint32_t dst_tile) {
  ComputeUnit& unit = unit_for(call, operation, buffer);
  Tile& target = unit.dst.tile(call, dst_tile, Dst::Fresh::Zero);
  unpack_to_source(call, unit.source_a, buffer, tile, target);
  move_to_dst(target, unit.options.dst32);
  return target;
}

struct TileRange {
  uint32_t buffer;
  uint32_t first;
  uint32_t count;
  uint32_t step;
};

// Two tiles of the shorter side stay unpacked while those of the longer side pass by.
uint64_t bytes_unpacked(TileRange left, TileRange right) {
  const auto [held, passing] = left.count <= right.count ? std::pair{left, right} : std::pair{right, left};
  const auto bytes_of = [](TileRange tiles) {
    return uint64_t{tiles.count} * own_core().buffer(tiles.buffer).tile_bytes();
  };
  return bytes_of(held) + (held.count + 1) / 2 * bytes_of(passing);
}

void multiply_block(const char* call, TileRange left, TileRange right, uint32_t dst_tile) {
  ComputeUnit& unit = unit_for(call, Operation::Matmul, right.buffer);
  if (unit.block != std::array{right.count, left.count}) {
    fault({call, " multiplies a block of ", left.count, " by ", right.count,
           " tiles, but the last init was for ", unit.block[1], " by ", unit.block[0]});
  }
  const uint64_t unpacked_bytes = own_core().work.unpacked_bytes + bytes_unpacked(left, right);
  Tile left_operand;
  Tile right_operand;
  for (uint32_t row = 0; row < left.count; row++) {
    unpack_to_source(call, unit.source_b, left.buffer, left.first + row * left.step, left_operand);
    for (uint32_t column = 0; column < right.count; column++) {
      unpack_to_source(call, unit.source_a, right.buffer, right.first + column * right.step, right_operand);
      if (unit.transposes_right) transpose(right_operand);
      multiply_tiles(own_core().device.chip.chip, unit.options.fidelity, unit.options.dst32, left_operand,
                     right_operand, unit.dst.tile(call, dst_tile++, Dst::Fresh::Zero));
      own_core().work.tile_products++;
    }
  }
  own_core().work.unpacked_bytes = unpacked_bytes;
}

}  // namespace

namespace tenstile::emulator {

ComputeUnit& unit_for(const char* call, Operation operation, uint32_t buffer) {
  ComputeUnit& unit = started_unit(call);
  unit.dst.expect(call, Phase::Acquired);
  if (unit.reduction && operation != Operation::Reduction) fault({call, " comes before reduce_uninit"});
  if (unit.operation == operation) return unit;
  fault({call, " on circular buffer ", buffer, " needs the init for ", describe(operation),
         ", but the last init was for ", describe(unit.operation)});
}

void unpack_to_source(const char* call, UnpackerFormat unpacker, uint32_t buffer, uint32_t tile, Tile& into) {
  if (format_of(buffer).unpacks_to_dst) {
    fault({call, " cannot take circular buffer ", buffer,
           ": what unpacks straight to DST cannot feed the matrix unit"});
  }
  const std::byte* bytes = tile_to_unpack(call, unpacker, buffer, tile);
  if (unpacker.format == TileFormat::I32 || unpacker.format == TileFormat::U32 ||
      unpacker.format == TileFormat::U16)
    fault({call, " on circular buffer ", buffer, " is not modelled: it holds integers"});
  unpack(bytes, unpacker.format, into);
}

}  // namespace tenstile::emulator

namespace ckernel {

template <SrcOrder kOrder>
void compute_kernel_hw_startup(uint32_t first_input, uint32_t second_input, uint32_t output) {
  ComputeUnit& unit = own_core().compute;
  if (unit.started)
    fault({"compute_kernel_hw_startup is called a second time: reconfigure the formats instead"});
  unit.started = true;
  reconfig_data_format<kOrder>(first_input, second_input);
  pack_reconfig_data_format(output);
}

template void compute_kernel_hw_startup<SrcOrder::Regular>(uint32_t, uint32_t, uint32_t);
template void compute_kernel_hw_startup<SrcOrder::Reverse>(uint32_t, uint32_t, uint32_t);

void compute_kernel_hw_startup(uint32_t input, uint32_t output) {
  compute_kernel_hw_startup(input, input, output);
}

void copy_init(uint32_t buffer) { started_unit(__func__).operation = copy_from(buffer); }
void transpose_init(uint32_t) { started_unit(__func__).operation = Operation::Transpose; }

void matmul_init(uint32_t left, uint32_t right, uint32_t transpose) {
  started_unit(__func__);
  matmul_block_init(left, right, transpose);
}

void matmul_block_init(uint32_t, uint32_t, uint32_t transpose, uint32_t columns, uint32_t rows, uint32_t) {
  ComputeUnit& unit = started_unit(__func__);
  unit.operation = Operation::Matmul;
  unit.transposes_right = transpose != 0;
  unit.block = {columns, rows};
}

void reconfig_data_format_srca(uint32_t buffer) { started_unit(__func__).source_a = format_of(buffer); }
void reconfig_data_format_srcb(uint32_t buffer) { started_unit(__func__).source_b = format_of(buffer); }
void pack_reconfig_data_format(uint32_t buffer) { started_unit(__func__).packer = format_of(buffer).format; }
void pack_reconfig_l1_acc(uint32_t enabled) { started_unit(__func__).packer_accumulates = enabled != 0; }

// As in the SDK, these believe what they are told about the old format.
void reconfig_data_format_srca(uint32_t old_buffer, uint32_t buffer) {
  if (format_of(old_buffer) != format_of(buffer)) reconfig_data_format_srca(buffer);
}

void reconfig_data_format_srcb(uint32_t old_buffer, uint32_t buffer) {
  if (format_of(old_buffer) != format_of(buffer)) reconfig_data_format_srcb(buffer);
}

void pack_reconfig_data_format(uint32_t old_buffer, uint32_t buffer) {
  if (format_of(old_buffer).format != format_of(buffer).format) pack_reconfig_data_format(buffer);
}

template <SrcOrder kOrder>
void reconfig_data_format(uint32_t first_input, uint32_t second_input) {
  reconfig_data_format_srca(kOrder == SrcOrder::Regular ? first_input : second_input);
  reconfig_data_format_srcb(kOrder == SrcOrder::Regular ? second_input : first_input);
}

template void reconfig_data_format<SrcOrder::Regular>(uint32_t, uint32_t);
template void reconfig_data_format<SrcOrder::Reverse>(uint32_t, uint32_t);

void tile_regs_acquire() { started_unit(__func__).dst.step(__func__, Phase::Released, Phase::Acquired); }
void tile_regs_commit() { started_unit(__func__).dst.step(__func__, Phase::Acquired, Phase::Committed); }
void tile_regs_wait() { started_unit(__func__).dst.step(__func__, Phase::Committed, Phase::Packing); }
void tile_regs_release() { started_unit(__func__).dst.step(__func__, Phase::Packing, Phase::Released); }
void acquire_dst() { started_unit(__func__).dst.step(__func__, Phase::Released, Phase::Shared); }
void release_dst() { started_unit(__func__).dst.step(__func__, Phase::Shared, Phase::Released); }

void copy_tile(uint32_t buffer, uint32_t tile, uint32_t dst_tile) {
  if (format_of(buffer).format == TileFormat::U16) {
    ComputeUnit& unit = unit_for(__func__, Operation::CopyHalves, buffer);
    unpack_low_halves(tile_to_unpack(__func__, unit.source_a, buffer, tile),
                      unit.dst.tile(__func__, dst_tile, Dst::Fresh::Poison));
    return;
  }
  if (copy_from(buffer) == Operation::Copy) {
    copy_through_source(__func__, Operation::Copy, buffer, tile, dst_tile);
    return;
  }
  ComputeUnit& unit = unit_for(__func__, Operation::CopyStraightToDst, buffer);

  const std::byte* source = tile_to_unpack(__func__, unit.source_a, buffer, tile);
  std::memcpy(unit.dst.tile(__func__, dst_tile, Dst::Fresh::Zero).data(), source, sizeof(Tile));
}

void transpose_tile(uint32_t buffer, uint32_t tile, uint32_t dst_tile) {
  transpose(copy_through_source(__func__, Operation::Transpose, buffer, tile, dst_tile));
}

void matmul_tiles(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile, uint32_t dst_tile) {
  multiply_block(__func__, {left, left_tile, 1, 1}, {right, right_tile, 1, 1}, dst_tile);
}

void matmul_block(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile, uint32_t dst_tile,
                  uint32_t, uint32_t columns, uint32_t rows, uint32_t depth) {
  multiply_block(__func__, {left, left_tile, rows, depth}, {right, right_tile, columns, 1}, dst_tile);
}

template <bool kOutOfOrder>
void pack_tile(uint32_t dst_tile, uint32_t index, uint32_t tile) {
  const char* const call = "pack_tile";
  ComputeUnit& unit = started_unit(call);
  unit.dst.expect(call, Phase::Packing);
  CircularBuffer& buffer = own_core().buffer(index);
  if (unit.packer != buffer.format()) {
    fault({call, " packs to ", buffer.name(), " (", buffer.format(), "), but the packer is set for ",
           unit.packer, ": pack_reconfig_data_format is missing"});
  }
  if (unit.packer == TileFormat::Bfp4B)
    fault({call, " to ", buffer.name(), " is not modelled: it holds bfp4_b"});
  check_width(call, buffer);
  const uint32_t address = buffer.reserved_tile(call, kOutOfOrder ? tile : buffer.next_tile_to_pack());
  const Tile& source = unit.dst.tile(call, dst_tile, Dst::Fresh::Zero);
  std::byte* target = own_core().writable(call, address, buffer.tile_bytes());
  if (unit.packer_accumulates) {
    if (unit.packer != TileFormat::F32 || unit.reduction)
      fault({call, " adds to ", buffer.name(), ", which is modelled only for f32, outside a reduction"});
    accumulate(source, target);
  } else if (unit.reduction) {
    pack(results_of_reduction(source, unit.reduction->axis), unit.packer, target);
  } else {
    pack(source, unit.packer, target);
  }
  own_core().work.packed_tiles++;
}

template void pack_tile<false>(uint32_t, uint32_t, uint32_t);
template void pack_tile<true>(uint32_t, uint32_t, uint32_t);

}  // namespace ckernel
