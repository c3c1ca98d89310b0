import { save } from "../data/download";
import type { Host } from "../shell/context";
import { FONT, textWidth } from "../shell/text";
import type { Drawing } from "./drawing";
import { createFigure } from "./figure";

const SVG = "http://www.w3.org/2000/svg";
const LINE = 20;
const MARGIN = 10;

function add(parent: Element, tag: string, attributes: Record<string, string | number>, text = "") {
  const element = parent.appendChild(document.createElementNS(SVG, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** Draws the legend, which on screen is HTML, and returns where it ends. */
function addLegend(svg: Element, { legend, width, ink }: Drawing, top: number) {
  let [x, y] = [4, top];
  for (const { name, color } of legend) {
    const needed = textWidth(name) + 30;
    if (x > 4 && x + needed > width) [x, y] = [4, y + LINE];
    add(svg, "rect", { x, y: y + 5, width: 10, height: 10, rx: 2, fill: color });
    add(svg, "text", { x: x + 15, y: y + 14, fill: ink.text, "font-family": FONT, "font-size": 11.5 }, name);
    x += needed;
  }
  return legend.length ? y + LINE : top;
}

/** Draws text in as many lines as it takes, and returns where it ends. */
function addParagraph(svg: Element, text: string, top: number, width: number, style: Record<string, string>) {
  const lines: string[] = [];
  for (const word of text.split(" ").filter(Boolean)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && textWidth(longer) < width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  for (const [at, line] of lines.entries()) {
    add(svg, "text", { x: 4, y: top + at * LINE + 14, "font-family": FONT, ...style }, line);
  }
  return top + lines.length * LINE;
}

/** A file that stands alone: on a white ground, with the chart's title and note. */
export async function saveSvg(bokeh: Host["bokeh"], name: string, note: string, drawing: Drawing) {
  const offstage = document.body.appendChild(document.createElement("div"));
  offstage.style.cssText = "position: fixed; top: 0; visibility: hidden";
  const figure = await createFigure(bokeh, offstage, drawing, "svg");
  const plot = new DOMParser().parseFromString(await figure.svg(), "image/svg+xml").documentElement;
  figure.dispose();
  offstage.remove();

  const svg = document.createElementNS(SVG, "svg");
  add(svg, "title", {}, name);
  const { ink } = drawing;
  add(svg, "rect", { width: "100%", height: "100%", fill: ink.surface });
  const body = add(svg, "g", { transform: `translate(${MARGIN} ${MARGIN})` });
  const heading = { fill: ink.text, "font-size": "13", "font-weight": "600" };
  let top = addParagraph(body, name, 0, drawing.width / 1.25, heading); // it is measured smaller and lighter
  top = addParagraph(body, note, top, drawing.width - 8, { fill: ink.muted, "font-size": "11.5" });
  top = addLegend(body, drawing, top);
  add(body, "g", { transform: `translate(0 ${top})` }).append(...plot.childNodes);
  const [width, height] = [drawing.width + 2 * MARGIN, drawing.height + top + 2 * MARGIN];
  for (const [key, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) {
    svg.setAttribute(key, String(value));
  }
  save(name, "svg", [new XMLSerializer().serializeToString(svg)]);
}
