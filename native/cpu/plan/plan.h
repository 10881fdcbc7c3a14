// A plan of lib/compiler/kernel.ts, as lib/backends/cpu/ lowers it. Decoding has checked every bound.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cpu/anchors/fold.h"
#include "cpu/anchors/normalize.h"
#include "cpu/conv/problem.h"
#include "cpu/interpreter/expression.h"
#include "cpu/quantized/matrix.h"
#include "layout/tiles.h"

namespace tenstile::cpu {

// An expression and where its values are stored.
struct Body {
  int64_t size;
  Expression expression;
  Access output;
};

// Elements that lie side by side in a slot.
struct Contiguous {
  const Slot* slot;
  DType dtype;
  int64_t offset;

  const std::byte* start() const { return slot->data + offset * bytes_of(dtype); }
};

struct ElementwiseKernel {
  Body body;
};

// Folds the middle axis of an input of shape [outer, length, inner].
struct ReduceKernel {
  int64_t outer, length, inner;
  const Fold* fold;
  Expression input;
  Body body;
};

// Works along the last axis.
struct NormalizeKernel {
  Normalization how;
  DType compute_type;
  Expression input;
  Body body;
};

// A matmul, a convolution or an attention. The walks keep all of their axes, of which the last two are a
// matrix's.
struct ProductKernel {
  Batches batches;
  int64_t rows, columns;
  DType compute_type;
  // The output, if the results can be written right there.
  std::optional<Walk> direct;
  Body body;
};

struct MatmulKernel {
  ProductKernel product;
  int64_t depth;
  Walk a, b;
  bool is_rough, is_packed;
};

// A whole slot that holds a QuantizedMatrix.
struct Quantized {
  const Slot* slot;
  int64_t bits, rows, depth;

  QuantizedMatrix matrix() const { return {slot->data, bits, rows, depth}; }
};

struct QuantizeKernel {
  Quantized result;
  Walk source;
};

// Gives `count` rows in f32: those that are looked up, or else all.
struct DequantizeKernel {
  Quantized source;
  int64_t count;
  std::optional<Lookup> rows;
  const Slot* values;
};

// See QuantizedMatmulProblem.
struct QuantizedMatmulKernel {
  ProductKernel product;
  Quantized weights;
  int64_t activation_bits;
  Walk a;
};

struct AttentionKernel {
  ProductKernel product;
  int64_t keys, key_rows, key_width;
  float scale, softcap;
  Walk q, k, v;
  std::optional<Walk> block_table, mask, key_start, key_end;
};

// See ConvProblem.
struct ConvKernel {
  ProductKernel product;
  int64_t groups, channels;
  Walk images;
  WindowAxis down, across;
  Contiguous weights;
  std::optional<Contiguous> bias;
  bool has_relu, is_rough, is_packed;
};

struct TileKernel {
  layout::Direction direction;
  layout::Tiling tiling;
  const Slot* row_major;
  const Slot* tiles;
};

struct PackKernel {
  const Slot* weights;
  int64_t depth, columns;
  bool is_undoing;
};

// Puts the first `count` of each row of the last axis in order. The results are whole buffers.
struct SortKernel {
  int64_t rows, length, count;
  bool is_descending;
  Walk input;
  // Null if it is not wanted.
  const Slot *values, *indices;
};

// See CumsumProblem.
struct CumsumKernel {
  int64_t outer, length, inner;
  Contiguous terms;
  const Slot* totals;
};

// The products are held apart, or every kernel of a long plan would take the room of the largest.
using Kernel = std::variant<ElementwiseKernel, ReduceKernel, NormalizeKernel, std::unique_ptr<MatmulKernel>,
                            std::unique_ptr<AttentionKernel>, std::unique_ptr<ConvKernel>, TileKernel,
                            PackKernel, SortKernel, CumsumKernel, QuantizeKernel, DequantizeKernel,
                            std::unique_ptr<QuantizedMatmulKernel>>;

// A slot that the caller does not supply, and the first and last kernels that touch it.
struct Temporary {
  Slot* slot;
  int64_t first, last;
};

struct Plan {
  std::vector<Slot> slots;
  // For each slot, its place among the caller's buffers, or -1.
  std::vector<int64_t> buffers;
  // In the order of their first kernels.
  std::vector<Temporary> temporaries;
  // Their places, in the order of their last kernels.
  std::vector<size_t> endings;
  std::vector<Kernel> kernels;
};

// The first word of an access: whether it has a lookup, and whether that adds to what is there.
enum class AccessKind { kStrided, kIndexed, kAccumulating };

// What the numbers of kernels, instructions and folds in a plan stand for.
std::vector<std::string> kernel_names();
std::vector<std::string> instruction_names();
std::vector<std::string> fold_names();

// `buffers` are the slots that the caller supplies. Throws unless every access stays inside its slot.
Plan decode_plan(std::span<const double> words, std::span<const Slot> buffers);

// Throws OUT_OF_MEMORY before any kernel has run, if the temporaries cannot fit.
void run_plan(Plan& plan, const Threads& threads);

}  // namespace tenstile::cpu
