// What a chart comes down to: plain shapes in data coordinates for Bokeh, and marks for the reader to click.
import type { Choices, Filter, Format } from "../protocol";
import { textWidth } from "../shell/text";

export type Ink = { text: string; muted: string; grid: string; surface: string };
export const INKS: Record<"light" | "dark", Ink> = {
  light: { text: "#1c2230", muted: "#667085", grid: "#e9ecf1", surface: "#ffffff" },
  dark: { text: "#e7eaf0", muted: "#98a2b3", grid: "#2a2f3a", surface: "#16181e" },
};

export type Box = { left: number; right: number; top: number; bottom: number };
type Stroke = { xs: number[]; ys: number[]; color: string; alpha: number; width: number };
type Label = {
  x: number;
  y: number;
  text: string;
  color: string;
  align: "left" | "center" | "right";
  /** In pixels, rightwards and upwards. */
  x_offset: number;
  y_offset: number;
  angle: number;
  weight: "normal" | "bold";
};
export type Mark = Box & {
  tip: string;
  opens?: Filter | null;
  count?: number | null;
  sets?: Partial<Choices>;
  /** Drawn as a crosshair or a dot on hover, instead of as a box. */
  look?: "strip" | "point";
};
export type Axis = { range: [number, number]; format?: Format; label?: string };
type LegendEntry = { name: string; color: string; opens?: Filter | null; count?: number | null };

export class Drawing {
  rects: (Box & { color: string; alpha: number })[] = [];
  rules: Stroke[] = [];
  lines: Stroke[] = [];
  points: { x: number; y: number; color: string; alpha: number }[] = [];
  labels: Label[] = [];
  marks: Mark[] = [];
  legend: LegendEntry[] = [];

  /** `margin` is in pixels. An axis without a `format` has no ticks or grid. */
  constructor(
    readonly width: number,
    readonly height: number,
    readonly margin: Box,
    readonly x: Axis,
    readonly y: Axis,
    readonly ink: Ink,
  ) {}

  /** Data units per pixel, signed like the axis. */
  get pixel() {
    const { left, right, top, bottom } = this.margin;
    return {
      x: (this.x.range[1] - this.x.range[0]) / (this.width - left - right),
      y: (this.y.range[1] - this.y.range[0]) / (this.height - top - bottom),
    };
  }

  label(x: number, y: number, text: string, style: Partial<Label> = {}) {
    const plain = {
      color: this.ink.text,
      align: "center",
      x_offset: 0,
      y_offset: 0,
      angle: 0,
      weight: "normal",
    };
    this.labels.push({ x, y, text, ...plain, ...style } as Label);
  }

  /** A bar's value, on a patch of the ground so that no grid line runs through it. */
  value(x: number, y: number, text: string, side: "right" | "above") {
    const [width, { pixel }] = [textWidth(text) + 4, this];
    const [across, up] = side === "right" ? [3 + width / 2, 0] : [0, 9];
    this.label(x, y, text, { color: this.ink.muted, x_offset: across, y_offset: up });
    const [left, right] = [-width / 2, width / 2].map((edge) => x + (across + edge) * pixel.x);
    const [bottom, top] = [-7, 7].map((edge) => y + (up + edge) * pixel.y);
    this.rects.unshift({ left, right, top, bottom, color: this.ink.surface, alpha: 1 });
  }

  /** Where a box lies in the chart's element, in pixels. */
  place(box: Box) {
    const xs = [box.left, box.right].map((x) => this.margin.left + (x - this.x.range[0]) / this.pixel.x);
    const ys = [box.top, box.bottom].map((y) => this.margin.top + (this.y.range[1] - y) / this.pixel.y);
    return {
      left: Math.min(...xs),
      top: Math.min(...ys),
      width: Math.abs(xs[1] - xs[0]),
      height: Math.abs(ys[1] - ys[0]),
    };
  }
}
