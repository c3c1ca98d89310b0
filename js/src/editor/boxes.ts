// The geometry of dragging a box. Everything is in image pixels.
import type { Window } from "../data/methods";

export type Point = [number, number];
/** Which side a drag holds along x and along y: -1 the low one, 1 the high one, 0 neither. */
export type Grip = [number, number];

export const GRIPS = [-1, 0, 1]
  .flatMap((x) => [-1, 0, 1].map((y): Grip => [x, y]))
  .filter(([x, y]) => x || y);

export function contains([x1, y1, x2, y2]: Window, [x, y]: Point, margin = 0) {
  return x >= x1 - margin && x <= x2 + margin && y >= y1 - margin && y <= y2 + margin;
}

export const areaOf = ([x1, y1, x2, y2]: Window) => (x2 - x1) * (y2 - y1);

export function placeOf(box: Window, grip: Grip): Point {
  return grip.map((side, axis) => (box[axis] * (1 - side) + box[axis + 2] * (1 + side)) / 2) as Point;
}

/** The sides within reach of a point; [0, 0] inside the box, and null outside it. */
export function gripAt(box: Window, point: Point, reach: number): Grip | null {
  if (!contains(box, point, reach)) return null;
  return point.map((at, axis) => {
    const inward = Math.min(reach, (box[axis + 2] - box[axis]) / 4); // a small box keeps a middle to move it by
    return at <= box[axis] + inward ? -1 : at >= box[axis + 2] - inward ? 1 : 0;
  }) as Grip;
}

/** A box after a drag, within the image. A side dragged past its opposite turns the box over. */
export function dragged(box: Window, grip: Grip, by: Point, frame: Window | null): Window {
  const whole = !grip[0] && !grip[1];
  const [[x1, x2], [y1, y2]] = [0, 1].map((axis) => {
    const [low, high, limit] = [box[axis], box[axis + 2], frame?.[axis + 2] ?? Infinity];
    const shift = whole ? Math.max(-low, Math.min(by[axis], limit - high)) : by[axis];
    const placed = (side: number, held: boolean) =>
      Math.max(0, Math.min(held ? Math.round(100 * (side + shift)) / 100 : side, limit));
    return [placed(low, whole || grip[axis] < 0), placed(high, whole || grip[axis] > 0)].sort(
      (a, b) => a - b,
    );
  });
  return [x1, y1, x2, y2];
}

export function cursorFor([x, y]: Grip) {
  if (x && y) return x === y ? "nwse-resize" : "nesw-resize";
  return x ? "ew-resize" : y ? "ns-resize" : "move";
}
