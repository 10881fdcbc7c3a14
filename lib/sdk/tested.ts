// How far each SDK version has been tried. docs/devices.md has the whole table.

/** The release that scripts/check-current-sdk.js checks against. */
export const CHECKED_VERSION = "0.81.1";

const EVIDENCE: Readonly<Record<string, string>> = {
  "0.59.0": "run on the simulator, never on a card",
  [CHECKED_VERSION]: "checked against its headers and exports, never compiled or run",
};

export const TESTED_VERSIONS: readonly string[] = Object.keys(EVIDENCE);

export function evidenceFor(version: string): string | undefined {
  return EVIDENCE[version];
}
