import type { RefObject } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Window } from "../data/methods";
import { type Camera, type Size, toCanvas } from "../images/camera";
import { type Looking, useLook } from "../images/looking";
import { type Drag, Stage } from "../images/Stage";
import type { Shape } from "../images/shapes";
import { useSize } from "../shell/hooks";
import { areaOf, contains, cursorFor, dragged, GRIPS, type Grip, gripAt, type Point, placeOf } from "./boxes";

// In screen pixels, so that they feel the same at any zoom.
const REACH = 6;
const SLACK = 3; // a press that travels less is a click
const HANDLE = 8;
const UNKNOWN_FRAME: Window = [0, 0, 1000, 1000];

/** A box being changed. Without a label, it is a new one. `part` is what the arrow keys hold of it. */
export type Draft = { label?: Shape; box: Window; part?: number };
export type Sight = { camera: Camera; frame: Window | null; size: Size };

type CanvasProps = Looking & {
  shapes: Shape[];
  selected?: Shape;
  drawing: boolean;
  /** Masks and poses are chosen, but not dragged. */
  draggable: boolean;
  sight: RefObject<Sight | null>;
  draft: Draft | null;
  onSelect(shape?: Shape): void;
  onDraft(draft: Draft | null): void;
  onDrop(draft: Draft): void;
};

function drawHandles(context: CanvasRenderingContext2D, box: Window, camera: Camera, size: Size) {
  const roomy = (axis: number) => (box[axis + 2] - box[axis]) * camera.scale > 4 * HANDLE;
  Object.assign(context, { fillStyle: "#fff", strokeStyle: "#2f6be8", lineWidth: 1.5 });
  for (const grip of GRIPS.filter(([x, y]) => (x || roomy(0)) && (y || roomy(1)))) {
    const [x, y] = toCanvas(camera, size, ...placeOf(box, grip));
    context.beginPath();
    context.roundRect(x - HANDLE / 2, y - HANDLE / 2, HANDLE, HANDLE, 2);
    context.fill();
    context.stroke();
  }
}

/**
 * Only the selected label follows a drag. Any other drag pans, since in a crowd every point is near some
 * label's outline.
 */
export function Canvas(props: CanvasProps) {
  const { shapes, selected, drawing, draft } = props;
  const ref = useRef<HTMLDivElement>(null);
  const size = useSize(ref);
  const [pointer, setPointer] = useState<Point | null>(null);
  const press = useRef<{ point: Point; event: PointerEvent } | null>(null);
  const { frame, problem, scene } = useLook(props, () => size, UNKNOWN_FRAME);
  const { camera } = scene;
  props.sight.current = { camera, frame, size };
  const reach = REACH / camera.scale;

  const onOutline = (shape: Shape, point: Point) => !!gripAt(shape.box, point, reach)?.some(Boolean);
  /** Outlines first, then the smallest. A label goes before a prediction of about its size. */
  const under = (point: Point) => {
    const bulk = (shape: Shape) => areaOf(shape.box) * (shape.truth ? 1 : 2);
    return shapes
      .filter((shape) => contains(shape.box, point, reach))
      .sort((a, b) => Number(onOutline(b, point)) - Number(onOutline(a, point)) || bulk(a) - bulk(b));
  };

  const holdAt = (point: Point): { label: Shape; grip: Grip } | undefined => {
    const grip = props.draggable && selected?.truth && gripAt(selected.box, point, reach);
    return selected && grip ? { label: selected, grip } : undefined;
  };

  const onPress = (x: number, y: number, event: PointerEvent): Drag | undefined => {
    press.current = event.button === 0 ? { point: [x, y], event } : null;
    if (!props.draggable || event.button !== 0 || event.altKey) return;
    const held = drawing || event.shiftKey ? { label: undefined, grip: [1, 1] as Grip } : holdAt([x, y]);
    if (!held) return;
    const start = held.label?.box ?? ([x, y, x, y].map((at) => Math.round(100 * at) / 100) as Window);
    let box: Window | undefined;
    return {
      move(toX, toY) {
        if (!box && Math.hypot(toX - x, toY - y) * camera.scale < SLACK) return;
        press.current = null;
        box = dragged(start, held.grip, [toX - x, toY - y], frame);
        props.onDraft({ label: held.label, box });
      },
      end() {
        const visible = box && Math.min(box[2] - box[0], box[3] - box[1]) * camera.scale >= SLACK;
        if (box && visible) props.onDrop({ label: held.label, box });
        else props.onDraft(null);
      },
    };
  };

  /** Clicking again goes on to the next shape under the pointer. */
  const onPointerUp = ({ clientX, clientY }: PointerEvent) => {
    const { point, event } = press.current ?? {};
    press.current = null;
    if (!point || !event || Math.hypot(clientX - event.clientX, clientY - event.clientY) >= SLACK) return;
    const found = under(point);
    props.onSelect(found[(found.indexOf(selected as Shape) + 1) % found.length]);
  };

  const chosen = draft ? draft.label : selected;
  const isChosen = (shape: Shape) => shape.truth === chosen?.truth && shape.row.row === chosen.row.row;
  const shown = !chosen
    ? shapes
    : shapes.map((shape) =>
        isChosen(shape) ? { ...shape, box: draft?.box ?? shape.box, focused: true, labelled: true } : shape,
      );
  const overlay = (context: CanvasRenderingContext2D) => {
    const box = draft?.box ?? (selected?.truth && selected.box);
    if (!box) return;
    const [[x1, y1], [x2, y2]] = [
      toCanvas(camera, size, box[0], box[1]),
      toCanvas(camera, size, box[2], box[3]),
    ];
    Object.assign(context, { fillStyle: "#3e7bfa22", strokeStyle: "#fff", lineWidth: 1.5 });
    context.fillRect(x1, y1, x2 - x1, y2 - y1);
    if (draft && !draft.label) context.strokeRect(x1, y1, x2 - x1, y2 - y1);
    if (props.draggable) drawHandles(context, box, camera, size);
  };

  const held = pointer && !drawing ? holdAt(pointer) : undefined;
  const hovered = pointer && !drawing && !draft && !held ? under(pointer)[0] : held?.label;
  const cursor = drawing ? "crosshair" : held ? cursorFor(held.grip) : hovered ? "pointer" : undefined;
  const labels = props.labels ? "all" : "focused";
  return (
    <div ref={ref} class="panels" onPointerUp={onPointerUp}>
      {size.width > 0 && (
        <Stage
          scene={{ ...scene, shapes: shown, labels, highlighted: hovered }}
          {...{ size, onPress, overlay, cursor }}
          onCamera={props.onAim}
          onHover={setPointer}
        />
      )}
      {problem && <p class="problem">{problem}</p>}
    </div>
  );
}
