// The small files that SDK 0.59 writes beside a kernel before it compiles it.

import { type CircularBuffer, type Program, TILE_BYTES } from "../../drivers/driver.js";
import type { Thread } from "./flags.js";

const BUFFERS = 32;
const FORMAT_CODES = { f32: 0, tf32: 4, bf16: 5, bfp8_b: 6, i32: 8, u32: 24, unused: 255 };
const FIDELITY_CODES = { LoFi: 0, HiFi2: 2, HiFi3: 3, HiFi4: 4 };
const TILE_DIMENSIONS = {
  tile_num_faces: 4,
  partial_face: 0,
  tile_face_r_dim: 16,
  narrow_tile: 0,
  tile_r_dim: 32,
  tile_c_dim: 32,
};

type Direction = "unpack" | "pack";

function table(program: Program, declaration: string, entryOf: (buffer?: CircularBuffer) => number): string {
  const entries = Array.from({ length: BUFFERS }, (_, index) =>
    entryOf(program.circularBuffers.find((buffer) => buffer.index === index)),
  );
  return `constexpr ${declaration}[${BUFFERS}] = {${entries}};\n`;
}

function formatsHeader(program: Program, direction: Direction): string {
  const inL1 = (buffer?: CircularBuffer): number => FORMAT_CODES[buffer?.format ?? "unused"];
  const inRegisters = (buffer?: CircularBuffer): number => {
    if (buffer?.format !== "f32" || buffer.unpackToDst) return inL1(buffer);
    if (!program.compute?.dst32) return FORMAT_CODES.bf16;
    return direction === "unpack" ? FORMAT_CODES.tf32 : FORMAT_CODES.f32;
  };
  const [type, from, to] =
    direction === "unpack" ? ["std::int32_t", inL1, inRegisters] : ["unsigned char", inRegisters, inL1];
  const source = table(program, `${type} ${direction}_src_format`, from);
  return `#pragma once\n${source}${table(program, `${type} ${direction}_dst_format`, to)}`;
}

function dimensionsHeader(program: Program, direction: Direction): string {
  const dimensions = Object.entries(TILE_DIMENSIONS).map(([name, value]) =>
    table(program, `uint8_t ${direction}_${name}`, () => value),
  );
  const sizes = table(
    program,
    `uint16_t ${direction}_tile_size`,
    (buffer) => TILE_BYTES[buffer?.format ?? "bfp8_b"],
  );
  return `#pragma once\n${dimensions.join("")}${sizes}`;
}

function sourceFile(program: Program, thread: Thread): Record<string, string> {
  if (thread === "reader" || thread === "writer") return { "kernel_includes.hpp": program[thread] };
  const role = `#define TRISC_${thread.toUpperCase()}\n#line 1\n`;
  return { [`chlkc_${thread}.cpp`]: `${role}${program.compute?.source}` };
}

/** Each file's text, by its name. */
export function generatedFiles(program: Program, thread: Thread): Record<string, string> {
  const { dst32 = false, fullSync = false, fidelity = "HiFi4" } = program.compute ?? {};
  return {
    "chlkc_unpack_data_format.h": formatsHeader(program, "unpack"),
    "chlkc_pack_data_format.h": formatsHeader(program, "pack"),
    "chlkc_unpack_tile_dims.h": dimensionsHeader(program, "unpack"),
    "chlkc_pack_tile_dims.h": dimensionsHeader(program, "pack"),
    "chlkc_dst_accum_mode.h": `constexpr bool DST_ACCUM_MODE = ${dst32};\n`,
    "chlkc_dst_sync_mode.h": `#define DST_SYNC_MODE DstSync::Sync${fullSync ? "Full" : "Half"}\n`,
    "chlkc_math_approx_mode.h": "constexpr bool APPROX = false;\n",
    "chlkc_math_fidelity.h": `constexpr std::int32_t MATH_FIDELITY = ${FIDELITY_CODES[fidelity]};\n`,
    ...sourceFile(program, thread),
  };
}
