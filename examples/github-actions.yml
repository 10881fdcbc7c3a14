# Tests a project that uses tenstile on emulated cards, with an ordinary runner. Copy it to .github/workflows/.
# It has been checked with actionlint, but never run.
#
# tenstile is not on the npm registry. Run `npm run setup && npm pack` in a clone of it, commit the tarball to your
# project, and depend on that: `npm install ./vendor/tenstile-0.1.0.tgz`.
name: Test on the emulator

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      matrix:
        chip: [wormhole, blackhole]
    env:
      # What `openDevice()` opens, and where a tensor or model with no device goes.
      TENSTILE_DEVICE: emulator:${{ matrix.chip }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm
      - name: Keep compiled kernels and models between runs
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tenstile
            ~/.cache/huggingface
          key: tenstile-${{ matrix.chip }}-${{ hashFiles('package-lock.json') }}
      - run: npm ci
      - run: node_modules/.bin/tenstile smoke
      - run: npm test
