// Cuts a batch of products into pieces, and shares those among the threads.
#include "cpu/matmul/pairs.h"
#include "cpu/matmul/piece.h"
#include "cpu/matmul/tasks.h"
#include "cpu/products.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// Fetching an element of `b` takes about as long as this many multiply-adds.
constexpr int64_t kFetchCost = 8;
// A piece with fewer rows than this spends too much of its time on fetching `b`.
constexpr int64_t kLeastSharedRows = 128;
// A narrower one spends too much on fetching `a`, and on the kernel's body.
constexpr int64_t kLeastSharedColumns = 64;
// With fewer rows than this, two threads would only wait for the same `b`.
constexpr int64_t kFewestRows = 24;

// Batches that share `b`, and whose rows follow on evenly, are one taller product.
struct Stack {
  int64_t batches = 1;
  int64_t row_stride;
};

Stack stack_of(const MatmulProblem& problem, const Matrices& matrices) {
  Stack stack{.row_stride = matrices.row_stride};
  for (int axis = problem.batches.rank - 1; axis >= 0; --axis) {
    if (problem.batches.shape[axis] == 1) continue;
    const int64_t rows = stack.batches * problem.rows, stride = matrices.batch_strides[axis];
    if (problem.b.batch_strides[axis] != 0 || (rows > 1 && stride != rows * stack.row_stride)) break;
    stack = {stack.batches * problem.batches.shape[axis], stride / rows};
  }
  return stack;
}

// The problem as a list of stacked products.
struct Products {
  const MatmulProblem& problem;
  Stack stack = stack_of(problem, problem.a);
  int64_t count = problem.batches.count / stack.batches;
  int64_t rows = stack.batches * problem.rows;

  Matrix a(int64_t product) const {
    Matrix first = matrix_of(problem.batches, problem.a, product * stack.batches, rows, problem.depth);
    first.row_stride = stack.row_stride;
    return first;
  }

  Matrix b(int64_t product) const {
    return matrix_of(problem.batches, problem.b, product * stack.batches, problem.depth, problem.columns);
  }

  Method method() const {
    return problem.compute_type == DType::kF32 ? method_for_f32(a(0), b(0), problem.is_packed)
                                               : method_for_other_types(problem.compute_type);
  }

  // Null unless f32 results can be written to the output in whole vectors.
  Rows direct(const Matrices* output, int64_t product, int64_t row, int64_t column) const {
    if (!output || problem.compute_type != DType::kF32 || problem.columns % kLanes != 0) return {};
    const Stack results = stack_of(problem, *output);
    if (results.batches < stack.batches) return {};
    auto* start = reinterpret_cast<float*>(problem.batches.start(*output, product * stack.batches));
    return Rows{start, results.row_stride}.from(row, column);
  }
};

void multiply_products(const Products& products, const Method& method, const Epilogue& epilogue,
                       const Threads& threads) {
  const MatmulProblem& problem = products.problem;
  const double work = work_of(products.rows, problem.depth, problem.columns);
  const int sharers = work > kLeastTaskWork ? threads.count() : 1;
  const Grid grid = grid_for(method, products.rows, problem.columns, products.count, sharers);

  const auto multiply = [&](int64_t item, std::byte* scratch, int thread) {
    const int64_t product = item / grid.pieces();
    const int64_t down = item % grid.pieces() / grid.columns.parts, across = item % grid.columns.parts;
    const int64_t row = grid.rows.start(down), column = grid.columns.start(across);
    method.multiply({
        .a = products.a(product).some_rows(row, grid.rows.size(down)),
        .b = products.b(product).some_columns(column, grid.columns.size(across)),
        .scratch = scratch,
        .direct = products.direct(epilogue.direct, product, row, column),
        .epilogue = epilogue,
        .thread = thread,
        .first_row = product * products.rows + row,
        .first_column = column,
        .rows_per_batch = problem.rows,
    });
  };
  share_out(threads, products.count * grid.pieces(), work / grid.pieces(), method.scratch_bytes, multiply);
}

}  // namespace

double work_of(int64_t rows, int64_t depth, int64_t columns) {
  return static_cast<double>(rows + kFetchCost) * depth * padded(columns);
}

// Columns are cut first: threads that share them would each have to fetch them.
Grid grid_for(const Method& method, int64_t rows, int64_t columns, int64_t products, int threads) {
  Grid grid{{rows, method.row_unit, divide_up(rows, method.most_rows)},
            {columns, method.column_unit, divide_up(columns, method.most_columns)}};
  if (threads == 1) return grid;
  // A few rows wait for memory, which is slow to start each stream.
  const int64_t wanted = divide_up(threads * (rows < kFetchCost ? 1 : kPiecesPerThread), products);
  if (rows < kFetchCost && products == 1)
    grid.columns.refine(round_up(grid.columns.parts, threads), method.column_unit);
  if (grid.pieces() >= wanted) return grid;
  grid.columns.refine(round_up(grid.columns.parts, threads), kLeastSharedColumns);
  grid.rows.refine(divide_up(wanted, grid.columns.parts), kLeastSharedRows);
  // Even a small piece is better than an idle thread.
  const int64_t needed = divide_up(threads, products);
  grid.columns.refine(divide_up(needed, grid.rows.parts), method.column_unit);
  grid.rows.refine(divide_up(needed, grid.columns.parts), kFewestRows);
  return grid;
}

void Piece::deliver(int64_t row, int64_t count, const void* values, int64_t stride) const {
  if (values == direct[row]) return;
  const int64_t pitch = stride * bytes_of(compute_type_of(a.dtype));
  for (int64_t done = 0; done < count;) {
    const int64_t batch = (first_row + row + done) / rows_per_batch;
    const int64_t within = (first_row + row + done) % rows_per_batch;
    const int64_t rows = least(count - done, rows_per_batch - within);
    const std::byte* start = static_cast<const std::byte*>(values) + done * pitch;
    epilogue.finish({batch, within, first_column, rows, b.columns, start, stride}, thread);
    done += rows;
  }
}

void matmul(const MatmulProblem& problem, const Epilogue& epilogue, const Threads& threads) {
  if (suits_pairs(problem)) {
    const PairedProblem paired(problem, threads);
    const Products products{paired};
    return multiply_products(products, method_for_pairs(products.a(0), products.b(0)), epilogue, threads);
  }
  const Products products{problem};
  if (products.count == 1 && suits_layers(products.a(0), products.b(0))) {
    return multiply_in_layers({products.a(0), products.b(0), nullptr, {}, epilogue, 0, 0, 0, problem.rows},
                              threads);
  }
  multiply_products(products, products.method(), epilogue, threads);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
