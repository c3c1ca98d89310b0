// Measures text, and cuts it to fit, for what is drawn on a canvas.

import { distinguished } from "../data/names";

export const FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';

let ruler: CanvasRenderingContext2D | null = null;

export function textWidth(text: string) {
  ruler ??= document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
  ruler.font = `11.5px ${FONT}`;
  return ruler.measureText(text).width;
}

export function widest(texts: string[]) {
  return Math.max(0, ...texts.map(textWidth));
}

const ARROW = " → "; // between the two names of a pair, which are cut one by one

/** Cut in the middle, since names often differ only at their end; but first, of what it shares with `among`. */
export function shortened(text: string, width: number, among: string[] = []): string {
  const whole = text.replace(/\s+/g, " ");
  const line = textWidth(whole) <= width ? whole : distinguished(whole, among);
  if (textWidth(line) <= width) return line;
  const pair = line.split(ARROW);
  if (pair.length === 2) {
    const room = width - textWidth(ARROW);
    const first = shortened(pair[0], Math.max(room / 2, room - textWidth(pair[1])));
    return first + ARROW + shortened(pair[1], room - textWidth(first));
  }
  const keeping = (letters: number) =>
    `${line.slice(0, Math.ceil(letters * 0.6))}…${line.slice(-Math.floor(letters * 0.4))}`;
  let letters = Math.min(line.length - 1, 60);
  while (letters > 3 && textWidth(keeping(letters)) > width) letters--;
  return keeping(Math.max(letters, 3));
}

/** The width of the widest of some names, once each is cut to fit. */
export function widestShortened(texts: string[], width: number, among: string[]) {
  return widest(texts.map((text) => shortened(text, width, among)));
}
