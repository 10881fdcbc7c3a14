/**
 * A function that runs tasks one at a time, in order. It is for the path that every call takes, where p-limit would
 * add a sixth to the time of a small one.
 */
export function serially(): <T>(task: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    last = result.then(ignore, ignore);
    return result;
  };
}

function ignore(): void {}
