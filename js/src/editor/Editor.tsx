import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Looking } from "../images/looking";
import { type Shape, useShapes } from "../images/shapes";
import type { Panel } from "../protocol";
import { Segments, Select } from "../shell/controls";
import { Canvas, type Draft } from "./Canvas";
import { Action, Note, SaveState, Undo } from "./parts";
import { useKeys, useReview } from "./review";

const PANEL: Panel = {
  title: "",
  objects: "labels",
  detections: "detections",
  focus_object: "",
  focus_detection: "",
  neutral: false,
  color: "",
};

type EditorProps = Looking & {
  predictions: boolean;
  /** The column of `row` that names its prediction. */
  focus: string;
  onDone(): void;
};
type Selection = { truth: boolean; row: unknown; within: number };

function hintFor(selected: Shape | undefined, drawing: boolean) {
  if (drawing) return "Drag to draw a label. Alt-drag pans, and the wheel zooms.";
  if (!selected) return "Click a label or a prediction. Shift-drag draws, and the wheel zooms.";
  if (selected.truth && selected.outcome === "ignored")
    return "This label is a crowd or another region that is not scored.";
  if (selected.truth)
    return "Drag the box to move it, or a side to resize it. Click again for what lies beneath.";
  return selected.outcome === "tp"
    ? "Adopting gives this box to the label that it matches."
    : "Adopting makes this prediction a label.";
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
  const shapes = useMemo(
    () =>
      all
        .filter((shape) => shape.truth || predictions)
        .map((shape) => ({ ...shape, focused: false, labelled: shape.outcome !== "tp" })),
    [all, predictions],
  );
  const [selection, select] = useState<Selection | null>(null);
  const [drawing, setDrawing] = useState(false);
  const [draft, setDraft] = useState<(Draft & { saved?: boolean }) | null>(null);
  const [lastClass, setLastClass] = useState("");

  const { classes = [], pooled = false, operations = 0 } = review.status ?? {};
  // Until the reader chooses, the selection is what the viewer was opened on.
  const selected =
    selection?.within === row.row
      ? shapes.find((shape) => shape.truth === selection.truth && shape.row.row === selection.row)
      : shapes.find(({ truth, row: of }) =>
          truth ? of.annotation_id === row.annotation_id : of.row === row[focus],
        );
  const likely = [lastClass, row.class, ...shapes.map((shape) => shape.row.class), classes[0]];
  const newClass = likely.find((name) => classes.includes(name as string)) as string;
  const locked = !review.status || !!review.acting || pending;

  // A saved box stays where it was dropped until the labels that hold it have arrived.
  useLayoutEffect(() => void (draft?.saved && !pending && setDraft(null)), [draft, pending]);

  const selectLabel = (label: unknown) => select({ truth: true, row: label, within: row.row });
  const edit = async (kind: string, of: unknown, params: object = {}) => {
    const done = await review.act<number | null>("edit", { kind, row: of, ...params });
    if (done) selectLabel(done.value);
    return done;
  };
  const drop = async ({ label, box }: Draft) => {
    const done = await (label
      ? edit("move", label.row.row, { box })
      : edit("add", row.image, { box, class_name: newClass }));
    setDraft(done && { label, box, saved: true });
    setDrawing(false);
  };
  const chooseClass = (name: string) => {
    setLastClass(name);
    if (selected?.truth) void edit("relabel", selected.row.row, { class_name: name });
  };
  const draw = (on: boolean) => {
    setDrawing(on);
    if (on) selectLabel(null);
  };

  // A prediction brings its own class, unless the ground truth lacks it or the report has pooled it away.
  const ownClass = !pooled && classes.includes(selected?.row.class as string);
  const remove = !!selected?.truth && (() => edit("delete", selected.row.row));
  const adopt =
    selected?.truth === false &&
    (() => edit("adopt", selected.row.row, ownClass ? {} : { class_name: newClass }));
  const undo = operations > 0 && (() => review.undo());
  const release = () => (drawing ? draw(false) : selected ? selectLabel(null) : onDone());
  const tools = { d: () => draw(!drawing), v: () => draw(false), escape: release };
  useKeys(ref, { ...tools, a: adopt, u: undo, delete: remove, backspace: remove });

  return (
    <>
      <p class="why">{hintFor(selected, drawing)}</p>
      <Canvas
        {...{ ...looking, shapes, selected, drawing, locked, draft }}
        onSelect={(shape) => select({ truth: !!shape?.truth, row: shape?.row.row, within: row.row })}
        onDraft={setDraft}
        onDrop={drop}
      />
      <div ref={ref} class="bar review-bar" aria-busy={pending || review.pending || !!review.acting}>
        <Note review={review} />
        <Segments
          label="Tool"
          choices={["Select", "Draw"]}
          value={drawing ? "Draw" : "Select"}
          onChange={(tool) => draw(tool === "Draw")}
        />
        {!(adopt && ownClass) && (
          <Select
            label={selected?.truth ? "Class of the label" : "Class of new labels"}
            choices={classes}
            value={selected?.truth ? String(selected.row.class) : newClass}
            onChange={chooseClass}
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
