import { format } from "../data/format";
import type { Curve, Lines } from "../protocol";
import { shortened, widest } from "../shell/text";
import { Drawing, type Ink } from "./drawing";
import { byName } from "./paging";

const CURVES_PER_PAGE = 7;
const MOST_FADED = 100;

const takingTurns = (chart: Lines) => chart.curves.filter((curve) => curve.color === null);

export function linePaging(chart: Lines) {
  const names = takingTurns(chart).map((curve) => curve.name);
  return byName(names, CURVES_PER_PAGE);
}

/** Bokeh leaves a gap at NaN. */
function stroke({ x, y }: Curve, color: string, width: number, alpha = 1) {
  return { xs: x.map((value) => value ?? NaN), ys: y.map((value) => value ?? NaN), color, width, alpha };
}

function addPoints(d: Drawing, chart: Lines, curve: Curve, color: string) {
  curve.x.forEach((x, i) => {
    const [y, count] = [curve.y[i], Array.isArray(curve.counts) ? curve.counts[i] : null];
    if (x === null || y === null) return;
    d.points.push({ x, y, color, alpha: 1 });
    if (curve.label_counts) d.label(x, y, format(count, "count"), { color: d.ink.muted, y_offset: 13 });
    if (!Array.isArray(curve.opens)) return;
    const [across, up] = [8 * d.pixel.x, 8 * d.pixel.y];
    const place = chart.x_names[x] ?? format(x, "number");
    const tip = `${chart.x_label}: ${place}\n${curve.name}: ${format(y, chart.format)}`;
    const box = { left: x - across, right: x + across, top: y + up, bottom: y - up };
    d.marks.push({ ...box, tip, opens: curve.opens[i], count, look: "point" });
  });
}

/** A strip per x of the first curve reads out every curve that has a value there. */
function addStrips(d: Drawing, chart: Lines, curves: Curve[]) {
  const all = (curves[0]?.x ?? []).filter((x) => x !== null);
  const xs = all.filter((_, i) => i % Math.ceil(all.length / 150) === 0);
  xs.forEach((x, i) => {
    const readings = curves.flatMap((curve) => {
      const at = curve.x.indexOf(x);
      return at < 0 ? [] : [`${curve.name}: ${format(curve.y[at], chart.format)}`];
    });
    d.marks.push({
      left: (x + (xs[i - 1] ?? x - 8 * d.pixel.x)) / 2,
      right: (x + (xs[i + 1] ?? x + 8 * d.pixel.x)) / 2,
      top: chart.y_range[1],
      bottom: chart.y_range[0],
      tip: [`${chart.x_label} ${chart.x_names[x] ?? format(x, "number")}`, ...readings].join("\n"),
      sets: chart.sets ? { [chart.sets]: x } : undefined,
      look: "strip",
    });
  });
}

/** As many names as fit, counted from the last. */
function addNames(d: Drawing, { x_names, x_label, x_range, y_range }: Lines) {
  const names = x_names.map((name) => shortened(name, 90, x_names));
  const every = Math.ceil((widest(names) + 10) * d.pixel.x);
  names.forEach((name, x) => {
    if ((names.length - 1 - x) % every === 0)
      d.label(x, y_range[0], name, { color: d.ink.muted, y_offset: -15 });
  });
  if (!names.length) return;
  d.label((x_range[0] + x_range[1]) / 2, y_range[0], x_label, { color: d.ink.muted, y_offset: -35 });
}

export function drawLines(given: Lines, shown: number[], width: number, ink: Ink) {
  const chart = { ...given, curves: given.curves.map((c) => (c.x.length ? c : { ...c, x: given.x })) };
  const named = chart.x_names.length > 0;
  const margin = { left: chart.y_label ? 58 : 42, right: 14, top: 20, bottom: 44 };
  const x = { range: chart.x_range, ...(named ? {} : ({ format: "number", label: chart.x_label } as const)) };
  const y = { range: chart.y_range, format: chart.format, label: chart.y_label };
  const d = new Drawing(width, Math.round(Math.min(340, Math.max(240, width * 0.52))), margin, x, y, ink);
  const rule = (xs: number[], ys: number[]) =>
    d.rules.push({ xs, ys, color: ink.muted, alpha: 0.9, width: 1 });
  addNames(d, chart);
  if (chart.diagonal) rule(chart.x_range, chart.y_range);
  if (chart.marker !== null) rule([chart.marker, chart.marker], chart.y_range);

  const turns = takingTurns(chart);
  if (turns.length <= MOST_FADED) d.lines.push(...turns.map((curve) => stroke(curve, ink.muted, 1, 0.13)));
  const curves = [
    ...chart.curves.filter((curve) => curve.color !== null),
    ...shown.map((i, turn) => ({ ...turns[i], color: chart.palette[turn] })),
  ];
  if (!curves.some((curve) => Array.isArray(curve.opens))) addStrips(d, chart, curves);
  for (const curve of curves) {
    const color = curve.color || ink.text;
    d.lines.push(stroke(curve, color, 2));
    if (curve.points) addPoints(d, chart, curve, color);
    const opens = Array.isArray(curve.opens) ? null : curve.opens;
    const count = typeof curve.counts === "number" ? curve.counts : null;
    if (curves.length > 1) d.legend.push({ name: curve.name, color, opens, count });
  }
  return d;
}
