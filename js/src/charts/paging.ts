/** Which of a chart's rows, curves or classes the reader has paged or searched to. */
export type Paging = { total: number; size: number; matching(text: string): number[] };

export function byName(names: string[], size: number): Paging {
  const matching = (text: string) =>
    names.flatMap((name, i) => (name.toLowerCase().includes(text.toLowerCase()) ? [i] : []));
  return { total: names.length, size, matching };
}
