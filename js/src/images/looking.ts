// Looking at one image, in the viewer or the editor: the camera, and the pictures that it needs.
import { useEffect, useState } from "preact/hooks";
import type { Region, Window } from "../data/methods";
import type { Row } from "../protocol";
import { useCall } from "../shell/hooks";
import { around, boxOf, type Camera, fit, frameOf, type Size, visible, zoomed } from "./camera";

const SETTLE_MS = 120;

/** Where the reader has moved the camera; by default it frames the row's object, or the whole image. */
export type Aim = Camera | "object" | "image";
/** Right and down, in screen pixels at the aim's own zoom. */
export type Pan = [number, number];
export type Looking = {
  row: Row;
  aim: Aim;
  /** What the keyboard has added to the aim. */
  zoom: number;
  pan: Pan;
  labels: boolean;
  onAim(aim: Aim): void;
};

/** The part in sight, once the camera rests closer than the overview can show. */
function useDetail(
  image: number,
  overview: Region | undefined,
  { x, y, scale }: Camera,
  { width, height }: Size,
) {
  const [closer, setCloser] = useState<{ image: number; window: Window; long_side: number } | null>(null);

  useEffect(() => {
    const resolution =
      overview?.picture && overview.picture.width / (overview.window[2] - overview.window[0]);
    if (!width || !resolution || overview.whole_detail || scale * devicePixelRatio <= resolution) return;
    const window = visible({ x, y, scale }, { width, height });
    const long_side = Math.ceil(Math.max(width, height) * devicePixelRatio);
    const timer = setTimeout(() => setCloser({ image, window, long_side }), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [image, overview, x, y, scale, width, height]);

  const detail = useCall("region", closer?.image === image ? closer : null);
  return detail.params?.image === image ? detail.value : undefined;
}

/** `sizeFor` gives the canvas for an image's frame. `fallback` stands in for a frame that nothing states. */
export function useLook(
  { row, aim, zoom, pan }: Looking,
  sizeFor: (frame: Window | null) => Size,
  fallback: Window,
) {
  const image = row.image as number;
  const whole = useCall("region", { image, window: null, long_side: 1600 });
  const overview = whole.params?.image === image ? whole.value : undefined;
  const frame = frameOf(row) ?? (overview?.picture ? overview.window : null);
  const size = sizeFor(frame);
  const framed = aim === "object" ? around(boxOf(row), frame, size, 3) : fit(frame ?? fallback, size);
  const { x, y, scale } = typeof aim === "string" ? framed : aim;
  const camera = zoomed({ x: x + pan[0] / scale, y: y + pan[1] / scale, scale }, size, zoom);
  const regions = [overview, useDetail(image, overview, camera, size)];
  return { frame, size, problem: overview?.problem, scene: { camera, frame: frame ?? fallback, regions } };
}
