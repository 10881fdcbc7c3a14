// Branches, loops and calls. A trace follows the course that its inputs take, so loops are unrolled.

import * as tt from "../../index.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Graph, Port } from "../file/graph.js";
import type { Call, Operand } from "../trace/call.js";
import { Static } from "../trace/static.js";
import { axisOf, demand, sliceAlong, unsupported } from "./common.js";
import { GRAPH, NUMBER, NUMBERS, type Op, type Ops, op, required } from "./definition.js";

const CONTROL = { isControl: true };

/** A call of one of the model's own functions. */
export const callOf = (body: Graph): Op => op(Infinity, {}, (call) => call.run(body, call.operands), CONTROL);

/** Runs a graph, whose inputs may differ from one run to the next. */
async function runBody(call: Call, body: Graph, args: readonly Operand[]): Promise<Operand[]> {
  const { interpreter } = call;
  demand(args.length === body.inputs.length, `its graph must have ${args.length} inputs`);
  interpreter.spend(1);
  const results = await call.run(body, args.map(interpreter.unfixed, interpreter));
  return results.map(interpreter.unfixed, interpreter);
}

async function tensorOf(call: Call, operand: Operand): Promise<Tensor> {
  if (operand instanceof Static) await operand.prepare();
  return call.tensorOf(operand);
}

/** What each turn gave for one output, along a new axis. With no turns, only the graph can tell its type. */
async function collected(
  call: Call,
  turns: readonly Operand[],
  { dtype, shape = [] }: Port,
  axis = 0,
): Promise<Tensor> {
  const parts: Tensor[] = [];
  for (const turn of turns) parts.push(await tensorOf(call, turn));
  if (parts.length > 0) return tt.stack(parts, axis);
  const lengths = shape.map((length) => (typeof length === "number" ? length : 0));
  return tt.zeros([0, ...lengths], { dtype, device: call.device });
}

const operandsFrom = (call: Call, first: number): Operand[] =>
  call.operands.slice(first).map((_, i) => call.operand(first + i));

const loop = op(
  Infinity,
  { body: GRAPH },
  async (call, { body }) => {
    const { interpreter } = call;
    const most = await call.number(0, Infinity);
    let carried = operandsFrom(call, 2);
    let goesOn = call.operands[1] ?? Static.of(interpreter.pool, { dtype: "bool", shape: [] }, [1]);
    const scans = body.outputs.slice(1 + carried.length);
    const turns: Operand[][] = [];
    while (turns.length < most && (!call.has(1) || (await interpreter.decide(goesOn))[0])) {
      const count = Static.of(interpreter.pool, { dtype: "i64", shape: [] }, [turns.length]);
      const [next, ...results] = await runBody(call, body, [count, goesOn, ...carried]);
      [goesOn, carried] = [next, results.slice(0, carried.length)];
      turns.push(results.slice(carried.length));
    }
    const results = [...carried];
    for (const [i, port] of scans.entries())
      results.push(
        await collected(
          call,
          turns.map((turn) => turn[i]),
          port,
        ),
      );
    return results;
  },
  CONTROL,
);

const scan = op(
  Infinity,
  {
    body: GRAPH,
    num_scan_inputs: required(NUMBER),
    scan_input_axes: NUMBERS,
    scan_input_directions: NUMBERS,
    scan_output_axes: NUMBERS,
    scan_output_directions: NUMBERS,
  },
  async (call, attributes) => {
    if (call.node.opset < 9) throw unsupported("opset 8");
    const { body, num_scan_inputs: count } = attributes;
    const all = operandsFrom(call, 0);
    demand(count > 0 && count <= all.length, "it must scan some of its inputs");
    const sequences: { x: Tensor; axis: number }[] = [];
    for (const [i, operand] of all.slice(-count).entries()) {
      const [x, axis] = [
        await tensorOf(call, operand),
        axisOf(operand, attributes.scan_input_axes?.[i] ?? 0),
      ];
      sequences.push({ x: attributes.scan_input_directions?.[i] ? x.flip(axis) : x, axis });
    }
    const [length, ...others] = new Set(sequences.map(({ x, axis }) => x.shape[axis]));
    demand(others.length === 0, "its sequences differ in length");

    let carried = all.slice(0, -count);
    const turns: Operand[][] = [];
    while (turns.length < length) {
      const elements = sequences.map(({ x, axis }) => sliceAlong(x, axis, turns.length));
      const results = await runBody(call, body, [...carried, ...elements]);
      carried = results.slice(0, carried.length);
      turns.push(results.slice(carried.length));
    }
    const results = [...carried];
    for (const [i, port] of body.outputs.slice(carried.length).entries()) {
      const parts = turns.map((turn) => turn[i]);
      if (attributes.scan_output_directions?.[i]) parts.reverse();
      results.push(await collected(call, parts, port, attributes.scan_output_axes?.[i]));
    }
    return results;
  },
  CONTROL,
);

export const CONTROL_OPS: Ops = {
  If: op(
    1,
    { then_branch: GRAPH, else_branch: GRAPH },
    async (call, { then_branch, else_branch }) =>
      runBody(call, (await call.number(0)) ? then_branch : else_branch, []),
    CONTROL,
  ),
  Loop: loop,
  Scan: scan,
};
