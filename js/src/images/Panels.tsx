import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { textWidth } from "../charts/drawing";
import type { Panel, Row, Window } from "../protocol";
import { useSession } from "../shell/context";
import { Name, Swatch } from "../shell/controls";
import { useSize } from "../shell/hooks";
import { around, boxOf, type Camera, fit, frameOf, type Size, union, zoomed } from "./camera";
import type { Scene } from "./paint";
import { Stage, usePictures } from "./Stage";
import { describe, type Shape, shapeAt, useShapes } from "./shapes";

const GAP = 4;

/** Where the reader has moved the camera; by default it frames the row's object, or the whole image. */
export type Aim = Camera | "object" | "image";

/** The size at which so many panels show an image of this shape largest. */
function panelSize(panels: number, area: Size, frame: Window | null): Size {
  const sizes = Array.from({ length: panels }, (_, i) => {
    const [across, down] = [i + 1, Math.ceil(panels / (i + 1))];
    return {
      width: Math.floor((area.width - GAP * (across - 1)) / across),
      height: Math.floor((area.height - GAP * (down - 1)) / down),
    };
  });
  // Side by side reads better than stacked, so it wins unless stacking is clearly larger.
  const scale = (size: Size) =>
    fit(frame ?? [0, 0, 4, 3], size).scale * (size.width === area.width ? 0.8 : 1);
  return sizes.reduce((best, size) => (scale(size) > scale(best) ? size : best));
}

type ViewProps = {
  panel: Panel;
  row: Row;
  size: Size;
  scene: Omit<Scene, "shapes">;
  hidden: string[];
  onCamera(camera: Camera): void;
  onShapes(shapes: Shape[]): void;
};

function PanelView({ panel, row, size, scene, hidden, onCamera, onShapes }: ViewProps) {
  const { about } = useSession();
  const { shapes: all, pending } = useShapes(panel, row);
  const shapes = useMemo(
    () => all.filter((shape) => shape.focused || !hidden.includes(shape.outcome)),
    [all, hidden],
  );
  const [hovered, setHovered] = useState<Shape | undefined>(undefined);
  const highlighted = hovered && shapes.includes(hovered) ? hovered : undefined;
  const covered: Window[] = panel.title ? [[0, 0, textWidth(panel.title) + 44, 28]] : [];
  useEffect(() => onShapes(all), [all]);
  return (
    <div class="picture" aria-busy={pending}>
      <Stage
        scene={{ ...scene, shapes, highlighted, covered }}
        {...{ size, onCamera }}
        onHover={(point) => setHovered(point ? shapeAt(shapes, ...point) : undefined)}
      />
      {panel.title && (
        <span class="panel-title">
          <Swatch color={panel.color} />
          <Name text={panel.title} />
        </span>
      )}
      {highlighted && <span class="readout">{describe(about, highlighted)}</span>}
    </div>
  );
}

type PanelsProps = {
  panels: Panel[];
  row: Row;
  aim: Aim;
  /** Multiplies the zoom of the default aim, for the keyboard. */
  zoom: number;
  hidden: string[];
  labels: boolean;
  onAim(aim: Aim): void;
  onShapes(shapes: Shape[][]): void;
};

/** One image in several panels that pan and zoom together. */
export function Panels({ panels, row, aim, zoom, hidden, labels, onAim, onShapes }: PanelsProps) {
  const ref = useRef<HTMLDivElement>(null);
  const area = useSize(ref);
  const [extent, setExtent] = useState<Window>([0, 0, 1, 1]);
  const [pictured, setPictured] = useState<Window | null>(null);
  const shapes = useRef<Shape[][]>([]);
  const frame = frameOf(row) ?? pictured;
  const size = panelSize(panels.length, area, frame);

  const framed = aim === "object" ? around(boxOf(row), frame, size, 3) : fit(frame ?? extent, size);
  const camera = zoomed(typeof aim === "string" ? framed : aim, size, zoom);
  const regions = usePictures(row.image as number, area.width ? camera : null, size);
  const overview = regions[0];
  useEffect(() => setPictured(overview?.picture ? overview.window : null), [overview]);

  const report = (position: number, found: Shape[]) => {
    shapes.current = panels.map((_, at) => (at === position ? found : (shapes.current[at] ?? [])));
    if (!frame) setExtent(union([[0, 0, 1, 1], ...shapes.current.flat().map((shape) => shape.box)]));
    onShapes(shapes.current);
  };

  return (
    <div ref={ref} class="panels">
      {area.width > 0 &&
        panels.map((panel, position) => (
          <PanelView
            key={`${position}${panel.objects}${panel.detections}`}
            {...{ panel, row, size, hidden }}
            scene={{ camera, frame: frame ?? extent, regions, labels: labels ? "all" : "none" }}
            onCamera={onAim}
            onShapes={(found) => report(position, found)}
          />
        ))}
      {overview?.problem && <p class="problem">{overview.problem}</p>}
    </div>
  );
}
