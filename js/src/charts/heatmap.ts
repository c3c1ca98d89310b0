import { format } from "../data/format";
import { equals, filterAt, narrowed } from "../data/query";
import type { Heatmap } from "../protocol";
import { shortened, textWidth, widestShortened } from "../shell/text";
import { type Box, Drawing, type Ink } from "./drawing";
import { byName, type Paging } from "./paging";

const SMALLEST_CELL = 31;

export function heatmapPaging(chart: Heatmap, width: number): Paging {
  if (!chart.square) return byName(chart.rows, chart.rows.length <= 25 ? 25 : 20);
  const classes = chart.rows.slice(0, -1);
  const named = byName(classes, Math.max(4, Math.min(24, Math.floor((width - 150) / SMALLEST_CELL) - 1)));
  // A class is only of interest beside those that it is confused with.
  const matching = (text: string) => {
    const found = named.matching(text);
    const among = new Set(found);
    const partners = chart.cell_row.flatMap((row, cell) => {
      const column = chart.cell_column[cell];
      return among.has(row) ? [column] : among.has(column) ? [row] : [];
    });
    return [...new Set([...found, ...partners])].filter((i) => i < classes.length);
  };
  return { ...named, matching };
}

/** Per tone, how strongly to paint a value. Counts are skewed, so their scale is a square root. */
function strengths(chart: Heatmap) {
  const [least, most] = [[] as number[], [] as number[]];
  chart.values.forEach((value, cell) => {
    const tone = chart.tones?.[cell] ?? 0;
    least[tone] = Math.min(least[tone] ?? Infinity, Math.abs(value ?? Infinity));
    most[tone] = Math.max(most[tone] ?? 0, Math.abs(value ?? 0));
  });
  return (value: number, tone: number) => {
    if (chart.contrast === 0) return 0.5;
    const floor = chart.square || least[tone] === most[tone] ? 0 : least[tone];
    const risen = (Math.abs(value) - floor) / (most[tone] - floor || 1);
    const share = chart.inverted ? 1 - risen : risen;
    return 0.1 + 0.85 * (chart.square ? Math.sqrt(share) : share ** chart.contrast);
  };
}

function outline(d: Drawing, { left, right, top, bottom }: Box, color: string, width: number) {
  const xs = [left, right, right, left, left];
  d.lines.push({ xs, ys: [top, top, bottom, bottom, top], color, alpha: 1, width });
}

export function drawHeatmap(chart: Heatmap, shown: number[], width: number, ink: Ink) {
  const rows = chart.square ? [...shown, chart.rows.length - 1] : shown;
  const columns = chart.square ? rows : chart.columns.map((_, i) => i);
  const spare = Math.min(width - 64 - columns.length * (chart.square ? SMALLEST_CELL : 62), width * 0.4);
  const nameWidth = widestShortened(
    rows.map((i) => chart.rows[i]),
    Math.max(spare, 120),
    chart.rows,
  );
  const left = Math.ceil(nameWidth) + (chart.row_label ? 30 : 12);
  const level = Math.min((width - left - 4) / columns.length, chart.square ? 200 : 260);
  const headWidth = widestShortened(
    columns.map((i) => chart.columns[i]),
    Math.max(level - 10, 110),
    chart.columns,
  );
  const slanted = headWidth + 3 > level;
  const overhang = slanted ? Math.min(headWidth * 0.7, 34) : 4;
  const cell = Math.min((width - left - overhang) / columns.length, chart.square && slanted ? 64 : level);
  const cellHeight = Math.min(
    cell,
    rows.length > 12 ? 24 : chart.square ? Math.max(34, 200 / rows.length) : 34,
  );
  const top = Math.ceil(slanted ? headWidth * 0.78 + 14 : 22) + (chart.column_label ? 18 : 0);
  const margin = { left, right: Math.round(width - left - cell * columns.length), top, bottom: 4 };
  const height = Math.round(top + 4 + cellHeight * Math.max(rows.length, 1));
  const d = new Drawing(
    width,
    height,
    margin,
    { range: [0, columns.length] },
    { range: [rows.length || 1, 0] },
    ink,
  );

  const tones = Object.entries(chart.legend);
  d.legend = tones
    .filter(([name], tone) => name && (chart.tones?.includes(tone) ?? true))
    .map(([name, color]) => ({ name, color }));
  d.label(0, rows.length / 2, chart.row_label, { color: ink.muted, angle: Math.PI / 2, x_offset: 8 - left });
  d.label(columns.length / 2, 0, chart.column_label, { color: ink.muted, y_offset: top - 8 });
  for (const [y, i] of rows.entries()) {
    d.label(0, y + 0.5, shortened(chart.rows[i], nameWidth, chart.rows), { align: "right", x_offset: -8 });
  }
  for (const [x, i] of columns.entries()) {
    const style = slanted
      ? ({ align: "left", angle: Math.PI / 3.6, y_offset: 7 } as const)
      : { y_offset: 11 };
    d.label(x + 0.5, 0, shortened(chart.columns[i], headWidth, chart.columns), style);
  }

  const boxAt = (x: number, y: number) => {
    const [across, down] = [d.pixel.x, -d.pixel.y];
    return { left: x + across, right: x + 1 - across, top: y + down, bottom: y + 1 - down };
  };
  for (const y of rows.keys()) {
    for (const x of columns.keys()) d.rects.push({ ...boxAt(x, y), color: ink.grid, alpha: 0.4 });
  }
  const [rowAt, columnAt] = [rows, columns].map((list) => new Map(list.map((i, at) => [i, at])));
  const [strength, marked] = [strengths(chart), new Set(chart.marked)];
  chart.values.forEach((value, at) => {
    const [row, column, tone] = [chart.cell_row[at], chart.cell_column[at], chart.tones?.[at] ?? 0];
    const [x, y] = [columnAt.get(column), rowAt.get(row)];
    if (x === undefined || y === undefined || value === null) return;
    const [text, alpha] = [format(value, chart.format), strength(value, tone)];
    if (tones[tone][1]) d.rects.push({ ...boxAt(x, y), color: tones[tone][1], alpha });
    const fitting = [text, text.replace(/\s%$/, ""), value.toFixed(2).replace(/^0/, "")].slice(
      0,
      chart.format === "score" ? 3 : 2,
    );
    const written = fitting.find((candidate) => textWidth(candidate) < cell - 3) ?? "";
    const weight = marked.has(at) ? "bold" : "normal";
    d.label(x + 0.5, y + 0.5, written, { color: alpha > 0.72 ? "#ffffff" : ink.text, weight });
    if (marked.size === 1 && marked.has(at)) outline(d, boxAt(x, y), ink.text, 2);
    else if (marked.has(at)) outline(d, boxAt(x, y), tones[tone][1], 1.2);
    const filter = filterAt(chart.opens, chart.keys.length ? tone : at);
    const within = (chart.keys[tone] ?? []).map((key, axis) =>
      equals(key, axis ? chart.columns[column] : chart.rows[row]),
    );
    const names = [`${chart.row_label} ${chart.rows[row]}`, `${chart.column_label} ${chart.columns[column]}`];
    d.marks.push({
      ...boxAt(x, y),
      tip: [...names.map((name) => name.trim()), text].join("\n"),
      opens: filter && narrowed(filter, ...within),
      count: chart.counts?.[at] ?? (chart.format === "count" ? value : null),
      sets: chart.sets ? { options: chart.sets[at] } : undefined,
    });
  });
  return d;
}
