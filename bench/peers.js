import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

export function installMissingPeers() {
  const { dependencies } = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));
  if (Object.keys(dependencies).every((name) => existsSync(new URL(`node_modules/${name}`, import.meta.url))))
    return;
  execFileSync("npm", ["ci", "--ignore-scripts"], { cwd: new URL(".", import.meta.url), stdio: "inherit" });
}
