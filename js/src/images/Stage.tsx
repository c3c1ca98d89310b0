import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Region, Window } from "../protocol";
import { useCall } from "../shell/hooks";
import { type Camera, type Size, toImage, visible, zoomed } from "./camera";
import { paint, type Scene } from "./paint";

const SETTLE_MS = 120;

/** The whole image at screen size and, once the camera rests closer than that, the part in sight. */
export function usePictures(image: number, camera: Camera | null, size: Size) {
  const whole = useCall("region", { image, window: null, long_side: 1600 });
  const overview = whole.params?.image === image ? whole.value : undefined;
  const [closer, setCloser] = useState<{ image: number; window: Window; long_side: number } | null>(null);
  const { x, y, scale } = camera ?? { x: 0, y: 0, scale: 0 };
  const { width, height } = size;

  useEffect(() => {
    const resolution =
      overview?.picture && overview.picture.width / (overview.window[2] - overview.window[0]);
    if (!resolution || overview.whole_detail || scale * devicePixelRatio <= resolution) return;
    const window = visible({ x, y, scale }, { width, height });
    const long_side = Math.ceil(Math.max(width, height) * devicePixelRatio);
    const timer = setTimeout(() => setCloser({ image, window, long_side }), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [image, overview, x, y, scale, width, height]);

  const detail = useCall("region", closer?.image === image ? closer : null);
  return [overview, detail.params?.image === image ? detail.value : undefined] as (Region | undefined)[];
}

/** A drag that something other than panning has taken over. Points are in image pixels. */
export type Drag = { move(x: number, y: number): void; end(): void };

type StageProps = {
  scene: Scene;
  size: Size;
  onCamera(camera: Camera): void;
  onHover?(point: [number, number] | null): void;
  /** May claim a drag that starts at an image point; otherwise the drag pans. */
  onPress?(x: number, y: number, event: PointerEvent): Drag | undefined;
  /** Draws on top of the scene, in canvas pixels. */
  overlay?(context: CanvasRenderingContext2D): void;
  cursor?: string;
};

/** A canvas that pans and zooms. */
export function Stage({ scene, size, onCamera, onHover, onPress, overlay, cursor }: StageProps) {
  const ref = useRef<HTMLCanvasElement>(null);
  const drag = useRef<((event: PointerEvent) => void) | null>(null);
  const claimed = useRef<Drag | undefined>(undefined);
  const { camera } = scene;
  const pointAt = (event: MouseEvent) => toImage(camera, size, event.offsetX, event.offsetY);

  useLayoutEffect(() => {
    // Pointer events outrun the screen, so only a frame's last state is painted.
    const frame = requestAnimationFrame(() => {
      const context = paint(ref.current as HTMLCanvasElement, size, scene);
      overlay?.(context);
    });
    return () => cancelAnimationFrame(frame);
  });

  const onPointerDown = (start: PointerEvent) => {
    ref.current?.setPointerCapture(start.pointerId);
    claimed.current = onPress?.(...pointAt(start), start);
    drag.current = (event) => {
      if (claimed.current) return claimed.current.move(...pointAt(event));
      const [across, down] = [event.clientX - start.clientX, event.clientY - start.clientY];
      onCamera({ ...camera, x: camera.x - across / camera.scale, y: camera.y - down / camera.scale });
    };
  };
  const onPointerUp = () => {
    claimed.current?.end();
    drag.current = null;
    claimed.current = undefined;
  };
  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    onCamera(
      zoomed(
        camera,
        size,
        Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)),
        event.offsetX,
        event.offsetY,
      ),
    );
  };

  return (
    <canvas
      ref={ref}
      class="stage"
      style={{ width: `${size.width}px`, height: `${size.height}px`, cursor }}
      data-camera={`${camera.x} ${camera.y} ${camera.scale}`}
      {...{ onPointerDown, onPointerUp, onWheel }}
      onPointerCancel={onPointerUp}
      onPointerMove={(event) => (drag.current ? drag.current(event) : onHover?.(pointAt(event)))}
      onPointerLeave={() => onHover?.(null)}
    />
  );
}
