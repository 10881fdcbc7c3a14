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
      .output = take(kPanelWidth, problem.value_width),
      .query_copy = take(1, problem.key_width).data,
      .key_copy = take(kKeysAtOnce, most(problem.key_width, problem.value_width)).data,
  };
  return used;
}

Head head_of(const AttentionProblem& problem, int64_t batch) {
  const Batches& batches = problem.batches;
  return {
      .q = matrix_of(batches, problem.q, batch, problem.queries, problem.key_width),
      .k = matrix_of(batches, problem.k, batch, problem.keys, problem.key_width),
      .v = matrix_of(batches, problem.v, batch, problem.keys, problem.value_width),
      .mask = problem.mask.data ? matrix_of(batches, problem.mask, batch, problem.queries, problem.keys)
                                : Matrix{},
      .scale = problem.scale,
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
};

// The next queries whose keys overlap. A group of packed sentences so ends where its sentence does.
Group next_group(const KeyRange* ranges, int64_t available) {
  Group group{1, ranges[0]};
  for (; group.count < least(available, kPanelWidth); ++group.count) {
    const KeyRange next = ranges[group.count];
    if (most(next.start, group.keys.start) >= least(next.end, group.keys.end)) break;
    group.keys = {least(next.start, group.keys.start), most(next.end, group.keys.end)};
  }
  return group;
}

void attend(const Head& head, int64_t first, Group group, const KeyRange* ranges,
            const Workspace& workspace) {
  if (group.count > 1 && attend_together(head, first, group.count, ranges, group.keys, workspace)) return;
  for (int64_t i = 0; i < group.count; ++i)
    attend_alone(head, first + i, ranges[i], workspace, workspace.output[i]);
}

// A guess at an item's multiply-adds, from the keys that the last query sees.
double work_per_item(const AttentionProblem& problem) {
  KeyRange last;
  read_ranges(problem, 0, problem.queries - 1, 1, &last);
  const int64_t keys = most(kLanes, last.end - last.start);
  return static_cast<double>(padded(least(problem.queries, kQueriesPerItem))) * keys *
         (problem.key_width + problem.value_width);
}

}  // namespace

void attention(const AttentionProblem& problem, const Epilogue& epilogue, const Threads& threads) {
  const int64_t items_per_batch = divide_up(problem.queries, kQueriesPerItem);
  const auto run_item = [&](int64_t item, std::byte* scratch, int thread) {
    const int64_t batch = item / items_per_batch, first = item % items_per_batch * kQueriesPerItem;
    const int64_t count = least(kQueriesPerItem, problem.queries - first);
    const Head head = head_of(problem, batch);
    Workspace workspace;
    lay_out(problem, scratch, workspace);
    KeyRange ranges[kQueriesPerItem];
    read_ranges(problem, batch, first, count, ranges);

    for (int64_t done = 0; done < count;) {
      const Group group = next_group(ranges + done, count - done);
      attend(head, first + done, group, ranges + done, workspace);
      const Rows output = workspace.output;
      epilogue.finish({batch, first + done, 0, group.count, problem.value_width, output.data, output.stride},
                      thread);
      done += group.count;
    }
  };
  Workspace measured;
  share_out(threads, problem.batches.count * items_per_batch, work_per_item(problem),
            lay_out(problem, nullptr, measured), run_item);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
