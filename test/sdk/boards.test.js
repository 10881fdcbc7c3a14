import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { openCardDriver } from "#lib/drivers/metalium.js";
import { requireSdk } from "#lib/sdk/find.js";
import { buildWorker } from "#lib/sdk/worker-build.js";
import { expectFailure } from "../driver/mock.js";
import { addBoard, addSdk, useScratch, writeFiles } from "../driver/scratch.js";

/** It "builds" a worker that says how it was started, and ends. */
const CMAKE = `#!/bin/sh
[ "$1" = --build ] || exit 0
mkdir "$2"
printf '#!/bin/sh\\necho "$* sees $TT_VISIBLE_DEVICES"' > "$2/tenstile-metalium"
chmod +x "$2/tenstile-metalium"
`;

describe("the workers of two made-up boards", () => {
  const scratch = useScratch();
  const { PATH } = process.env;
  const open = (index) => openCardDriver(index, {}, scratch.folder);

  async function setUp(version) {
    addBoard(scratch.folder, 0, "01", "n300");
    addBoard(scratch.folder, 1, "02", "n150");
    addSdk(scratch.folder, version);
    writeFiles(scratch.folder, { cmake: CMAKE });
    chmodSync(join(scratch.folder, "cmake"), 0o755);
    Object.assign(process.env, {
      CMAKE_PREFIX_PATH: scratch.folder,
      PATH: scratch.folder + delimiter + PATH,
    });
    await buildWorker(requireSdk());
  }

  afterEach(() => {
    process.env.PATH = PATH;
  });

  it("each see only their own board", async () => {
    await setUp("0.81.1");
    await expectFailure(open(1), "DEVICE_LOST", /\n2 sees 0000:01:00.0$/);
    await expectFailure(open(2), "DEVICE_LOST", /\n1 sees 0000:02:00.0$/);
  });
});
