// Horizontal bars and vertical columns.
import { format } from "../data/format";
import { equals, filterAt } from "../data/query";
import type { Bars, Categories, ColumnChart, Series } from "../protocol";
import { type Box, byName, Drawing, type Ink, type Mark, shortened, textWidth, widest } from "./drawing";

const colorAt = (series: Series, i: number) =>
  typeof series.color === "string" ? series.color : series.color[i];
const sumAt = (chart: Categories, i: number) => chart.series.reduce((sum, s) => sum + (s.values[i] ?? 0), 0);

function legendOf(chart: Categories) {
  return chart.series.length > 1 ? chart.series.map((s) => ({ name: s.name, color: colorAt(s, 0) })) : [];
}

function markAt(chart: Categories, series: Series, i: number, box: Box, share?: number): Mark {
  const show = (value: number | null | undefined) => format(value, chart.format);
  const interval = series.low?.[i] != null ? ` (${show(series.low[i])} to ${show(series.high?.[i])})` : "";
  const hint = chart.hints?.[i] ? `\n${chart.hints[i]}` : "";
  const ofRow = share === undefined ? "" : ` (${format(share, "percent")})`;
  return {
    ...box,
    tip: `${chart.categories[i]}\n${series.name}: ${show(series.values[i])}${interval}${ofRow}${hint}`,
    opens: filterAt(series.opens, i, equals(chart.key, chart.categories[i])),
    count: series.counts?.[i] ?? (chart.format === "count" ? series.values[i] : null),
  };
}

/** From the least to the most that any bar or whisker reaches, zero included. */
function extent(chart: Categories, reaches: (number | null | undefined)[]): [number, number] {
  const values = reaches.filter((value) => value != null);
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  return [low, chart.maximum ?? (values.reduce((a, b) => Math.max(a, b), 0) || (low ? 0 : 1))];
}

/** A page of the worst classes would be slivers on the whole scale, so it gets a half or a quarter of it. */
function pageMaximum(chart: Bars, shown: number[], maximum: number) {
  const reaches = chart.series.flatMap((s) => shown.map((i) => s.high?.[i] ?? s.values[i] ?? 0));
  const most = Math.max(...reaches);
  return [maximum / 4, maximum / 2].find((end) => most > 0 && most <= end) ?? maximum;
}

export function barPaging(chart: Bars) {
  const lanes = chart.stacked ? 1 : chart.series.length;
  const size = Math.max(4, Math.round(chart.page_size / (lanes === 1 ? 1 : 0.7 * lanes)));
  return byName(chart.categories, chart.categories.length <= size * 1.25 ? chart.categories.length : size);
}

export function drawBars(chart: Bars, shown: number[], width: number, ink: Ink) {
  const lanes = chart.stacked ? 1 : chart.series.length;
  const [thickness, gap] = lanes === 1 ? [15, 8] : [13, 10];
  const step = lanes * thickness + gap;
  const everyRow = chart.categories.map((_, i) => i);
  const reaches = chart.stacked
    ? everyRow.map((i) => (chart.shares ? 1 : sumAt(chart, i)))
    : chart.series.flatMap((s) => [...s.values, ...(s.low ?? []), ...(s.high ?? [])]);
  const range = extent(chart, reaches);
  const paged = barPaging(chart).size < everyRow.length;
  if (paged && chart.maximum && !chart.stacked) range[1] = pageMaximum(chart, shown, chart.maximum);

  const nameWidth = Math.min(
    widest(shown.map((i) => chart.categories[i])),
    width * (chart.support ? 0.38 : 0.5),
  );
  const supports = shown.map((i) => format(chart.support?.[i], "count"));
  const supportWidth = chart.support
    ? Math.max(widest(supports), textWidth(chart.support_label) - 16) + 12
    : 0;
  const valueWidth =
    widest([
      format(range[1], chart.format),
      ...shown.map((i) => (chart.shares ? format(sumAt(chart, i), chart.format) : "")),
    ]) + 12;
  const margin = {
    left: Math.ceil(nameWidth + supportWidth + 12),
    right: Math.ceil(valueWidth),
    top: chart.support ? 18 : 2,
    bottom: 24,
  };
  const plotHeight = Math.max(shown.length, 1) * step;
  const x = { range, format: chart.shares ? "percent" : chart.format } as const;
  const d = new Drawing(
    width,
    plotHeight + margin.top + margin.bottom,
    margin,
    x,
    { range: [plotHeight, 0] },
    ink,
  );
  const aside = { color: ink.muted, align: "right", x_offset: -9 } as const;
  d.legend = legendOf(chart);
  if (chart.support) d.label(range[0], 0, chart.support_label, { ...aside, y_offset: 8 });

  shown.forEach((i, row) => {
    const middle = (row + 0.5) * step;
    const name = shortened(chart.categories[i], nameWidth);
    d.label(range[0], middle, name, { align: "right", x_offset: -10 - supportWidth });
    if (chart.support) d.label(range[0], middle, supports[row], aside);
    let stack = 0;
    chart.series.forEach((series, lane) => {
      const value = series.values[i] ?? 0;
      const length = chart.shares ? value / (sumAt(chart, i) || 1) : value;
      const top = row * step + gap / 2 + (chart.stacked ? 0 : lane * thickness);
      const box = {
        left: Math.min(stack, stack + length),
        right: Math.max(stack, stack + length),
        top,
        bottom: top + thickness - (lanes > 1 ? 1 : 0),
      };
      const seam = chart.stacked && length > 2 * d.pixel.x ? d.pixel.x : 0;
      // A zero keeps a hairline, whose colour says which series it is.
      const right = Math.max(box.right - seam, box.left + d.pixel.x);
      if (chart.stacked ? length : series.values[i] !== null)
        d.rects.push({ ...box, right, color: colorAt(series, i), alpha: 1 });
      if (chart.stacked) {
        stack += length;
        if (length) d.marks.push(markAt(chart, series, i, box, value / sumAt(chart, i)));
        return;
      }
      const [y, low, high] = [(box.top + box.bottom) / 2, series.low?.[i], series.high?.[i]];
      if (low != null && high != null)
        d.lines.push({ xs: [low, high], ys: [y, y], color: ink.text, alpha: 0.8, width: 1.5 });
      const end = Math.max(box.right, high ?? 0);
      d.value(end, y, format(series.values[i], chart.format), "right");
      // The mark takes in the label, so that even a bar of no length can be clicked.
      d.marks.push(markAt(chart, series, i, { ...box, right: end + (valueWidth - 2) * d.pixel.x }));
    });
    if (chart.stacked) d.value(stack, middle, format(sumAt(chart, i), chart.format), "right");
  });
  return d;
}

export function drawColumns(chart: ColumnChart, width: number, ink: Ink) {
  const scaled = (value: number | null) => (chart.logarithmic ? Math.log10(1 + (value ?? 0)) : (value ?? 0));
  const range = extent(
    chart,
    chart.series.flatMap((series) => series.values.map(scaled)),
  );
  const bottom = 24 + (chart.support ? 15 : 0) + (chart.x_label ? 20 : 0);
  const margin = { left: chart.logarithmic ? 4 : 42, right: 4, top: 18, bottom };
  const y = { range, format: chart.logarithmic ? undefined : chart.format };
  const d = new Drawing(width, 180 + bottom, margin, { range: [0, chart.categories.length] }, y, ink);
  const slot = 1 / d.pixel.x;
  const thickness = Math.min(0.86 / chart.series.length, Math.max(46 / slot, 0.4 / chart.series.length));
  const room = chart.series.length > 1 ? thickness * slot + 4 : slot;
  const written = chart.series.flatMap((series) => series.values.map((value) => format(value, chart.format)));
  const fitted = (text: string) => (widest(written) < room - 3 ? text : text.replace(/\s%$|^0(?=\.)/, ""));
  const supports = chart.support?.map((count) => format(count, "count"));
  const prefix = widest(supports ?? []) + 18 < slot ? "n=" : "";
  const every = Math.ceil((widest(chart.categories) + 4) / slot);
  d.legend = legendOf(chart);
  d.label(chart.categories.length / 2, range[0], chart.x_label, { color: ink.muted, y_offset: 9 - bottom });

  chart.categories.forEach((category, i) => {
    if (i % every === 0) d.label(i + 0.5, range[0], category, { y_offset: -13 });
    if (supports) d.label(i + 0.5, range[0], prefix + supports[i], { color: ink.muted, y_offset: -28 });
    chart.series.forEach((series, lane) => {
      const left = i + 0.5 + (lane - chart.series.length / 2) * thickness;
      const height = scaled(series.values[i]);
      const box = {
        left,
        right: left + thickness - d.pixel.x,
        top: Math.max(height, 0),
        bottom: Math.min(height, 0),
      };
      const text = fitted(format(series.values[i], chart.format));
      if (height) d.rects.push({ ...box, color: colorAt(series, i), alpha: 1 });
      if (textWidth(text) < room) d.value(left + thickness / 2, box.top, text, "above");
      d.marks.push(markAt(chart, series, i, { ...box, top: box.top + 17 * d.pixel.y }));
    });
  });
  return d;
}
