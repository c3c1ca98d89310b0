import { useState } from "preact/hooks";
import { Frame } from "../blocks/Frame";
import { format, plural, term } from "../data/format";
import { equals } from "../data/query";
import type { Opening, ReviewPanel as ReviewPanelBlock, ReviewStatus } from "../protocol";
import { useSession } from "../shell/context";
import { defined, Message, Opener, Swatch } from "../shell/controls";
import { ExportForm } from "./ExportForm";
import { Action, Progress, SaveState } from "./parts";
import { Revision } from "./Revision";
import { type Review, useReview } from "./review";

/** Counts that open their rows. */
function Tally({ table, column, counts }: { table: string; column: string; counts: Record<string, number> }) {
  const { about } = useSession();
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([key, count]) => {
      const { label, hint, color } = term(about, key);
      return (
        <span key={key}>
          <Swatch color={color} />
          <Opener opens={{ table, where: [equals(column, key)] }} {...{ count, hint }}>
            <b>{format(count, "count")}</b> {label.toLowerCase()}
          </Opener>
        </span>
      );
    });
}

function Conflicts({ review, status }: { review: Review; status: ReviewStatus }) {
  const count = status.conflict_count;
  if (!count) return null;
  return (
    <details class="banner warn conflicts">
      <summary>
        {plural(count, ["edit conflicts", "edits conflict"])} with the labels as they are now, and
        {count === 1 ? " is" : " are"} not applied.
      </summary>
      <ul>
        {status.conflicts.map((conflict, position) => (
          <li key={position}>{conflict}</li>
        ))}
        {count > status.conflicts.length && <li>review.conflicts lists them all.</li>}
      </ul>
      <Action onClick={() => review.save("discard_conflicts", {}, () => {})}>
        Discard {count === 1 ? "it" : "them"}
      </Action>
    </details>
  );
}

/** Where the review stands, and the ways on: the queue, the revision and the export. */
export function ReviewPanel({ block }: { block: ReviewPanelBlock }) {
  const { view } = useSession();
  const review = useReview();
  const [exporting, setExporting] = useState(false);
  const [revision, setRevision] = useState<Opening | null>(null);
  const [scoring, setScoring] = useState({ busy: false, problem: "" });
  const { status, problem, note } = review;
  if (!status) {
    return (
      <Frame block={block}>
        <Message tone={problem ? "" : "waiting"}>
          {problem ? `These labels cannot be edited. ${problem}` : "Looking for earlier edits…"}
        </Message>
      </Frame>
    );
  }

  const { first_open: position, operations, from_model } = status;
  const start = position !== null && (() => view({ query: { table: "suspects" }, position }));
  const compare = async () => {
    setScoring({ busy: true, problem: "" });
    const failure = await review.ask<Opening>("compare").then(setRevision, (error) => error.message);
    setScoring({ busy: false, problem: failure ?? "" });
  };
  const failure = note.failed ? note.text : scoring.problem;
  return (
    <Frame block={block}>
      <div class="review-panel" aria-busy={review.pending || review.saving || scoring.busy}>
        <div class="review-row">
          <Action primary tip="A accepts, R rejects, S skips, U undoes and E edits" onClick={start}>
            {operations ? "Continue the review" : "Start the review"}
          </Action>
          <Progress status={status} />
          <Action
            tip="Score the same predictions against the edited labels"
            onClick={operations > 0 && compare}
          >
            {scoring.busy ? "Scoring…" : "See what changed"}
          </Action>
          <button
            type="button"
            class="button"
            aria-expanded={exporting}
            onClick={() => setExporting(!exporting)}
          >
            Export…
          </button>
        </div>
        {exporting && (
          <ExportForm
            paths={status.export_paths}
            firstFormat={status.format}
            journalLength={status.journal_length}
            onWrite={(params) => review.ask("export", params)}
          />
        )}
        {failure && (
          <p class="banner bad" role="alert">
            {failure}
          </p>
        )}
        {operations > 0 && (
          <div class="review-row tally">
            <span>
              <Tally table="suspects" column="decision" counts={status.decisions} />
            </span>
            <span>
              <Tally table="edits" column="change" counts={status.changes} />
              {status.changes_outside > 0 && (
                <span
                  {...defined(
                    "They are saved and exported, but this report's scope or classes do not show them.",
                  )}
                >
                  <b>{format(status.changes_outside, "count")}</b> outside this report
                </span>
              )}
            </span>
          </div>
        )}
        <Conflicts {...{ review, status }} />
        {status.notices.map((notice) => (
          <p key={notice} class="banner warn">
            {notice}
          </p>
        ))}
        <p class="footnote">
          Accepting a model's own predictions flatters that model
          {from_model > 0 && `, and ${plural(from_model, ["edit here is", "edits here are"])} a model's own`}.
          The original labels are never changed.
        </p>
        <p class="journal footnote">
          <SaveState review={review} />
          <code>{status.journal}</code>
        </p>
      </div>
      {revision && <Revision opening={revision} onClose={() => setRevision(null)} />}
    </Frame>
  );
}
