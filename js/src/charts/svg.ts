import { save } from "../data/download";
import type { Host } from "../shell/context";
import { FONT, textWidth } from "../shell/text";
import type { Drawing } from "./drawing";
import { createFigure } from "./figure";

const SVG = "http://www.w3.org/2000/svg";
const LINE = 20;

function add(parent: Element, tag: string, attributes: Record<string, string | number>, text = "") {
  const element = parent.appendChild(document.createElementNS(SVG, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** Draws the legend, which on screen is HTML, and returns its height. */
function addLegend(svg: Element, { legend, width, ink }: Drawing) {
  let [x, y] = [4, 0];
  for (const { name, color } of legend) {
    const needed = textWidth(name) + 30;
    if (x > 4 && x + needed > width) [x, y] = [4, y + LINE];
    add(svg, "rect", { x, y: y + 5, width: 10, height: 10, rx: 2, fill: color });
    add(svg, "text", { x: x + 15, y: y + 14, fill: ink.text, "font-family": FONT, "font-size": 11.5 }, name);
    x += needed;
  }
  return legend.length ? y + LINE : 0;
}

export async function saveSvg(bokeh: Host["bokeh"], name: string, drawing: Drawing) {
  const offstage = document.body.appendChild(document.createElement("div"));
  offstage.style.cssText = "position: fixed; top: 0; visibility: hidden";
  const figure = await createFigure(bokeh, offstage, drawing, "svg");
  const plot = new DOMParser().parseFromString(await figure.svg(), "image/svg+xml").documentElement;
  figure.dispose();
  offstage.remove();

  const svg = document.createElementNS(SVG, "svg");
  add(svg, "title", {}, name);
  const top = addLegend(svg, drawing);
  add(svg, "g", { transform: `translate(0 ${top})` }).append(...plot.childNodes);
  const [width, height] = [drawing.width, drawing.height + top];
  for (const [key, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) {
    svg.setAttribute(key, String(value));
  }
  save(name, "svg", [new XMLSerializer().serializeToString(svg)]);
}
