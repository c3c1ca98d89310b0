"""The kinds of chart, their colours, and the Bokeh figure that paints them."""
