import { useLayoutEffect, useRef } from "preact/hooks";
import { type Camera, type Size, toImage, zoomed } from "./camera";
import { paint, type Scene } from "./paint";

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
