// Vertical bars.
import { format } from "../data/format";
import type { ColumnChart } from "../protocol";
import { textWidth, widest } from "../shell/text";
import { colorAt, extent, legendOf, markAt } from "./categories";
import { Drawing, type Ink } from "./drawing";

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
  const room = chart.series.length > 1 ? thickness * slot + 2 : slot;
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
      // The tallest of a group has no neighbour in its label's way.
      const isTallest = chart.series.every(
        (other) => other === series || scaled(other.values[i]) < 0.9 * height,
      );
      if (textWidth(text) < (isTallest ? slot : room)) d.value(left + thickness / 2, box.top, text, "above");
      d.marks.push(markAt(chart, series, i, { ...box, top: box.top + 17 * d.pixel.y }));
    });
  });
  return d;
}
