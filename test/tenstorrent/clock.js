// Counts the instructions of a launch's busiest reader and writer on ttsim, whose clock ticks once for each.
// It stands still while a core's Tensix units work, so the compute kernel is left out, and results mean nothing.

/** Where each leaves its counts in the page of the fault report, and a circular buffer that it may scribble on. */
const PLACES = { reader: { word: 256, scratch: 17 }, writer: { word: 512, scratch: 18 } };
const MOST_SIDE = 16;

/** What makes a wait end at once, in place of the compute kernel. */
const STAND_INS = {
  cb_reserve_back: "*get_cb_tiles_acked_ptr(first) = *get_cb_tiles_received_ptr(first)",
  cb_wait_front: "*get_cb_tiles_received_ptr(first) = *get_cb_tiles_acked_ptr(first) + second",
};

/** Each wait is made twice. The first is taken off the clock, and the second costs what one that need not wait does. */
function timed(source, { word, scratch }, standIns) {
  const waits = ["cb_reserve_back", "cb_wait_front", "noc_semaphore_wait", "noc_semaphore_wait_min"].map(
    (wait) => {
      const call = `(${wait})(first, second)`;
      return `#define ${wait}(first, second) (idle -= now(), ${standIns[wait] ?? call}, idle += now(), ${call})`;
    },
  );
  return `#include "api/dataflow/dataflow_api.h"
uint32_t idle;
inline uint32_t now() { return *reinterpret_cast<volatile uint32_t*>(RISCV_DEBUG_REG_WALL_CLOCK_L); }
${waits.join("\n")}
#define kernel_main timed_main
${source}
#undef kernel_main
void kernel_main() {
  idle = 0;
  const uint32_t start = now();
  timed_main();
  const uint32_t clocks = now() - start;
  const uint32_t core = get_absolute_logical_y() * ${MOST_SIDE} + get_absolute_logical_x();
  volatile uint32_t* counts = reinterpret_cast<volatile uint32_t*>(get_write_ptr(${scratch}));
  counts[core] = clocks - idle;
  const InterleavedAddrGen<true> report{.bank_base_address = get_common_arg_val<uint32_t>(0), .page_size = 4096};
  noc_async_write(get_write_ptr(${scratch}) + 4 * core, report.get_noc_addr(0, 4 * (${word} + core)), 4);
  noc_async_write_barrier();
}
`;
}

/** Times every program that a driver builds from now on. The function that it gives reads the last launch's counts. */
export function startClock(driver) {
  const [build, keepPlan, runPlan] = ["build", "keepPlan", "runPlan"].map((name) =>
    driver[name].bind(driver),
  );
  let report;
  driver.build = ({ compute, reader, writer, ...rest }) => {
    const standIns = compute ? STAND_INS : {};
    return build({
      ...rest,
      reader: timed(reader, PLACES.reader, standIns),
      writer: timed(writer, PLACES.writer, standIns),
    });
  };
  driver.keepPlan = (plan) => {
    const launches = plan.launches.map(([program, launch]) => [program, { ...launch, compute: undefined }]);
    return keepPlan({ ...plan, launches });
  };
  driver.runPlan = (plan, operands) => {
    [report] = operands;
    runPlan(plan, operands);
  };
  return async () => {
    const words = new Uint32Array(1024);
    await driver.read(report, new Uint8Array(words.buffer));
    const most = ({ word }) => Math.max(...words.subarray(word, word + MOST_SIDE ** 2));
    return { reader: most(PLACES.reader), writer: most(PLACES.writer) };
  };
}
