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
const QUIET_MS = 1000;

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

/** The same for putting a model's weights on its device, once that has taken a second. */
export function drawingLoad<Result>(
  id: string,
  work: (onLoad: (share: number) => void) => Promise<Result>,
): Promise<Result> {
  if (!showsProgress()) return work(() => {});
  const start = performance.now();
  return withProgressBar((bar) =>
    work((share) => {
      if (performance.now() - start > QUIET_MS) bar.show(`Loading ${id}`, Math.round(100 * share), 100);
    }),
  );
}
