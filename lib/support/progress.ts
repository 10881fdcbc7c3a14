import { SingleBar } from "cli-progress";

export interface ProgressBar {
  /** Draws the text, after a bar and the time that is left if there is a `total`. */
  show(text: string, done?: number, total?: number): void;
  /** Leaves the line empty until the next `show`. */
  clear(): void;
}

const WITH_TOTAL = "{bar} {percentage}% | {eta_formatted} left | {text}";

/** Lends a progress bar, and clears it however the work ends. It draws nothing unless the stream is a terminal. */
export async function withProgressBar<Result>(
  work: (bar: ProgressBar) => Promise<Result>,
  stream: NodeJS.WriteStream = process.stderr,
): Promise<Result> {
  let drawn: SingleBar | undefined;
  const bar: ProgressBar = {
    show(text, done = 0, total = 0) {
      if (drawn) return drawn.update(done, { text });
      const format = total > 0 ? WITH_TOTAL : "{text}";
      // With `linewrap` the library cuts a long line, and does not leave the terminal changed if the process is killed.
      drawn = new SingleBar({ format, stream, barsize: 20, clearOnComplete: true, linewrap: true });
      drawn.start(total, done, { text });
    },
    clear() {
      drawn?.stop();
      drawn = undefined;
    },
  };
  try {
    return await work(bar);
  } finally {
    bar.clear();
  }
}
