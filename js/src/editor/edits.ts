// Edits show at once, and further ones can build on them, however long the kernel takes to save them.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Window } from "../data/methods";
import type { Shape } from "../images/shapes";
import type { Review } from "./review";

/** `label` is a row of the table `labels`, or a negative stand-in until Python has numbered a new one. */
export type Edit = { label: number; box?: Window; class_name?: string } & (
  | { kind: "move" | "relabel" | "delete" }
  | { kind: "add" | "adopt"; of: number; box: Window } // of an image, or of a prediction
);
type Unsaved = { edit: Edit; image: unknown; looks?: Shape; answered: boolean };

const UNSAVED = { truth: true, outcome: "unchanged", color: "#ffffff", labelled: true, focused: false };

/** The shapes once an edit is made. `looks` is the prediction that it adopts. */
export function withEdit(shapes: Shape[], edit: Edit, looks?: Shape): Shape[] {
  const old = shapes.find((shape) => shape.truth && shape.row.row === edit.label);
  const others = shapes.filter((shape) => shape !== old);
  if (edit.kind === "delete" || !(old || "of" in edit)) return others;
  const name = old && "of" in edit ? old.row.class : (edit.class_name ?? (old ?? looks)?.row.class);
  const { outline, skeleton } = (looks ?? old)?.row ?? ({} as Shape["row"]);
  const row = { ...old?.row, outline, skeleton, row: edit.label, class: name };
  const edited = { ...(old ?? UNSAVED), row, box: (edit.box ?? old?.box) as Window };
  return old ? shapes.map((shape) => (shape === old ? edited : shape)) : [...others, edited];
}

/** `saved` holds an image's shapes as Python last gave them; newer ones are on their way while `pending`. */
export function useEdits(review: Review, image: unknown, saved: Shape[], pending: boolean) {
  const [unsaved, setUnsaved] = useState<Unsaved[]>([]);
  const rows = useRef(new Map<number, number>()); // by stand-in
  const rowOf = (label: number) => rows.current.get(label) ?? label;

  useLayoutEffect(() => {
    if (!pending && unsaved.some((one) => one.answered))
      setUnsaved((all) => all.filter((one) => !one.answered));
  }, [unsaved, pending]);

  const shapes = useMemo(
    () =>
      unsaved
        .filter((one) => one.image === image)
        .reduce(
          (shown, { edit, looks }) => withEdit(shown, { ...edit, label: rowOf(edit.label) }, looks),
          saved,
        ),
    [saved, unsaved, image],
  );

  function newLabel() {
    const standIn = -1 - rows.current.size;
    rows.current.set(standIn, standIn);
    return standIn;
  }

  function make(edit: Edit, looks?: Shape) {
    setUnsaved((all) => [...all, { edit, image, looks, answered: false }]);
    const params = () => {
      const row = "of" in edit ? edit.of : rowOf(edit.label);
      return row < 0 ? null : { kind: edit.kind, row, box: edit.box, class_name: edit.class_name };
    };
    review.save<number>("edit", params, (row) => {
      if (row !== undefined && "of" in edit) rows.current.set(edit.label, row);
      const answered = (one: Unsaved) => (row === undefined ? [] : [{ ...one, answered: true }]);
      setUnsaved((all) => all.flatMap((one) => (one.edit === edit ? answered(one) : [one])));
    });
  }

  return { shapes, rowOf, newLabel, make };
}
