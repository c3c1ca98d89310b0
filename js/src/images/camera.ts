import type { Window } from "../data/methods";
import type { Row } from "../protocol";

export type Size = { width: number; height: number };
/** The image point at the middle of the canvas, and CSS pixels per image pixel. */
export type Camera = { x: number; y: number; scale: number };

const CONTEXT = 1.9; // a crop is this much larger than its box
const SMALLEST_CROP = 64; // image pixels
const CLOSEST = 5; // screen pixels per image pixel, past which a picture is only blur

export function boxOf(row: Record<string, unknown>): Window {
  return [row.x1, row.y1, row.x2, row.y2] as Window;
}

export function union(boxes: Window[]): Window {
  const widen = (a: Window, b: Window): Window => [
    Math.min(a[0], b[0]),
    Math.min(a[1], b[1]),
    Math.max(a[2], b[2]),
    Math.max(a[3], b[3]),
  ];
  return boxes.reduce(widen);
}

/** The whole image, if its size is stated. */
export function frameOf(row: Row): Window | null {
  return row.image_width && row.image_height
    ? [0, 0, row.image_width as number, row.image_height as number]
    : null;
}

export function fit([x1, y1, x2, y2]: Window, size: Size): Camera {
  const scale = Math.min(size.width / (x2 - x1 || 1), size.height / (y2 - y1 || 1));
  return { x: (x1 + x2) / 2, y: (y1 + y2) / 2, scale };
}

/** Frames a box with some context, staying inside the image where there is room. */
export function around(box: Window, frame: Window | null, size: Size, context = CONTEXT): Camera {
  const tight = fit(box, size);
  const closest = Math.min(Math.min(size.width, size.height) / SMALLEST_CROP, CLOSEST);
  const scale = Math.min(tight.scale / context, closest);
  if (!frame) return { ...tight, scale };
  const isOutside = box[0] >= frame[2] || box[1] >= frame[3] || box[2] <= 0 || box[3] <= 0;
  if (isOutside) return around(union([box, frame]), null, size, 1.1);
  // Rather less context than empty margins, as long as the box itself still fits.
  const filling = Math.max(size.width / frame[2], size.height / frame[3]);
  const chosen = Math.max(scale, Math.min(filling, tight.scale / 1.2, closest));
  const within = (middle: number, half: number, length: number) =>
    2 * half >= length ? length / 2 : Math.max(half, Math.min(middle, length - half));
  return {
    x: within(tight.x, size.width / chosen / 2, frame[2]),
    y: within(tight.y, size.height / chosen / 2, frame[3]),
    scale: chosen,
  };
}

export function toImage(camera: Camera, size: Size, x: number, y: number): [number, number] {
  return [camera.x + (x - size.width / 2) / camera.scale, camera.y + (y - size.height / 2) / camera.scale];
}

export function toCanvas(camera: Camera, size: Size, x: number, y: number): [number, number] {
  return [size.width / 2 + (x - camera.x) * camera.scale, size.height / 2 + (y - camera.y) * camera.scale];
}

/** From image pixels to the canvas's. */
export type Project = (x: number, y: number) => [number, number];

/** A box as the left, top, width and height that a canvas draws. */
export function onCanvas([x1, y1, x2, y2]: Window, project: Project): Window {
  const [[left, top], [right, bottom]] = [project(x1, y1), project(x2, y2)];
  return [left, top, right - left, bottom - top];
}

/** What the camera sees, widened to whole pixels. */
export function visible(camera: Camera, size: Size): Window {
  const [near, far] = [toImage(camera, size, 0, 0), toImage(camera, size, size.width, size.height)];
  return [...near.map(Math.floor), ...far.map(Math.ceil)] as Window;
}

/** Zooms so that the image point under (x, y) on the canvas stays there. */
export function zoomed(
  camera: Camera,
  size: Size,
  factor: number,
  x = size.width / 2,
  y = size.height / 2,
): Camera {
  const [fixedX, fixedY] = toImage(camera, size, x, y);
  const scale = Math.max(1e-4, Math.min(camera.scale * factor, 80));
  return { x: fixedX - (x - size.width / 2) / scale, y: fixedY - (y - size.height / 2) / scale, scale };
}
