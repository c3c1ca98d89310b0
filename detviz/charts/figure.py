"""The one Bokeh figure. It is built once, empty; the front end fills its sources and ranges in place."""

import json
from functools import cache
from importlib import import_module
from typing import Any

__all__ = ["figure_template"]


@cache
def figure_template() -> str:
    """The figure as a `json_item`, in a string because a dict does not survive saving the notebook."""
    # Bokeh takes half a second to import, which only a widget should pay.
    from bokeh.embed import json_item

    models: Any = import_module("bokeh.models")  # its stubs reject arguments that its classes document

    plot = models.Plot(
        x_range=models.Range1d(0, 1),
        y_range=models.Range1d(0, 1),
        toolbar_location=None,
        title=None,
        background_fill_color=None,
        border_fill_color=None,
        outline_line_color=None,
        sizing_mode="fixed",
        name="plot",
    )
    for dimension, (name, side) in enumerate((("x", "below"), ("y", "left"))):
        ticker = models.BasicTicker(desired_num_ticks=5, num_minor_ticks=0)
        axis = models.LinearAxis(
            name=f"{name}_axis",
            ticker=ticker,
            formatter=models.NumeralTickFormatter(),
            axis_line_color=None,
            major_tick_line_color=None,
            major_tick_out=0,
            major_label_standoff=7,
            major_label_text_font_size="11px",
            axis_label_text_font_size="11px",
            axis_label_text_font_style="normal",
        )
        plot.add_layout(axis, side)
        plot.add_layout(models.Grid(name=f"{name}_grid", dimension=dimension, ticker=ticker))

    def draw(name: str, glyph: Any, fields: dict[str, str], level: str, **fixed: object) -> None:
        source = models.ColumnDataSource({column: [] for column in fields.values()}, name=name)
        plot.add_glyph(source, glyph(**fields, **fixed), level=level, name=f"{name}_renderer")

    def same(*names: str) -> dict[str, str]:
        return {name: name for name in names}

    fill = {"fill_color": "color", "fill_alpha": "alpha"}
    stroke = {"line_color": "color", "line_alpha": "alpha", "line_width": "width"}
    text = {"text_color": "color", "text_align": "align", "text_font_style": "weight"}
    draw(
        "rects",
        models.Quad,
        same("left", "right", "top", "bottom") | fill,
        "glyph",
        line_color=None,
        border_radius=2,
    )
    draw("rules", models.MultiLine, same("xs", "ys") | stroke, "glyph", line_dash=[4, 3])
    # The annotation level is not clipped: lines may run along the frame, and labels stand outside it.
    draw("lines", models.MultiLine, same("xs", "ys") | stroke, "annotation", line_join="round")
    draw("points", models.Scatter, same("x", "y") | fill, "annotation", size=7, line_color=None)
    labels = same("x", "y", "text", "x_offset", "y_offset", "angle") | text
    draw("labels", models.Text, labels, "annotation", text_baseline="middle", text_font_size="11.5px")
    return json.dumps(json_item(plot))
