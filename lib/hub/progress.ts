import { withProgressBar } from "../support/progress.js";
import { showsProgress } from "./settings.js";

/** How far one file's download is. */
export interface Progress {
  /** The file's name within the model, such as "model.safetensors". */
  readonly file: string;
  /** The bytes that have come so far. */
  readonly loaded: number;
  /** The file's size in bytes. It equals `loaded` if the server gives no size. */
  readonly total: number;
}

const MEGABYTE = 1e6;

/** Lends a listener that draws each download on a terminal until its file is whole. A small file gets no bar. */
export function drawingDownloads<Result>(
  work: (onProgress: (progress: Progress) => void) => Promise<Result>,
  terminal?: NodeJS.WriteStream,
): Promise<Result> {
  if (!showsProgress()) return work(() => {});
  return withProgressBar(
    (bar) =>
      work(({ file, loaded, total }) => {
        const megabytes = Math.floor(total / MEGABYTE);
        if (loaded < total && megabytes > 0) bar.show(`${file}, ${megabytes} MB`, loaded, total);
        else bar.clear();
      }),
    terminal,
  );
}
