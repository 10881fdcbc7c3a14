import type { Node } from "../../ir/node.js";
import type { Group } from "./fuse.js";

/**
 * Keeps the groups in their order, but holds an update back until the other readers of its base have run, where that
 * is possible: it can then write in place. `readsOf` gives the nodes whose buffers a group needs.
 */
export function readersBeforeWriters(
  groups: readonly Group[],
  readsOf: (group: Group) => Iterable<Node>,
): Group[] {
  const producers = new Map(
    groups.flatMap((group) => group.outputs.map((output) => [output, group] as const)),
  );
  const writers = new Map<Node, Group>();
  for (const group of groups) if (group.root.op === "update") writers.set(group.root.inputs[0], group);
  if (writers.size === 0) return [...groups];

  // Each group also waits for its own turn, which is the 1.
  const states = new Map(groups.map((group) => [group, { waits: 1, followers: [] as Group[] }]));
  const stateOf = (group: Group) => states.get(group) as { waits: number; followers: Group[] };
  function runsBefore(first: Group | undefined, second: Group | undefined): void {
    if (!first || !second || first === second) return;
    stateOf(first).followers.push(second);
    stateOf(second).waits++;
  }
  for (const group of groups) {
    for (const node of readsOf(group)) {
      runsBefore(producers.get(node), group);
      runsBefore(group, writers.get(node));
    }
  }

  const order = new Set<Group>();
  function run(start: Group): void {
    const ready = [start];
    for (const group of ready) {
      if (order.has(group)) continue;
      order.add(group);
      for (const follower of stateOf(group).followers)
        if (--stateOf(follower).waits === 0) ready.push(follower);
    }
  }
  for (const group of groups) if (--stateOf(group).waits === 0) run(group);
  // What is left has a reader that needs both the old and the new value. That update will work on a copy.
  for (const group of groups) run(group);
  return [...order];
}
