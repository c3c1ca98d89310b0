// Boxes by the hundred thousand. They are written straight into pixels, since a canvas call for each is too slow.
import type { Window } from "../data/methods";
import { type Camera, type Size, toCanvas } from "./camera";
import type { Shape } from "./shapes";

type Packed = { boxes: Float64Array; inks: Uint32Array; urgent: Uint8Array };

const QUIET = 110; // the opacity of true positives, of 255, so that mistakes and the picture show among them
const packings = new WeakMap<Shape[], Packed>();
let layer: { context: OffscreenCanvasRenderingContext2D; image: ImageData } | undefined;

function inkOf(color: string, alpha: number) {
  const probe = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  probe.fillStyle = color;
  probe.fillRect(0, 0, 1, 1);
  const { data } = probe.getImageData(0, 0, 1, 1);
  data[3] = alpha;
  return new Uint32Array(data.buffer)[0];
}

function packed(shapes: Shape[]): Packed {
  const known = packings.get(shapes);
  if (known) return known;
  const count = shapes.length;
  const made = {
    boxes: new Float64Array(4 * count),
    inks: new Uint32Array(count),
    urgent: new Uint8Array(count),
  };
  const inks = [new Map<string, number>(), new Map<string, number>()];
  shapes.forEach(({ box, color, outcome }, i) => {
    const urgent = Number(outcome !== "tp");
    const ink = outcome === "fn" ? `color-mix(in srgb, ${color} 45%, white)` : color; // violet is lost on trees
    if (!inks[urgent].has(color)) inks[urgent].set(color, inkOf(ink, urgent ? 255 : QUIET));
    made.boxes.set(box, 4 * i);
    made.inks[i] = inks[urgent].get(color) as number;
    made.urgent[i] = urgent;
  });
  packings.set(shapes, made);
  return made;
}

/** The shapes that meet a window, or null if there are more than `most`. */
export function inSight(shapes: Shape[], [x1, y1, x2, y2]: Window, most: number): Shape[] | null {
  if (shapes.length <= most) {
    return shapes.filter(({ box }) => box[2] >= x1 && box[0] <= x2 && box[3] >= y1 && box[1] <= y2);
  }
  const { boxes } = packed(shapes);
  const seen: Shape[] = [];
  for (let i = 0, at = 0; i < shapes.length; i++, at += 4) {
    if (boxes[at + 2] < x1 || boxes[at] > x2 || boxes[at + 3] < y1 || boxes[at + 1] > y2) continue;
    if (seen.push(shapes[i]) > most) return null;
  }
  return seen;
}

/** Hairline boxes, with mistakes on top. */
export function sketch(context: CanvasRenderingContext2D, shapes: Shape[], camera: Camera, size: Size) {
  const { width, height } = context.canvas;
  if (!width || !height) return;
  if (layer?.image.width !== width || layer.image.height !== height) {
    const drawing = new OffscreenCanvas(width, height).getContext("2d") as OffscreenCanvasRenderingContext2D;
    layer = { context: drawing, image: new ImageData(width, height) };
  }
  const pixels = new Uint32Array(layer.image.data.buffer).fill(0);
  const { boxes, inks, urgent } = packed(shapes);
  const density = width / size.width;
  const [originX, originY] = toCanvas(camera, size, 0, 0).map((at) => at * density);
  const scale = camera.scale * density;
  for (let pass = 0; pass < 2; pass++) {
    for (let i = 0, at = 0; i < inks.length; i++, at += 4) {
      if (urgent[i] !== pass) continue;
      const left = Math.floor(originX + boxes[at] * scale);
      const top = Math.floor(originY + boxes[at + 1] * scale);
      const right = Math.max(left, Math.floor(originX + boxes[at + 2] * scale) - 1);
      const bottom = Math.max(top, Math.floor(originY + boxes[at + 3] * scale) - 1);
      if (right < 0 || bottom < 0 || left >= width || top >= height) continue;
      for (let x = Math.max(left, 0); x <= right && x < width; x++) {
        if (top >= 0) pixels[top * width + x] = inks[i];
        if (bottom < height) pixels[bottom * width + x] = inks[i];
      }
      for (let y = Math.max(top + 1, 0); y < bottom && y < height; y++) {
        if (left >= 0) pixels[y * width + left] = inks[i];
        if (right < width) pixels[y * width + right] = inks[i];
      }
    }
  }
  layer.context.putImageData(layer.image, 0, 0);
  context.drawImage(layer.context.canvas, 0, 0, size.width, size.height);
}
