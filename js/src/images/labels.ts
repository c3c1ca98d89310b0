// Writes each shape's class beside it, without one label covering another.
import type { Window } from "../data/methods";
import { FONT, shortened } from "../shell/text";
import { onCanvas, type Project, type Size } from "./camera";
import { labelOf, linesOf, type Shape } from "./shapes";

export const MOST_LABELS = 120;
const LABEL_HEIGHT = 16;

/**
 * Where a label of this width may go, best first: at a box's corners, or on the highest and lowest point of a
 * mask or skeleton, whose box is not drawn.
 */
export function placesFor(shape: Shape, project: Project, width: number): [number, number][] {
  const { outline, skeleton } = linesOf(shape);
  // The largest ring is the object; others are specks or holes.
  const lines = outline?.length
    ? [outline.reduce((a, b) => (b.length > a.length ? b : a))]
    : (skeleton ?? []);
  const points = lines.flatMap((line) => line.flatMap((x, i) => (i % 2 ? [] : [project(x, line[i + 1])])));
  if (points.length) {
    const [topX, top] = points.reduce((a, b) => (b[1] < a[1] ? b : a));
    const [bottomX, bottom] = points.reduce((a, b) => (b[1] > a[1] ? b : a));
    return [width / 2, 4, width - 4].flatMap((left): [number, number][] => [
      [topX - left, top - LABEL_HEIGHT - 1],
      [bottomX - left, bottom + 1],
      [topX - left, Math.max(top, 0)],
    ]);
  }
  const [left, top, boxWidth, boxHeight] = onCanvas(shape.box, project);
  const ys = [top - LABEL_HEIGHT - 1, top + boxHeight + 1, Math.max(top, 0)];
  return [left - 1, left + boxWidth - width + 1].flatMap((x) => ys.map((y): [number, number] => [x, y]));
}

/** Each label takes the first free place at its shape; the most telling shapes choose first. */
export function placeLabels(
  context: CanvasRenderingContext2D,
  shapes: Shape[],
  project: Project,
  size: Size,
  covered: Window[],
) {
  const importance = (shape: Shape) => Number(shape.focused) * 2 + Number(shape.outcome !== "tp");
  const hasFocus = shapes.some((shape) => shape.focused);
  const taken = [...covered];
  context.font = `600 11px ${FONT}`;
  context.textBaseline = "middle";
  for (const shape of shapes.toSorted((a, b) => importance(b) - importance(a)).slice(0, MOST_LABELS)) {
    const [, , boxWidth, boxHeight] = onCanvas(shape.box, project);
    if (!shape.focused && Math.max(boxWidth, boxHeight) < 22) continue;
    const text = shortened(labelOf(shape), Math.min(size.width - 12, 240));
    const width = Math.min(context.measureText(text).width + 8, size.width);
    const place = placesFor(shape, project, width)
      .map(([wanted, y]): Window => {
        const x = Math.max(0, Math.min(wanted, size.width - width));
        return [x, y, x + width, y + LABEL_HEIGHT];
      })
      .filter(([, y1, , y2]) => y1 >= 0 && y2 <= size.height)
      .find((a) => !taken.some((b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]));
    if (!place) continue;
    taken.push(place);
    context.globalAlpha = shape.focused || !hasFocus ? 1 : 0.7;
    context.fillStyle = shape.color;
    context.beginPath();
    context.roundRect(place[0], place[1], width, LABEL_HEIGHT, 3);
    context.fill();
    context.fillStyle = "#0c0e13";
    context.fillText(text, place[0] + 4, place[1] + LABEL_HEIGHT / 2 + 0.5, width - 8);
  }
  context.globalAlpha = 1;
}
