/** Field by field, of those that the first has. */
export function sumOf<Counts extends object>([first, ...others]: readonly Counts[]): Counts {
  const totalOf = (name: string): number =>
    [first, ...others].reduce((sum, each) => sum + Number(Reflect.get(each, name) ?? 0), 0);
  return Object.fromEntries(Object.keys(first).map((name) => [name, totalOf(name)])) as Counts;
}
