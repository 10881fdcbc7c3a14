// Runs every `js` block of the manual. The comment after a console.log must be in what it prints.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "chai";
import { ROOT, runNode } from "./support/process.js";

const PAGES = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
const spaced = (text) => text.replace(/\s+/g, " ");

const SERVER_URL = "http://127.0.0.1:8080";

/** An example that is a client gets the server that its page starts, on a free port. */
async function runExample(source, page) {
  const run = (text) => runNode(["--input-type=module", "--eval", text]);
  if (!source.includes(SERVER_URL)) return run(source);
  const flags = /^tenstile serve (.*)/m.exec(page)[1].split(" ");
  const server = spawn(process.execPath, ["dist/cli/main.js", "serve", ...flags, "--port", "0", "--json"], {
    cwd: ROOT,
    stdio: ["ignore", "pipe", "inherit"],
  });
  try {
    const [line] = await once(createInterface(server.stdout), "line");
    return await run(source.replace(SERVER_URL, JSON.parse(line).url));
  } finally {
    server.kill();
  }
}

describe("the manual", function () {
  this.timeout(600_000);

  for (const page of PAGES.filter((name) => name.endsWith(".md"))) {
    const text = readFileSync(join(ROOT, page), "utf8");

    for (const [number, [, source]] of [...text.matchAll(/^```js\n(.*?)^```/gms)].entries()) {
      it(`${page}: example ${number + 1} runs`, async () => {
        const { status, stdout, stderr } = await runExample(source, text);
        expect(status, stderr).to.equal(0);
        for (const [, shown] of source.matchAll(/console\.log\(.*\); \/\/ (.*)/g))
          expect(spaced(stdout)).to.include(spaced(shown));
      });
    }

    it(`${page}: its links lead somewhere`, () => {
      const targets = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) =>
        join(ROOT, page, "..", target),
      );
      expect(targets.filter((target) => !existsSync(target))).to.deep.equal([]);
    });
  }
});
