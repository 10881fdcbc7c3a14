// Runs the `js` and `sh` blocks of the manual. The comment after a console.log must be in what it prints.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { installMissingPeers } from "../bench/peers.js";
import { readModules } from "../scripts/reference/declarations.js";
import { markdownOf, undocumented } from "../scripts/reference/markdown.js";
import { ROOT, runNode } from "./support/process.js";
import { runLines, runsHere, SERVER_URL, withServer } from "./support/shell-examples.js";

const PAGES = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
const spaced = (text) => text.replace(/\s+/g, " ");

/** transformers.js is installed only for the benchmarks. */
function runBesidePeers(source) {
  installMissingPeers();
  const located = source.replace("tenstile/transformers", import.meta.resolve("tenstile/transformers"));
  return runNode(["--input-type=module", "--eval", located], {}, join(ROOT, "bench"));
}

/** An example that is a client gets the server that its page starts, on a free port. */
async function runExample(source, page) {
  const run = (text) => runNode(["--input-type=module", "--eval", text]);
  if (source.includes("@huggingface/transformers")) return runBesidePeers(source);
  if (!source.includes(SERVER_URL)) return run(source);
  const [start] = /^tenstile serve .*/m.exec(page);
  return withServer(start, (url) => run(source.replace(SERVER_URL, url)));
}

describe("the manual", function () {
  this.timeout(600_000);

  it("has a reference that is up to date, with a comment on every public name", () => {
    const modules = readModules();
    expect(undocumented(modules)).to.deep.equal([]);
    expect(readFileSync(join(ROOT, "docs/reference.md"), "utf8"), "run npm run docs").to.equal(
      markdownOf(modules),
    );
  });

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

    for (const [, block] of text.matchAll(/^```sh\n(.*?)\n^```/gms)) {
      const lines = block.split("\n").filter(runsHere);
      if (lines.length > 0) it(`${page}: ${lines[0]}`, () => runLines(lines));
    }

    it(`${page}: its links lead somewhere`, () => {
      const targets = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) =>
        join(ROOT, page, "..", target),
      );
      expect(targets.filter((target) => !existsSync(target))).to.deep.equal([]);
    });
  }
});
