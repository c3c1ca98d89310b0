// What bars and columns share.
import { format } from "../data/format";
import { equals, filterAt } from "../data/query";
import type { Bars, ColumnChart, Series } from "../protocol";
import type { Box, Mark } from "./drawing";

type Categories = Bars | ColumnChart;

export const colorAt = (series: Series, i: number) =>
  typeof series.color === "string" ? series.color : series.color[i];

export function legendOf(chart: Categories, drawn = chart.series) {
  return chart.series.length > 1 ? drawn.map((s) => ({ name: s.name, color: colorAt(s, 0) })) : [];
}

export function markAt(chart: Categories, series: Series, i: number, box: Box, share?: number): Mark {
  const show = (value: number | null | undefined) => format(value, chart.format);
  const interval = series.low?.[i] != null ? ` (${show(series.low[i])} to ${show(series.high?.[i])})` : "";
  const hint = chart.kind === "bars" && chart.hints[i] ? `\n${chart.hints[i]}` : "";
  const ofRow = share === undefined ? "" : ` (${format(share, "percent")})`;
  return {
    ...box,
    tip: `${chart.categories[i]}\n${series.name}: ${show(series.values[i])}${interval}${ofRow}${hint}`,
    opens: filterAt(series.opens, i, equals(chart.key, chart.categories[i])),
    count: series.counts?.[i] ?? (chart.format === "count" ? series.values[i] : null),
  };
}

/** From the least to the most that any bar or whisker reaches, zero included. */
export function extent(chart: Categories, reaches: (number | null | undefined)[]): [number, number] {
  const values = reaches.filter((value) => value != null);
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  return [low, chart.maximum ?? (values.reduce((a, b) => Math.max(a, b), 0) || (low ? 0 : 1))];
}
