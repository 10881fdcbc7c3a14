// Gathers queries into groups that see much the same keys, and shares the groups among the threads.
#include "cpu/attention/head.h"
#include "cpu/matmul/tasks.h"
#include "cpu/products.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// Groups never cross a multiple of this, so they are the same for any number of threads.
constexpr int64_t kQueriesPerItem = 256;

// Lays a workspace out from `memory` and returns the bytes that it takes. With null it only measures.
int64_t lay_out(const AttentionProblem& problem, std::byte* memory, Workspace& workspace) {
  int64_t used = 0;
  const auto take = [&](int64_t rows, int64_t columns) {
    const Rows taken{memory ? reinterpret_cast<float*>(memory + used) : nullptr, padded(columns)};
    used += rows * taken.stride * static_cast<int64_t>(sizeof(float));
    return taken;
  };
  workspace = {
      .query_panel = take(problem.key_width, kPanelWidth),
      .score_panel = take(kKeysAtOnce, kPanelWidth),
      .mask_panel = take(kKeysAtOnce, kPanelWidth),
      .output_panel = take(problem.value_width, kPanelWidth),
      .key_copy = take(kKeysAtOnce, most(problem.key_width, problem.value_width)).data,
      .query_rows = take(kFewQueries, problem.key_width),
      // A run of keys may start anywhere in a chunk, and its scores are written in whole vectors.
      .score_rows = take(kFewQueries, kKeysAtOnce + kLanes),
      .mask_rows = take(kFewQueries, kKeysAtOnce),
      .value_panel = take(kKeysAtOnce, kPanelWidth),
      .output = take(kPanelWidth, problem.value_width),
  };
  return used;
}

Head head_of(const AttentionProblem& problem, int64_t batch) {
  const Batches& batches = problem.batches;
  const auto matrix = [&](const Matrices& all, int64_t rows, int64_t columns) {
    return all.data ? matrix_of(batches, all, batch, rows, columns) : Matrix{};
  };
  return {
      .q = matrix_of(batches, problem.q, batch, problem.queries, problem.key_width),
      .k = matrix_of(batches, problem.k, batch, problem.key_rows, problem.key_width),
      .v = matrix_of(batches, problem.v, batch, problem.key_rows, problem.value_width),
      .mask = matrix(problem.mask, problem.queries, problem.keys),
      .block_table = matrix(problem.block_table, 1, problem.keys / kBlockKeys),
      .scaling = {problem.scale, problem.softcap},
  };
}

void read_ranges(const AttentionProblem& problem, int64_t batch, int64_t first, int64_t count,
                 KeyRange* ranges) {
  const auto read = [&](const Matrices& limits, int64_t KeyRange::* side) {
    if (!limits.data) return;
    const auto* column = reinterpret_cast<const int32_t*>(problem.batches.start(limits, batch));
    for (int64_t i = 0; i < count; ++i) {
      ranges[i].*side = least(problem.keys, most(0, column[(first + i) * limits.row_stride]));
    }
  };
  for (int64_t i = 0; i < count; ++i) ranges[i] = {0, problem.keys};
  read(problem.key_start, &KeyRange::start);
  read(problem.key_end, &KeyRange::end);
}

struct Group {
  int64_t count;
  KeyRange keys;
  // Whether every query sees all of them.
  bool is_even = true;
};

// The next queries whose keys overlap. A group of packed sentences so ends where its sentence does.
Group next_group(const KeyRange* ranges, int64_t available) {
  Group group{1, ranges[0]};
  for (; group.count < least(available, kPanelWidth); ++group.count) {
    const KeyRange next = ranges[group.count];
    if (most(next.start, group.keys.start) >= least(next.end, group.keys.end)) break;
    group.is_even &= next.start == group.keys.start && next.end == group.keys.end;
    group.keys = {least(next.start, group.keys.start), most(next.end, group.keys.end)};
  }
  return group;
}

void attend(const Head& head, int64_t first, Group group, const KeyRange* ranges,
            const Workspace& workspace) {
  if (group.is_even && group.count <= kFewQueries)
    return attend_few(head, first, group.count, group.keys, workspace, workspace.output);
  if (attend_together(head, first, group.count, ranges, group.keys, workspace)) return;
  for (int64_t i = 0; i < group.count; ++i)
    attend_few(head, first + i, 1, ranges[i], workspace, workspace.output.from(i, 0));
}

// A guess at an item's multiply-adds, from the keys that the last query sees.
double work_per_item(const AttentionProblem& problem, int64_t queries) {
  KeyRange last;
  read_ranges(problem, 0, problem.queries - 1, 1, &last);
  // A KV cache is read from memory, which takes as long as this many more queries.
  const int64_t fetching = problem.block_table.data ? 64 : 0;
  return static_cast<double>(padded(least(problem.queries, queries)) + fetching) * most(kLanes, last.size()) *
         (problem.key_width + problem.value_width);
}

// Whether each head has one query, and those along the last batch axis see the very same keys.
bool heads_share_keys(const AttentionProblem& problem) {
  const int last = problem.batches.rank - 1;
  if (problem.queries > 1 || last < 0) return false;
  const Matrices* shared[] = {&problem.k, &problem.v, &problem.key_start, &problem.key_end,
                              &problem.block_table};
  for (const Matrices* operand : shared) {
    if (operand->batch_strides[last] != 0) return false;
  }
  return true;
}

// Such heads read their keys once if they are the queries of one batch.
AttentionProblem with_heads_as_queries(AttentionProblem problem) {
  const int last = --problem.batches.rank;
  problem.queries = problem.batches.shape[last];
  problem.batches.count /= problem.queries;
  Matrices* rows[] = {&problem.q, &problem.mask, &problem.key_start, &problem.key_end};
  for (Matrices* operand : rows) operand->row_stride = operand->batch_strides[last];
  return problem;
}

// Calls `deliver(block, thread)` with each group's results.
template <typename Deliver>
void attend_all(const AttentionProblem& problem, int64_t per_item, const Threads& threads,
                const Deliver& deliver) {
  const int64_t items_per_batch = divide_up(problem.queries, per_item);
  const auto run_item = [&](int64_t item, std::byte* scratch, int thread) {
    const int64_t batch = item / items_per_batch, first = item % items_per_batch * per_item;
    const int64_t count = least(per_item, problem.queries - first);
    const Head head = head_of(problem, batch);
    Workspace workspace;
    lay_out(problem, scratch, workspace);
    KeyRange ranges[kQueriesPerItem];
    read_ranges(problem, batch, first, count, ranges);

    for (int64_t done = 0; done < count;) {
      const Group group = next_group(ranges + done, count - done);
      attend(head, first + done, group, ranges + done, workspace);
      const Rows output = workspace.output;
      deliver({batch, first + done, 0, group.count, problem.value_width, output.data, output.stride}, thread);
      done += group.count;
    }
  };
  Workspace measured;
  share_out(threads, problem.batches.count * items_per_batch, work_per_item(problem, per_item),
            lay_out(problem, nullptr, measured), run_item);
}

}  // namespace

void attention(const AttentionProblem& problem, const Epilogue& epilogue, const Threads& threads) {
  if (!heads_share_keys(problem)) {
    return attend_all(problem, kQueriesPerItem, threads,
                      [&](const ResultBlock& block, int thread) { epilogue.finish(block, thread); });
  }
  const AttentionProblem folded = with_heads_as_queries(problem);
  // Reading keys twice is better than an idle thread.
  const int64_t parts = divide_up(threads.count(), folded.batches.count);
  const auto deliver = [&](const ResultBlock& heads, int thread) {
    for (int64_t i = 0; i < heads.rows; ++i) {
      const float* values = static_cast<const float*>(heads.values) + i * heads.row_stride;
      epilogue.finish(
          {heads.batch * folded.queries + heads.row + i, 0, 0, 1, heads.columns, values, heads.row_stride},
          thread);
    }
  };
  attend_all(folded, least(kQueriesPerItem, divide_up(folded.queries, parts)), threads, deliver);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
