// The SDK's calls that only custom kernels use. On a simulator this shows that the emulator has their meaning right.
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import { expectElements, randomTensor } from "../support/compare.js";
import { eachTile, includes } from "../support/custom-kernels.js";
import { onEachCard } from "../support/devices.js";

const HALF = "0x3f000000";
const unary = (name, { init = `${name}_tile`, argument = "" } = {}) =>
  `${init}_init(); ${name}_tile(0${argument});`;
const withScalar = (name) =>
  unary(`${name}_unary`, { init: "binop_with_scalar_tile", argument: `, ${HALF}` });
const rounding = (name) => unary(name, { init: "rounding_op_tile" });
const binary = (name) => `${name}_tile_init(); ${name}_tile(0, 1, 0);`;

/** Each is a call on DST tiles 0 and 1, and what it means. */
const VECTOR_CALLS = {
  "of one tile": [
    [unary("abs"), (a) => a.abs()],
    [unary("negative"), (a) => a.neg()],
    [unary("sign"), (a) => a.sign()],
    [unary("square"), (a) => a.mul(a)],
    [unary("relu"), (a) => a.relu()],
    [unary("leaky_relu", { argument: `, ${HALF}` }), (a) => a.maximum(a.mul(0.5))],
    [unary("fill", { argument: ", 2.5f" }), (a) => a.mul(0).add(2.5)],
    [unary("eqz"), (a) => a.equal(0)],
    [unary("nez"), (a) => a.notEqual(0)],
    [unary("ltz"), (a) => a.less(0)],
    [unary("lez"), (a) => a.lessEqual(0)],
    [unary("gtz"), (a) => a.greater(0)],
    [unary("gez"), (a) => a.greaterEqual(0)],
    ...["floor", "ceil"].map((name) => [rounding(name), (a) => a[name]()]),
    [rounding("trunc"), (a) => a.cast("i32")],
  ],
  "of two operands": [
    ...["add", "sub", "mul"].map((name) => [withScalar(name), (a) => a[name](0.5)]),
    [withScalar("rsub"), (a) => a.neg().add(0.5)],
    ...["add", "sub", "mul", "div"].map((name) => [binary(`${name}_binary`), (a, b) => a[name](b)]),
    [binary("binary_max"), (a, b) => a.maximum(b)],
    [binary("binary_min"), (a, b) => a.minimum(b)],
    [
      "add_binary_tile_init(); MATH(_llk_math_eltwise_binary_sfpu_params_(mean_of_face, 0, 1, 0));",
      (a, b) => a.add(b).div(2),
    ],
  ],
};

const VECTOR_HEADERS = [
  ...["compute_kernel_api", "eltwise_binary_sfpu", "binary_max_min"],
  ...["eltwise_unary", "relu", "negative", "fill", "comp", "rounding", "binop_with_scalar"].map(
    (name) => `eltwise_unary/${name}`,
  ),
];

const OWN_VECTOR_CODE = `#ifdef TRISC_MATH
inline void mean_of_face(uint32_t first, uint32_t second, uint32_t result) {
  for (uint32_t row = 0; row < 8; row++) {
    vFloat a = dst_reg[32 * first + row];
    vFloat b = dst_reg[32 * second + row];
    dst_reg[32 * result + row] = (a + b) * 0.5f;
  }
}
#endif`;

const PARTS = {
  rows: [[0, 1]],
  cols: [null, [0, 1]],
  scalar: [
    [0, 1],
    [0, 1],
  ],
};
const MATRIX_CALLS = ["add", "sub", "mul"].flatMap((op) => [
  [`${op}_init(0, 1); ${op}_tiles(0, 1, 0, 0, 0);`, (a, b) => a[op](b)],
  ...Object.entries(PARTS).map(([part, ranges]) => [
    `${op}_bcast_${part}_init(0, 1); ${op}_tiles_bcast_${part}(0, 1, 0, 0, 0);`,
    (a, b) => a[op](b.slice(...ranges)),
  ]),
]);

const AXES = { ROW: [1], COL: [0], SCALAR: [0, 1] };

/** Two rounds over the same tile, with zeros around the results. `b` is the scaler. */
function reduction(type, dimension) {
  const call = (name) => `${name}<PoolType::${type}, ReduceDim::REDUCE_${dimension}>`;
  const meaning = (a) => {
    const results =
      type === "SUM"
        ? a.sum(AXES[dimension], { keepDims: true }).mul(2)
        : a.max(AXES[dimension], { keepDims: true });
    return results.pad(results.shape.map((length) => [0, 32 - length]));
  };
  const round = `${call("reduce_tile")}(0, 1, 0, 0, 0);`;
  return [`reduce_uninit(); ${call("reduce_init")}(0, 1, 16); ${round} ${round}`, meaning];
}

const BLOCK_READER = `#include "api/dataflow/circular_buffer.h"
#include "api/dataflow/noc.h"
#include "api/debug/dprint.h"
#include "api/tensor/noc_traits.h"
void kernel_main() {
  Noc noc;
  for (uint32_t input = 0; input < 2; input++) {
    const auto tensor = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(input));
    CircularBuffer buffer(input);
    const uint32_t bytes = buffer.get_tile_size();
    DPRINT("input {}\\n", input);
    buffer.reserve_back(6);
    for (uint32_t tile = 0; tile < 6; tile++) noc.async_read(tensor, buffer, bytes, {.page_id = tile}, {.offset_bytes = tile * bytes});
    noc.async_read_barrier();
    buffer.push_back(6);
  }
}`;

const BLOCK_COMPUTE = `${includes("matmul")}
#include "api/dataflow/circular_buffer.h"
void kernel_main() {
  CircularBuffer left(tt::CB::c_in0), right(tt::CB::c_in1), out(tt::CB::c_out0);
  compute_kernel_hw_startup<SrcOrder::Reverse>(0, 1, 16);
  matmul_block_init(0, 1, false, 2, 2, 3);
  left.wait_front(6);
  right.wait_front(6);
  acquire_dst();
  for (uint32_t k = 0; k < 3; k++) matmul_block(0, 1, k, 2 * k, 0, false, 2, 2, 3);
  out.reserve_back(4);
  pack_block(0, 16, 4);
  out.push_back(4);
  release_dst();
  left.pop_front(6);
  right.pop_front(6);
}`;

const BLOCK_WRITER = `#include "api/dataflow/circular_buffer.h"
#include "api/tensor/noc_traits.h"
#include <tt-metalium/constants.hpp>
void kernel_main() {
  const auto tensor = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0));
  Noc noc;
  CircularBuffer buffer(16);
  const uint32_t bytes = tt::constants::TILE_HW * sizeof(float);
  buffer.wait_front(4);
  for (uint32_t tile = 0; tile < 4; tile++) noc.async_write(buffer, tensor, bytes, {.offset_bytes = tile * bytes}, {.page_id = tile});
  noc.async_write_barrier();
  buffer.pop_front(4);
}`;

onEachCard("the SDK's kernel API", (on) => {
  const whole = (shape, seed, range = { low: -8, high: 8 }) =>
    randomTensor(shape, { device: on.device, seed, whole: true, ...range });

  /** One kernel, with an output for each call. */
  async function expectMeanings(calls, source, inputs, bound) {
    const kernel = tt.customKernel({
      name: "calls",
      compute: eachTile({
        inputs: 2,
        steps: calls.map(([call]) => `${source.before ?? ""} ${call}`),
        ...source,
      }),
      outputs: (a) => calls.map(() => a),
    });
    const expected = await Promise.all(calls.map(([, meaning]) => reference(meaning(...inputs))));
    for (const [index, result] of kernel(...inputs).entries()) {
      await expectElements(result, expected[index], { absolute: 1e-9, ...bound }).catch((error) => {
        throw new Error(`${calls[index][0]} ${error.message}`);
      });
    }
  }

  for (const [group, calls] of Object.entries(VECTOR_CALLS)) {
    it(`has tile functions ${group}`, () => {
      const before = "copy_tile_init(0); copy_tile(0, 0, 0); copy_tile(1, 0, 1);";
      const inputs = [whole([32, 32], 1).div(4), whole([32, 32], 2).add(0.5)];
      return expectMeanings(calls, { headers: VECTOR_HEADERS, above: OWN_VECTOR_CODE, before }, inputs, {
        ulps: 2,
      });
    });
  }

  it("has elementwise arithmetic on the matrix unit, with broadcasts", () =>
    expectMeanings(MATRIX_CALLS, { headers: ["eltwise_binary", "bcast"] }, [
      whole([32, 32], 1),
      whole([32, 32], 2),
    ]));

  it("has reductions", () => {
    const calls = ["SUM", "MAX"].flatMap((type) =>
      Object.keys(AXES).map((dimension) => reduction(type, dimension)),
    );
    const inputs = [
      whole([32, 32], 1, { low: -3, high: 3 })
        .add(whole([32, 1], 2, { low: -3, high: 3 }))
        .add(whole([32], 3, { low: -3, high: 4 })),
      tt.ones([32, 32], { device: on.device }),
    ];
    return expectMeanings(calls, { headers: ["reduce"] }, inputs);
  });

  it("has blocks of a matmul, and objects for the NoC and circular buffers", async () => {
    const product = tt.customKernel({
      name: "block",
      reader: BLOCK_READER,
      compute: BLOCK_COMPUTE,
      writer: BLOCK_WRITER,
      circularBuffers: { 0: { tiles: 6 }, 1: { tiles: 6 }, 16: { tiles: 4 } },
      output: () => ({ shape: [64, 64] }),
    });
    const [a, b] = [whole([64, 96], 1), whole([96, 64], 2)];
    await expectElements(product(a, b), await reference(a.matmul(b)), { absolute: 1e-9 });
  });
});
