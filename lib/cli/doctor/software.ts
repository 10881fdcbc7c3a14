import { instructionSets } from "../../addon/instruction-sets.js";
import { compilerCommand } from "../../backends/tenstorrent/driver/emulator/compiler.js";
import {
  findSdk,
  findSfpiTool,
  findTestSdk,
  INSTALL_ADVICE,
  isTestSdk,
  requireSdk,
  sfpiAdvice,
  sfpiVersionOf,
} from "../../backends/tenstorrent/sdk/find.js";
import { findTtsim } from "../../backends/tenstorrent/sdk/simulator.js";
import { runTool } from "../../backends/tenstorrent/sdk/tool.js";
import { SDK_VERSION } from "../../backends/tenstorrent/sdk/version.js";
import { buildCommand, findWorker } from "../../backends/tenstorrent/sdk/worker-build.js";
import { type Check, missing, type Outcome, ok, warning } from "./check.js";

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

async function cmake(): Promise<Outcome> {
  const version = await versionOf(["cmake"]);
  return version ? ok(version) : missing("none", "To build the worker, install CMake 3.18 or later");
}

async function sdk(): Promise<Outcome> {
  const any = findSdk() ?? findTestSdk();
  if (!any) return missing("none", `For a card or the simulator: ${INSTALL_ADVICE}`);
  const found = requireSdk(any);
  const detail = `TT-Metalium ${found.version} in ${found.prefix}`;
  if (isTestSdk(found))
    return missing(
      `only the test SDK, which never drives a card: ${detail}`,
      `For a card: ${INSTALL_ADVICE}`,
    );
  const kernelCompiler = findSfpiTool(found, "g++");
  const banner = kernelCompiler && (await versionOf([kernelCompiler]));
  if (!banner) return warning(`${detail}, whose RISC-V compiler does not run`, sfpiAdvice(found));
  const [installed, wanted] = [/sfpi:([\d.]+)/.exec(banner)?.[1], sfpiVersionOf(found)];
  if (installed && wanted && installed !== wanted)
    return warning(`${detail}, with SFPI ${installed} where it asks for ${wanted}`, sfpiAdvice(found));
  if (found.version === SDK_VERSION) return ok(detail);
  const advice = `Only ${SDK_VERSION} has been tried. Check this one with: npx tenstile smoke --full`;
  return warning(`${detail}, an untried version`, advice);
}

function worker(): Outcome {
  const found = findSdk() ?? findTestSdk();
  if (!found) return missing("not built", "Install the SDK, then run: npx tenstile sdk");
  const path = findWorker(found);
  if (!path) return missing("not built", `Run: ${buildCommand(found)}`);
  return ok(isTestSdk(found) ? `${path}, for the simulator only` : path);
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
    ["CMake", cmake],
    ["SDK", sdk],
    ["worker", worker],
    ["ttsim", ttsim],
  ];
}
