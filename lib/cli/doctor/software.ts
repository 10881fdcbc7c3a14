import { compilerCommand } from "../../drivers/emulator/compiler.js";
import { instructionSets } from "../../native/instruction-sets.js";
import { findSdk, findSfpiTool, INSTALL_ADVICE, requireSdk } from "../../sdk/find.js";
import { findTtsim } from "../../sdk/simulator.js";
import { runTool } from "../../sdk/tool.js";
import { SDK_VERSION } from "../../sdk/version.js";
import { findWorker } from "../../sdk/worker-build.js";
import { type Check, missing, type Outcome, ok, warning } from "./check.js";

const RUN_SDK = "For a card or the simulator, run: npx tenstile sdk";

/** The first line of what a program says of its version, or undefined if it does not run. */
async function versionOf([command, ...args]: readonly string[]): Promise<string | undefined> {
  const output = runTool(command, [...args, "--version"], { failure: "NOT_INSTALLED", ifMissing: "" });
  return (await output.catch(() => undefined))?.split("\n")[0];
}

function instructionSet(): Outcome {
  const { active, available } = instructionSets();
  return ok(`${active}, of ${available.join(", ")}`);
}

async function compiler(): Promise<Outcome> {
  const version = await versionOf(compilerCommand());
  if (version) return ok(version);
  return missing(
    `${compilerCommand()[0]} does not run`,
    "For the emulator and the worker, install g++ or clang++, or set CXX",
  );
}

async function sdk(): Promise<Outcome> {
  if (!findSdk()) return missing("none", `For a card or the simulator: ${INSTALL_ADVICE}`);
  const found = requireSdk();
  const detail = `TT-Metalium ${found.version} in ${found.prefix}`;
  const kernelCompiler = findSfpiTool(found, "g++");
  if (!kernelCompiler || !(await versionOf([kernelCompiler])))
    return warning(`${detail}, whose RISC-V compiler does not run`, "Install Tenstorrent's sfpi package");
  if (found.version === SDK_VERSION) return ok(detail);
  const advice = `Only ${SDK_VERSION} has been tried. Check this one with: npx tenstile smoke --full`;
  return warning(`${detail}, an untried version`, advice);
}

function worker(): Outcome {
  const found = findSdk();
  const path = found && findWorker(found);
  return path ? ok(path) : missing("not built", RUN_SDK);
}

function ttsim(): Outcome {
  const libraries = [findTtsim("wormhole"), findTtsim("blackhole")].filter(Boolean);
  if (libraries.length === 2) return ok(libraries.join(", "));
  const advice =
    "For the simulator, set TENSTILE_TTSIM to a folder that holds libttsim_wh.so and libttsim_bh.so";
  return missing(libraries.length > 0 ? `only ${libraries}` : "none", advice);
}

export function softwareChecks(): Check[] {
  return [
    ["instruction set", instructionSet],
    ["C++ compiler", compiler],
    ["SDK", sdk],
    ["worker", worker],
    ["ttsim", ttsim],
  ];
}
