import { useRef, useState } from "preact/hooks";
import type { Row } from "../protocol";
import { useSession, type Viewing } from "../shell/context";
import { Action, Note, Progress, SaveState, Undo } from "./parts";
import { useKeys, useReview } from "./review";

function fixFor(row: Row) {
  if (row.issue === "missing_label") return `add ${row.class}`;
  return row.issue === "wrong_class" ? `relabel as ${row.class}` : "use this box";
}

type QueueProps = {
  viewing: Viewing;
  row: Row;
  /** Whether `row` is the suspect at the viewer's position, rather than the one before. */
  current: boolean;
};

/** Accept, reject, skip or undo, for the suspect in the viewer. */
export function Queue({ viewing, row, current }: QueueProps) {
  const { view } = useSession();
  const ref = useRef<HTMLDivElement>(null);
  const review = useReview();
  const [finished, setFinished] = useState<Viewing | null>(null);
  const { query } = viewing;

  const decide = async (verdict: string) => {
    const next = current && (await review.act<number | null>("decide", { query, suspect: row.row, verdict }));
    if (!next) return;
    if (next.value === null) setFinished(viewing);
    else view({ ...viewing, position: next.value });
  };
  const isOpen = !!review.status && !row.verdict;
  const accept = isOpen && (() => decide("accept"));
  const reject = isOpen && (() => decide("reject"));
  const skip = !!review.status && (() => decide("skip"));
  const undo =
    !!review.status?.operations &&
    (async () => {
      const position = (await review.undo({ query }))?.position;
      if (typeof position === "number") view({ ...viewing, position });
    });
  useKeys(ref, { a: accept, r: reject, s: skip, u: undo });

  return (
    <div ref={ref} class="bar review-bar queue" aria-busy={!current || review.pending || !!review.acting}>
      <Note review={review} />
      {finished === viewing && !review.note.text && (
        <p class="toast" role="status">
          No other suspect in this list is open. Press Esc to export, or to see what changed.
        </p>
      )}
      <Action primary shortcut="A" onClick={accept}>
        <span class="fix">Accept: {fixFor(row)}</span>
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
