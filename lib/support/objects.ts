/**
 * `{ ...base, ...more }`, for objects that are made by the thousand. In Node 20 a spread that gains a key has a hidden class
 * of its own each time, which slows all the code that reads it.
 */
export function extended<Base extends object, More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}
