import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Window } from "../data/methods";
import { distinguished } from "../data/names";
import type { Panel, Row } from "../protocol";
import { useSession } from "../shell/context";
import { Name, Swatch } from "../shell/controls";
import { useSize } from "../shell/hooks";
import { textWidth } from "../shell/text";
import { type Camera, fit, type Size, union } from "./camera";
import { type Looking, useLook } from "./looking";
import type { Scene } from "./paint";
import { Stage } from "./Stage";
import { describe, type Shape, shapeAt, useShapes } from "./shapes";

const GAP = 4;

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
  title: string;
  row: Row;
  size: Size;
  scene: Omit<Scene, "shapes">;
  hidden: string[];
  onCamera(camera: Camera): void;
  onShapes(shapes: Shape[]): void;
};

function PanelView({ panel, title, row, size, scene, hidden, onCamera, onShapes }: ViewProps) {
  const { about } = useSession();
  const { shapes: all, pending } = useShapes(panel, row);
  const shapes = useMemo(
    () => all.filter((shape) => shape.focused || !hidden.includes(shape.outcome)),
    [all, hidden],
  );
  const [hovered, setHovered] = useState<Shape | undefined>(undefined);
  const highlighted = hovered && shapes.includes(hovered) ? hovered : undefined;
  const covered: Window[] = panel.title ? [[0, 0, textWidth(title) + 44, 28]] : [];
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
          <Name text={title} />
        </span>
      )}
      {highlighted && <span class="readout">{describe(about, highlighted)}</span>}
    </div>
  );
}

type PanelsProps = Looking & { panels: Panel[]; hidden: string[]; onShapes(shapes: Shape[][]): void };

/** One image in several panels that pan and zoom together. */
export function Panels({ panels, hidden, onShapes, ...looking }: PanelsProps) {
  const { row, labels, onAim } = looking;
  const ref = useRef<HTMLDivElement>(null);
  const area = useSize(ref);
  const [extent, setExtent] = useState<Window>([0, 0, 1, 1]);
  const shapes = useRef<Shape[][]>([]);
  const { frame, size, problem, scene } = useLook(
    looking,
    (of) => panelSize(panels.length, area, of),
    extent,
  );

  const titles = panels.map((panel) => panel.title);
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
            title={distinguished(panel.title, titles)}
            scene={{ ...scene, labels: labels ? "all" : "none" }}
            onCamera={onAim}
            onShapes={(found) => report(position, found)}
          />
        ))}
      {problem && <p class="problem">{problem}</p>}
    </div>
  );
}
