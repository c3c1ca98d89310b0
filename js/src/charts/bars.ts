// Horizontal bars: side by side, stacked, or with intervals.
import { format } from "../data/format";
import type { Bars } from "../protocol";
import { shortened, textWidth, widest, widestShortened } from "../shell/text";
import { colorAt, extent, legendOf, markAt } from "./categories";
import { type Box, Drawing, type Ink } from "./drawing";
import { byName } from "./paging";

/** Where a row's bars go: `i` is its category, and `top` and `thickness` are in pixels. */
type Row = { i: number; top: number; thickness: number };

const sumAt = (chart: Bars, i: number) => chart.series.reduce((sum, s) => sum + (s.values[i] ?? 0), 0);
const lanesOf = (chart: Bars) => (chart.stacked ? 1 : chart.series.length);
const hasIntervals = (chart: Bars) => chart.series.some((series) => series.low);

/** A page of the worst classes would be slivers on the whole scale, so it gets a part of it. */
function pageMaximum(chart: Bars, shown: number[], maximum: number) {
  const reaches = chart.series.flatMap((s) => shown.map((i) => s.high?.[i] ?? s.values[i] ?? 0));
  const most = Math.max(...reaches);
  return (
    [maximum / 20, maximum / 10, maximum / 4, maximum / 2].find((end) => most > 0 && most <= end) ?? maximum
  );
}

export function barPaging(chart: Bars) {
  const lanes = lanesOf(chart);
  const size = Math.max(4, Math.round(chart.page_size / (lanes === 1 ? 1 : 0.7 * lanes)));
  return byName(chart.categories, chart.categories.length <= size * 1.25 ? chart.categories.length : size);
}

function rangeOf(chart: Bars, shown: number[]) {
  const reaches = chart.stacked
    ? chart.categories.map((_, i) => (chart.shares ? 1 : sumAt(chart, i)))
    : chart.series.flatMap((s) => [...s.values, ...(s.low ?? []), ...(s.high ?? [])]);
  const range = extent(chart, reaches);
  const paged = barPaging(chart).size < chart.categories.length;
  if (paged && chart.maximum && !chart.stacked) range[1] = pageMaximum(chart, shown, chart.maximum);
  return range;
}

/** Black or white, whichever reads better on a colour. */
function textOn(color: string) {
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
  return 0.3 * red + 0.6 * green + 0.1 * blue > 120 ? "#10131a" : "#ffffff";
}

function addStack(d: Drawing, chart: Bars, { i, top, thickness }: Row) {
  const [sum, middle] = [sumAt(chart, i), top + thickness / 2];
  let left = 0;
  for (const series of chart.series) {
    const value = series.values[i];
    if (!value) continue;
    const length = chart.shares ? value / sum : value;
    const [box, color] = [{ left, right: left + length, top, bottom: top + thickness }, colorAt(series, i)];
    const pixels = length / d.pixel.x;
    d.rects.push({ ...box, right: left + Math.max(pixels - 1, 1) * d.pixel.x, color, alpha: 1 });
    d.marks.push(markAt(chart, series, i, box, value / sum));
    const text = chart.shares ? format(length, "percent") : format(value, chart.format);
    if (value < sum && textWidth(text) + 10 < pixels)
      d.label(left + length / 2, middle, text, { color: textOn(color) });
    left += length;
  }
  d.value(left, middle, format(sum, chart.format), "right");
}

function addWhisker(d: Drawing, low: number, high: number, y: number) {
  const xs = [low, low, low, high, high, high];
  d.lines.push({ xs, ys: [y - 3, y + 3, y, y, y - 3, y + 3], color: d.ink.text, alpha: 0.85, width: 1.2 });
}

function addLanes(d: Drawing, chart: Bars, { i, top: first, thickness }: Row) {
  chart.series.forEach((series, lane) => {
    const [value, low, high] = [series.values[i], series.low?.[i], series.high?.[i]];
    const top = first + lane * thickness;
    const bottom = top + thickness - (chart.series.length > 1 ? 1 : 0);
    const box: Box = { left: Math.min(0, value ?? 0), right: Math.max(0, value ?? 0), top, bottom };
    const [y, text] = [(top + bottom) / 2, format(value, chart.format)];
    // A zero keeps a hairline, whose colour says which series it is.
    const right = Math.max(box.right, box.left + d.pixel.x);
    const alpha = hasIntervals(chart) ? 0.7 : 1; // a whisker must show on its bar, in either theme
    if (value !== null) d.rects.push({ ...box, right, color: colorAt(series, i), alpha });
    if (low != null && high != null) addWhisker(d, low, high, y);
    // At the end of a whisker, a value would be read as the interval's, so values then stand in a column.
    const written = (textWidth(text) + 10) * d.pixel.x;
    const reach = hasIntervals(chart)
      ? { left: d.x.range[0] - written, right: Math.max(right, high ?? 0) }
      : { right: box.right + written };
    if (hasIntervals(chart)) d.label(d.x.range[0], y, text, { align: "right", x_offset: -9, weight: "bold" });
    else d.value(box.right, y, text, "right");
    // The mark takes in the label, so that even a bar of no length can be clicked.
    d.marks.push(markAt(chart, series, i, { ...box, ...reach }));
  });
}

/** The widths of what stands beside the bars: on the left names, supports and values, and on the right values. */
function columnWidths(chart: Bars, shown: number[], width: number, end: number) {
  const widestOf = (values: (number | null | undefined)[], kind = chart.format) =>
    widest(values.map((value) => format(value, kind))) + 12;
  const supports = widestOf(
    shown.map((i) => chart.support?.[i]),
    "count",
  );
  const values = widestOf([end, ...(chart.shares ? shown.map((i) => sumAt(chart, i)) : [])]);
  return {
    names: widestShortened(
      shown.map((i) => chart.categories[i]),
      width * (chart.support ? 0.38 : 0.5),
      chart.categories,
    ),
    supports: chart.support ? Math.max(supports, textWidth(chart.support_label) - 4) : 0,
    before: hasIntervals(chart) ? values + 4 : 0,
    after: hasIntervals(chart) ? 12 : values,
  };
}

export function drawBars(chart: Bars, shown: number[], width: number, ink: Ink) {
  const lanes = lanesOf(chart);
  const [thickness, gap] = chart.stacked ? [17, 6] : lanes === 1 ? [15, 8] : [13, 10];
  const step = lanes * thickness + gap;
  const range = rangeOf(chart, shown);
  const { names, supports, before, after } = columnWidths(chart, shown, width, range[1]);
  const left = Math.ceil(names + supports + before + 12);
  const margin = { left, right: Math.ceil(after), top: chart.support ? 18 : 2, bottom: 24 };
  const plotHeight = Math.max(shown.length, 1) * step;
  const x = { range, format: chart.shares ? "percent" : chart.format } as const;
  const height = plotHeight + margin.top + margin.bottom;
  const d = new Drawing(width, height, margin, x, { range: [plotHeight, 0] }, ink);

  const aside = { color: ink.muted, align: "right", x_offset: -9 - before } as const;
  d.legend = legendOf(
    chart,
    chart.series.filter((series) => !chart.stacked || series.values.some(Boolean)),
  );
  if (chart.support) d.label(range[0], 0, chart.support_label, { ...aside, y_offset: 8 });
  shown.forEach((i, row) => {
    const [middle, name] = [(row + 0.5) * step, shortened(chart.categories[i], names, chart.categories)];
    d.label(range[0], middle, name, { align: "right", x_offset: -10 - supports - before });
    if (chart.support) d.label(range[0], middle, format(chart.support[i], "count"), aside);
    (chart.stacked ? addStack : addLanes)(d, chart, { i, top: row * step + gap / 2, thickness });
  });
  return d;
}
