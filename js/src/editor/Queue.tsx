import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { QueuePlace, Row } from "../protocol";
import { useSession, type Viewing } from "../shell/context";
import { useKeys } from "./keys";
import { Action, Note, Progress, SaveState, Undo } from "./parts";
import { useReview } from "./review";

function fixFor(row: Row, shapeNoun: string) {
  if (row.issue === "missing_label") return `add ${row.class}`;
  if (row.issue === "impossible_box") return "delete the label";
  return row.issue === "wrong_class" ? `relabel as ${row.class}` : `use this ${shapeNoun}`;
}

type QueueProps = {
  viewing: Viewing;
  row: Row;
  /** Whether `row` is the suspect at the viewer's position, rather than the one before. */
  current: boolean;
  total: number;
};

/** Accept, reject, skip or undo. A key pressed during a save acts on the suspect that comes next. */
export function Queue({ viewing, row, current, total }: QueueProps) {
  const { view } = useSession();
  const ref = useRef<HTMLDivElement>(null);
  const review = useReview();
  const [finished, setFinished] = useState<Viewing | null>(null);
  const { query } = viewing;

  // Where the steps so far lead. It is null after the last suspect or a failure, which ends them.
  const steps = useRef({ place: null as QueuePlace | null, waiting: 0, mounted: true });
  useLayoutEffect(() => () => void Object.assign(steps.current, { mounted: false }), []);
  const begin = () => {
    const here = { position: viewing.position, suspect: current ? row.row : null };
    if (!steps.current.waiting++) steps.current.place = here;
  };
  const end = (place: QueuePlace | null | undefined) => {
    Object.assign(steps.current, { place: place ?? null, waiting: steps.current.waiting - 1 });
    if (place && steps.current.mounted) view({ ...viewing, position: place.position });
  };

  const decide = (decision: string) => () => {
    begin();
    const params = () => steps.current.place && { query, decision, ...steps.current.place };
    review.save<QueuePlace | null>("decide", params, (next) => {
      const position = steps.current.place?.position;
      end(next);
      if (next === null) setFinished({ ...viewing, position: position as number });
    });
  };
  const undo =
    review.canUndo &&
    (() => {
      begin();
      setFinished(null);
      review.undo({ query }, (undone) => end(undone && (undone.place ?? steps.current.place)));
    });
  const go = (by: number) => () => {
    begin();
    review.save(
      "",
      () => null,
      () => {
        const { place } = steps.current;
        end(place && { position: Math.max(0, Math.min(place.position + by, total - 1)), suspect: null });
      },
    );
  };

  const isBusy = !current || review.pending || review.saving;
  const mayBeOpen = !review.problem && (isBusy || !row.decision);
  const [accept, reject] = [mayBeOpen && decide("accept"), mayBeOpen && decide("reject")];
  const skip = !review.problem && decide("skip");
  const arrows = { arrowleft: review.saving && go(-1), arrowright: review.saving && go(1) };
  useKeys(ref, { a: accept, r: reject, s: skip, u: undo, ...arrows });

  return (
    <div ref={ref} class="bar review-bar queue" aria-busy={isBusy}>
      <Note review={review} />
      {finished?.position === viewing.position && !review.note.text && (
        <p class="toast" role="status">
          No other suspect in this list is open. Press Esc to export, or to see what changed.
        </p>
      )}
      <Action primary shortcut="A" onClick={accept}>
        <span class="fix">Accept: {fixFor(row, review.status?.shape_noun ?? "shape")}</span>
      </Action>
      <Action shortcut="R" tip="The labels are right here" onClick={reject}>
        Reject
      </Action>
      <Action shortcut="S" tip="Go to the next open suspect" onClick={skip}>
        Skip
      </Action>
      <Undo review={review} onClick={undo} />
      <span class="standing">
        {review.status && <Progress status={review.status} />}
        <SaveState review={review} />
      </span>
    </div>
  );
}
