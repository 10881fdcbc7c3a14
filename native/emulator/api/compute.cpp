// Start-up, inits and formats, and the calls that unpack, multiply and pack tiles.
#include <cstring>

#include "compute_kernel_api/eltwise_unary/eltwise_unary.h"
#include "compute_kernel_api/matmul.h"
#include "compute_kernel_api/tile_move_copy.h"
#include "compute_kernel_api/transpose_wh.h"
#include "emulator/device.h"

using namespace tenstile::emulator;
using Phase = Dst::Phase;

namespace {

Core& own_core() { return running_kernel->core; }
DataFormat format_of(uint32_t buffer) { return DataFormat(own_core().buffer(buffer)); }

std::string describe(DataFormat format) {
  return join({format.format, format.unpacks_to_dst ? " straight to DST" : ""});
}

const char* describe(Operation operation) {
  static constexpr std::array kNames{"a copy through SrcA", "a copy straight to DST", "a transpose",
                                     "a matmul", "a transposed matmul"};
  return kNames.at(static_cast<size_t>(operation));
}

Operation copy_from(uint32_t buffer) {
  return format_of(buffer).unpacks_to_dst ? Operation::CopyStraightToDst : Operation::Copy;
}

Operation matmul(uint32_t transpose) { return transpose ? Operation::MatmulTransposed : Operation::Matmul; }

bool is_read_as_bf16(uint32_t start_up_buffer) {
  const DataFormat given = format_of(start_up_buffer);
  return own_core().device.chip.chip == Chip::Wormhole &&
         (given.format != TileFormat::F32 || given.unpacks_to_dst);
}

void start_up(const char* call, Operation operation, uint32_t source_a, uint32_t source_b, uint32_t output) {
  ComputeUnit& unit = own_core().compute;
  if (unit.start_up)
    fault({call, " is a second hardware start-up, after ", unit.start_up, ": use a short init"});
  unit.start_up = call;
  unit.operation = operation;
  // The SDK gives the matrix unit the two formats the wrong way round.
  unit.source_a = {format_of(source_a), is_read_as_bf16(source_b)};
  unit.source_b = {format_of(source_b), is_read_as_bf16(source_a)};
  unit.integer_math = format_of(source_a).format == TileFormat::I32;
  unit.packer = format_of(output).format;
}

// The unit, checked to be ready for an operation on a circular buffer.
ComputeUnit& unit_for(const char* call, Operation operation, uint32_t buffer) {
  ComputeUnit& unit = started_unit(call);
  unit.dst.expect(call, Phase::Acquired);
  if (unit.operation == operation) return unit;
  fault({call, " on circular buffer ", buffer, " needs the init for ", describe(operation),
         ", but the last init was for ", describe(unit.operation)});
}

// Around a 16-bit DST the SDK may take f32 through f16, depending on the program's other buffers.
void check_width(const char* call, const CircularBuffer& buffer) {
  if (buffer.tile_bytes() < sizeof(Tile) || own_core().compute.options.dst32) return;
  fault({call, " on ", buffer.name(), " (", buffer.format(), ") is not modelled with a 16-bit DST"});
}

const std::byte* tile_to_unpack(const char* call, DataFormat unpacker, uint32_t index, uint32_t tile) {
  const CircularBuffer& buffer = own_core().buffer(index);
  if (unpacker != DataFormat(buffer)) {
    fault({call, " unpacks ", buffer.name(), " (", describe(DataFormat(buffer)),
           "), but the unpacker is set for ", describe(unpacker), ": reconfig_data_format is missing"});
  }
  check_width(call, buffer);
  return own_core().readable(call, buffer.awaited_tile(call, tile), buffer.tile_bytes());
}

void unpack_to_source(const char* call, const Source& source, uint32_t buffer, uint32_t tile, Tile& into) {
  if (format_of(buffer).unpacks_to_dst) {
    fault({call, " cannot take circular buffer ", buffer,
           ": what unpacks straight to DST cannot feed the matrix unit"});
  }
  if (own_core().compute.integer_math) {
    fault({call, " on circular buffer ", buffer,
           " is not modelled: a start-up on i32 leaves the matrix unit in integer mode"});
  }
  unpack(tile_to_unpack(call, source.unpacker, buffer, tile), source.unpacker.format, source.read_as_bf16,
         into);
}

Tile& copy_through_source(const char* call, Operation operation, uint32_t buffer, uint32_t tile,
                          uint32_t dst_tile) {
  ComputeUnit& unit = unit_for(call, operation, buffer);
  Tile& target = unit.dst.tile(call, dst_tile, Dst::Fresh::Zero);
  unpack_to_source(call, unit.source_a, buffer, tile, target);
  move_to_dst(target, unit.options.dst32);
  return target;
}

}  // namespace

namespace ckernel {

void init_sfpu(uint32_t input, uint32_t output) {
  start_up(__func__, copy_from(input), input, input, output);
}

void unary_op_init_common(uint32_t input, uint32_t output) {
  start_up(__func__, copy_from(input), input, input, output);
}

void transpose_wh_init(uint32_t input, uint32_t output) {
  start_up(__func__, Operation::Transpose, input, input, output);
}

// The left operand goes through SrcB.
void mm_init(uint32_t left, uint32_t right, uint32_t output, uint32_t transpose) {
  start_up(__func__, matmul(transpose), right, left, output);
}

void copy_tile_init(uint32_t buffer) { started_unit(__func__).operation = copy_from(buffer); }
void copy_tile_to_dst_init_short(uint32_t buffer) { started_unit(__func__).operation = copy_from(buffer); }
void transpose_wh_init_short(uint32_t) { started_unit(__func__).operation = Operation::Transpose; }
void mm_init_short(uint32_t, uint32_t, uint32_t transpose) {
  started_unit(__func__).operation = matmul(transpose);
}

void copy_tile_to_dst_init_short_with_dt(uint32_t old_buffer, uint32_t buffer) {
  reconfig_data_format_srca(old_buffer, buffer);
  copy_tile_to_dst_init_short(buffer);
}

void mm_init_short_with_dt(uint32_t left, uint32_t right, uint32_t old_source_a, uint32_t transpose) {
  reconfig_data_format_srca(old_source_a, right);
  mm_init_short(left, right, transpose);
}

void reconfig_data_format_srca(uint32_t buffer) {
  started_unit(__func__).source_a.unpacker = format_of(buffer);
}
void reconfig_data_format_srcb(uint32_t buffer) {
  started_unit(__func__).source_b.unpacker = format_of(buffer);
}
void pack_reconfig_data_format(uint32_t buffer) { started_unit(__func__).packer = format_of(buffer).format; }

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

void reconfig_data_format(uint32_t source_a, uint32_t source_b) {
  reconfig_data_format_srca(source_a);
  reconfig_data_format_srcb(source_b);
}

void reconfig_data_format(uint32_t old_source_a, uint32_t source_a, uint32_t old_source_b,
                          uint32_t source_b) {
  reconfig_data_format_srca(old_source_a, source_a);
  reconfig_data_format_srcb(old_source_b, source_b);
}

void tile_regs_acquire() { started_unit(__func__).dst.step(__func__, Phase::Released, Phase::Acquired); }
void tile_regs_commit() { started_unit(__func__).dst.step(__func__, Phase::Acquired, Phase::Committed); }
void tile_regs_wait() { started_unit(__func__).dst.step(__func__, Phase::Committed, Phase::Packing); }
void tile_regs_release() { started_unit(__func__).dst.step(__func__, Phase::Packing, Phase::Released); }

void copy_tile(uint32_t buffer, uint32_t tile, uint32_t dst_tile) {
  if (copy_from(buffer) == Operation::Copy) {
    copy_through_source(__func__, Operation::Copy, buffer, tile, dst_tile);
    return;
  }
  ComputeUnit& unit = unit_for(__func__, Operation::CopyStraightToDst, buffer);

  const std::byte* source = tile_to_unpack(__func__, unit.source_a.unpacker, buffer, tile);
  std::memcpy(unit.dst.tile(__func__, dst_tile, Dst::Fresh::Zero).data(), source, sizeof(Tile));
}

void transpose_wh_tile(uint32_t buffer, uint32_t tile, uint32_t dst_tile) {
  transpose(copy_through_source(__func__, Operation::Transpose, buffer, tile, dst_tile));
}

void matmul_tiles(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile, uint32_t dst_tile,
                  uint32_t transposed) {
  ComputeUnit& unit = unit_for(__func__, matmul(transposed), right);
  Tile left_operand;
  Tile right_operand;
  unpack_to_source(__func__, unit.source_b, left, left_tile, left_operand);
  unpack_to_source(__func__, unit.source_a, right, right_tile, right_operand);
  if (transposed) transpose(right_operand);
  multiply_tiles(own_core().device.chip.chip, unit.options.fidelity, unit.options.dst32, left_operand,
                 right_operand, unit.dst.tile(__func__, dst_tile, Dst::Fresh::Zero));
  own_core().work.tile_products++;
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
  check_width(call, buffer);
  const uint32_t address = buffer.reserved_tile(call, kOutOfOrder ? tile : buffer.next_tile_to_pack());
  pack(unit.dst.tile(call, dst_tile, Dst::Fresh::Zero), unit.packer,
       own_core().writable(call, address, buffer.tile_bytes()));
  own_core().work.packed_tiles++;
}

template void pack_tile<false>(uint32_t, uint32_t, uint32_t);
template void pack_tile<true>(uint32_t, uint32_t, uint32_t);

}  // namespace ckernel
