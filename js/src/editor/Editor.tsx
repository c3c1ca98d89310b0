import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { visible } from "../images/camera";
import type { Looking } from "../images/looking";
import { type Shape, useShapes } from "../images/shapes";
import type { Panel } from "../protocol";
import { Segments } from "../shell/controls";
import { contains, placeOf } from "./boxes";
import { Canvas, type Draft, type Sight } from "./Canvas";
import { ClassMenu } from "./ClassMenu";
import { useEdits } from "./edits";
import { type Keys, useKeys } from "./keys";
import { middleBox, nudgingHint, nudgingKeys } from "./nudging";
import { Action, Note, SaveState, Undo } from "./parts";
import { useReview } from "./review";

const PANEL: Panel = {
  title: "",
  objects: "labels",
  detections: "detections",
  focus_object: "",
  focus_detection: "",
  neutral: false,
  color: "",
  image: "",
};

type EditorProps = Looking & {
  predictions: boolean;
  /** The column of `row` that names its prediction. */
  focus: string;
  onDone(): void;
};
type Selection = { truth: boolean; row: number; within: number };

function hintFor(selected: Shape | undefined, drawing: boolean, draggable: boolean) {
  if (drawing) return "Drag to draw a label, or press Enter to place one with the arrow keys. Alt-drag pans.";
  if (!selected)
    return `Click a label or a prediction, or press N for the next.${draggable ? " Shift-drag draws." : ""}`;
  if (!selected.truth)
    return "Adopting makes this prediction a label. If it matches a label, it replaces that one's shape.";
  if (selected.outcome === "ignored") return "This label is a crowd or another region that is not scored.";
  return draggable
    ? "Drag the box or a side, or press M and use the arrow keys. Click again for what lies beneath."
    : "Choose this label's class, or delete it. Click again for what lies beneath.";
}

/** Draw, move, resize, relabel, delete and adopt, on the viewer's image. */
export function Editor({ predictions, focus, onDone, ...looking }: EditorProps) {
  const { row } = looking;
  const ref = useRef<HTMLDivElement>(null);
  const review = useReview();
  const { shapes: all, pending } = useShapes(
    useMemo(() => ({ ...PANEL, focus_detection: focus }), [focus]),
    row,
  );
  const saved = useMemo(
    () =>
      all
        .filter((shape) => shape.truth || predictions)
        .map((shape) => ({ ...shape, focused: false, labelled: shape.outcome !== "tp" })),
    [all, predictions],
  );
  const { shapes, rowOf, newLabel, make } = useEdits(review, row.image, saved, pending);
  const [selection, setSelection] = useState<Selection | null>(null);
  const [drawing, setDrawing] = useState(false);
  const [draft, setDraft] = useState<Draft | null>(null);
  const [lastClass, setLastClass] = useState("");
  const sight = useRef<Sight>(null);
  useLayoutEffect(() => setDraft(null), [row.row]);

  const { classes = [], pooled = false, has_boxes: draggable = false } = review.status ?? {};
  // Until the reader chooses, the selection is what the viewer was opened on.
  const selected =
    selection?.within === row.row
      ? shapes.find(({ truth, row: of }) => truth === selection.truth && of.row === rowOf(selection.row))
      : shapes.find(({ truth, row: of }) =>
          truth ? of.annotation_id === (row.annotation_id ?? Number.NaN) : of.row === row[focus],
        );
  const likely = [lastClass, row.class, ...shapes.map((shape) => shape.row.class), classes[0]];
  const newClass = likely.find((name) => classes.includes(name as string)) as string;

  const select = (shape?: { truth: boolean; row: { row: number } }) =>
    setSelection({ truth: !!shape?.truth, row: shape?.row.row ?? Number.NaN, within: row.row });
  const selectNew = () => {
    const label = newLabel();
    select({ truth: true, row: { row: label } });
    return label;
  };
  const selectNext = ({ shiftKey }: KeyboardEvent) => {
    const at = selected ? shapes.indexOf(selected) : shiftKey ? 0 : -1;
    const next = shapes.at((at + (shiftKey ? -1 : 1)) % shapes.length);
    select(next);
    if (!next || !sight.current) return;
    const [{ camera, size }, [x, y]] = [sight.current, placeOf(next.box, [0, 0])];
    if (!contains(visible(camera, size), [x, y])) looking.onAim({ ...camera, x, y });
  };

  const drop = ({ label, box }: Draft) => {
    if (!label) make({ kind: "add", of: row.image as number, label: selectNew(), box, class_name: newClass });
    else if (String(box) !== String(label.box)) make({ kind: "move", label: label.row.row, box });
    setDraft(null);
    setDrawing(false);
  };
  const chooseClass = (class_name: string) => {
    setLastClass(class_name);
    if (selected?.truth) make({ kind: "relabel", label: selected.row.row, class_name });
  };
  const draw = (on: boolean) => {
    setDrawing(on);
    if (on) select();
  };

  // A prediction brings its own class, unless the ground truth lacks it or the report has pooled it away.
  const ownClass = !pooled && classes.includes(selected?.row.class as string);
  const remove = !!selected?.truth && (() => make({ kind: "delete", label: selected.row.row }));
  const adopt =
    selected?.truth === false &&
    (() => {
      const [of, class_name] = [selected.row.row, ownClass ? undefined : newClass];
      make({ kind: "adopt", of, label: selectNew(), box: selected.box, class_name }, selected);
    });
  const undo = review.canUndo && (() => review.undo());

  const inSight = () => sight.current as Sight;
  const isNudging = draft?.part !== undefined;
  const keys: Keys = isNudging
    ? { ...nudgingKeys(draft, inSight, setDraft), enter: () => drop(draft), escape: () => setDraft(null) }
    : {
        a: adopt,
        c: () => ref.current?.querySelector("select")?.focus(),
        d: draggable && (() => draw(!drawing)),
        m:
          draggable && !!selected?.truth && (() => setDraft({ label: selected, box: selected.box, part: 0 })),
        n: selectNext,
        u: undo,
        v: () => draw(false),
        backspace: remove,
        delete: remove,
        enter: drawing && (() => setDraft({ box: middleBox(inSight()), part: 0 })),
        escape: () => (drawing ? draw(false) : selected ? select() : onDone()),
      };
  const loaded = useRef<unknown>(null); // the image whose shapes have arrived
  if (!pending && review.status) loaded.current = row.image;
  useKeys(ref, keys, loaded.current === row.image);

  return (
    <>
      <p class="why">
        {isNudging ? nudgingHint(draft.part as number) : hintFor(selected, drawing, draggable)}
      </p>
      <Canvas
        {...{ ...looking, shapes, selected, drawing, draggable, draft, sight }}
        onSelect={select}
        onDraft={setDraft}
        onDrop={drop}
      />
      <div ref={ref} class="bar review-bar" aria-busy={pending || review.pending || review.saving}>
        <Note review={review} />
        {draggable && (
          <Segments
            label="Tool"
            choices={["Select", "Draw"]}
            value={drawing ? "Draw" : "Select"}
            onChange={(tool) => draw(tool === "Draw")}
          />
        )}
        {!(adopt && ownClass) && (
          <ClassMenu
            label={selected?.truth ? "Class of the label" : "Class of new labels"}
            classes={classes}
            value={selected?.truth ? String(selected.row.class) : newClass}
            onChoose={chooseClass}
          />
        )}
        {adopt ? (
          <Action primary shortcut="A" onClick={adopt}>
            <span class="fix">Adopt{ownClass && ` ${selected?.row.class}`}</span>
          </Action>
        ) : (
          <Action shortcut="Del" onClick={remove}>
            Delete
          </Action>
        )}
        <Undo review={review} onClick={undo} />
        <span class="standing">
          <SaveState review={review} />
        </span>
      </div>
    </>
  );
}
