// The one Bokeh figure. It is built empty, then filled in place, which is far quicker than building it again.
import type { Format } from "../protocol";
import type { Host } from "../shell/context";
import { FONT } from "../shell/text";
import type { Axis, Drawing } from "./drawing";

// biome-ignore lint/suspicious/noExplicitAny: BokehJS comes from the installed Python package, without types
type Bokeh = any;

const PLOT = {
  toolbar_location: null,
  title: null,
  background_fill_color: null,
  border_fill_color: null,
  outline_line_color: null,
  sizing_mode: "fixed",
};
const AXIS = {
  axis_line_color: null,
  major_tick_line_color: null,
  major_tick_out: 0,
  major_label_standoff: 7,
  major_label_text_font: FONT,
  major_label_text_font_size: "11px",
  axis_label_text_font: FONT,
  axis_label_text_font_size: "11px",
  axis_label_text_font_style: "normal",
};
const TICKS: Partial<Record<Format, string>> = {
  percent: "0 %",
  signed_percent: "+0 %",
  count: "0,0",
  signed_count: "+0,0",
};

/** `fields` gives, for each property of the glyph, the key of a shape that holds it. */
type Layer = { glyph: string; level: string; fields: Record<string, string>; fixed: object };

const same = (...keys: string[]) => Object.fromEntries(keys.map((key) => [key, key]));
const FILL = { fill_color: "color", fill_alpha: "alpha" };
const STROKE = { ...same("xs", "ys"), line_color: "color", line_alpha: "alpha", line_width: "width" };
const TEXT = { text_color: "color", text_align: "align", text_font_style: "weight" };

// The annotation level is not clipped: lines may run along the frame, and labels stand outside it.
const LAYERS = {
  rects: {
    glyph: "Quad",
    level: "glyph",
    fields: { ...same("left", "right", "top", "bottom"), ...FILL },
    fixed: { line_color: null, border_radius: 2 },
  },
  rules: { glyph: "MultiLine", level: "glyph", fields: STROKE, fixed: { line_dash: { value: [4, 3] } } },
  lines: { glyph: "MultiLine", level: "annotation", fields: STROKE, fixed: { line_join: "round" } },
  points: {
    glyph: "Scatter",
    level: "annotation",
    fields: { ...same("x", "y"), ...FILL },
    fixed: { size: 7, line_color: null },
  },
  labels: {
    glyph: "Text",
    level: "annotation",
    fields: { ...same("x", "y", "text", "x_offset", "y_offset", "angle"), ...TEXT },
    fixed: { text_baseline: "middle", text_font: { value: FONT }, text_font_size: "11.5px" },
  },
} satisfies Partial<Record<keyof Drawing, Layer>>;

/** Returns the function that fills it. */
function addAxis(models: Bokeh, plot: Bokeh, name: "x" | "y") {
  const ticker = new models.BasicTicker({ num_minor_ticks: 0 });
  const axis = new models.LinearAxis({ ...AXIS, ticker, formatter: new models.NumeralTickFormatter() });
  const grid = new models.Grid({ dimension: name === "x" ? 0 : 1, ticker });
  plot.add_layout(axis, name === "x" ? "below" : "left");
  plot.add_layout(grid);

  return ({ ink, [name]: own }: Drawing) => {
    const { range, format, label }: Axis = own;
    const room = name === "x" ? plot.frame_width : plot.frame_height * 1.5;
    plot[`${name}_range`].setv({ start: range[0], end: range[1] });
    grid.setv({ visible: !!format, grid_line_color: ink.grid });
    axis.setv({
      visible: !!format,
      // Bokeh reads text between dollar signs as TeX.
      axis_label: label?.replaceAll("$", "$\u200b") || null,
      major_label_text_color: ink.muted,
      axis_label_text_color: ink.muted,
    });
    axis.formatter.format = TICKS[format ?? "number"] ?? "0,0.[000]";
    ticker.setv({ desired_num_ticks: room < 220 ? 3 : 5, min_interval: format?.endsWith("count") ? 1 : 0 });
  };
}

/** Returns the function that fills it. */
function addLayer(models: Bokeh, plot: Bokeh, name: keyof typeof LAYERS) {
  const { glyph, level, fields, fixed }: Layer = LAYERS[name];
  const bound = Object.fromEntries(Object.entries(fields).map(([property, field]) => [property, { field }]));
  const source = new models.ColumnDataSource();
  plot.add_glyph(new models[glyph]({ ...bound, ...fixed }), source, { level });

  return (drawing: Drawing) => {
    const shapes = drawing[name] as Record<string, unknown>[];
    // Bokeh's y offsets point down the screen.
    const column = (key: string) => shapes.map((one) => (key === "y_offset" ? -Number(one[key]) : one[key]));
    source.data = Object.fromEntries(Object.values(fields).map((key) => [key, column(key)]));
  };
}

export type Figure = Awaited<ReturnType<typeof createFigure>>;

export async function createFigure(
  load: Host["bokeh"],
  element: HTMLElement,
  first: Drawing,
  backend = "canvas",
) {
  const bokeh: Bokeh = await load();
  const models = bokeh.Models;
  const ranges = { x_range: new models.Range1d(), y_range: new models.Range1d() };
  const plot = new models.Plot({ ...PLOT, ...ranges, output_backend: backend });
  const fillers = [
    addAxis(models, plot, "x"),
    addAxis(models, plot, "y"),
    ...(Object.keys(LAYERS) as (keyof typeof LAYERS)[]).map((name) => addLayer(models, plot, name)),
  ];

  function paint(drawing: Drawing) {
    const { width, height, margin } = drawing;
    plot.setv({
      width,
      height,
      frame_width: width - margin.left - margin.right,
      frame_height: height - margin.top - margin.bottom,
      min_border_left: margin.left,
      min_border_right: margin.right,
      min_border_top: margin.top,
      min_border_bottom: margin.bottom,
    });
    for (const fill of fillers) fill(drawing);
  }

  paint(first);
  const document = new (bokeh.require("document").Document)();
  document.add_root(plot);
  const views = await bokeh.require("embed/standalone").add_document_standalone(document, element);

  return {
    paint,
    /** The markup of a figure created with the "svg" backend. */
    async svg(): Promise<string> {
      const [view] = views.roots;
      await view.ready;
      return view.export("svg").ctx.get_serialized_svg(true);
    },
    dispose() {
      views.clear();
      document.clear();
      const open: unknown[] = bokeh.documents;
      if (open.includes(document)) open.splice(open.indexOf(document), 1);
    },
  };
}
