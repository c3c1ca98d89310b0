// Fills the Bokeh figure of detviz/charts/figure.py in place.
import type { Format } from "../protocol";
import type { Host } from "../shell/context";
import { type Axis, type Drawing, FONT } from "./drawing";

// biome-ignore lint/suspicious/noExplicitAny: BokehJS comes from the installed Python package, without types
type Bokeh = any;

const SOURCES = ["rects", "rules", "lines", "points", "labels"] as const;
const TICKS: Partial<Record<Format, string>> = {
  percent: "0 %",
  signed_percent: "+0 %",
  count: "0,0",
  signed_count: "+0,0",
};

function fill(document: Bokeh, drawing: Drawing) {
  const named = (name: string) => document.get_model_by_name(name);
  const { width, height, margin, ink } = drawing;
  const plot = named("plot");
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
  const fillAxis = (name: string, { range: [start, end], format, label }: Axis, pixels: number) => {
    plot[`${name}_range`].setv({ start, end });
    named(`${name}_grid`).setv({ visible: !!format, grid_line_color: ink.grid });
    const axis = named(`${name}_axis`);
    axis.setv({
      visible: !!format,
      // Bokeh reads text between dollar signs as TeX.
      axis_label: label?.replaceAll("$", "$\u200b") || null,
      major_label_text_color: ink.muted,
      major_label_text_font: FONT,
      axis_label_text_color: ink.muted,
      axis_label_text_font: FONT,
    });
    axis.formatter.format = TICKS[format ?? "number"] ?? "0,0.[000]";
    axis.ticker.setv({
      desired_num_ticks: pixels < 220 ? 3 : 5,
      min_interval: format?.endsWith("count") ? 1 : 0,
    });
  };
  fillAxis("x", drawing.x, plot.frame_width);
  fillAxis("y", drawing.y, plot.frame_height * 1.5);
  for (const name of SOURCES) {
    const source = named(name);
    const shapes = drawing[name] as Record<string, unknown>[];
    // Bokeh's y offsets point down the screen.
    const read = (shape: Record<string, unknown>, key: string) =>
      key === "y_offset" ? -(shape[key] as number) : shape[key];
    source.data = Object.fromEntries(
      source.columns().map((key: string) => [key, shapes.map((s) => read(s, key))]),
    );
  }
}

export class Figure {
  private constructor(
    private bokeh: Bokeh,
    private document: Bokeh,
    private views: Bokeh,
  ) {}

  static async create(assets: Host["assets"], element: HTMLElement, drawing: Drawing, backend = "canvas") {
    const bokeh: Bokeh = await assets.bokeh();
    const document = bokeh.require("document").Document.from_json(JSON.parse(assets.figure).doc);
    document.get_model_by_name("plot").output_backend = backend;
    document.get_model_by_name("labels_renderer").glyph.text_font = { value: FONT };
    fill(document, drawing);
    const views = await bokeh.require("embed/standalone").add_document_standalone(document, element);
    return new Figure(bokeh, document, views);
  }

  paint(drawing: Drawing) {
    fill(this.document, drawing);
  }

  /** The markup of a figure created with the "svg" backend. */
  async svg(): Promise<string> {
    const [view] = this.views.roots;
    await view.ready;
    return view.export("svg").ctx.get_serialized_svg(true);
  }

  dispose() {
    this.views.clear();
    this.document.clear();
    const open: unknown[] = this.bokeh.documents;
    if (open.includes(this.document)) open.splice(open.indexOf(this.document), 1);
  }
}
