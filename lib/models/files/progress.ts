/** How far one file's download is, in bytes. */
export interface Progress {
  readonly file: string;
  readonly loaded: number;
  readonly total: number;
}

const MEGABYTE = 1e6;
const CLEAR_LINE = "\r\x1b[K";

/** Keeps one line on a terminal, redrawn for each megabyte, and clears it when the file is whole. */
export function drawProgress(terminal: NodeJS.WriteStream): (progress: Progress) => void {
  let shown = "";
  return ({ file, loaded, total }) => {
    const [done, all] = [loaded, total].map((bytes) => Math.floor(bytes / MEGABYTE));
    const line = loaded < total && all > 0 ? `Downloading ${file}: ${done} of ${all} MB` : "";
    if (line !== shown) terminal.write(CLEAR_LINE + line);
    shown = line;
  };
}
