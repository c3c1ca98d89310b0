import { useEffect, useRef, useState } from "preact/hooks";
import { Frame } from "../blocks/Frame";
import { format, plural, term } from "../data/format";
import { equals } from "../data/query";
import type { Opening, ReviewDesk, ReviewStatus } from "../protocol";
import { useSession } from "../shell/context";
import { Message, Opener, Segments, Swatch } from "../shell/controls";
import { Action, Progress, SaveState } from "./parts";
import { Revision } from "./Revision";
import { type Review, useReview } from "./review";

type Exported = { path: string; notices: string[]; export_paths: Record<string, string> };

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

function ExportForm({ review, status }: { review: Review; status: ReviewStatus }) {
  const [kind, setKind] = useState(status.format);
  const [typed, setTyped] = useState<string | null>(null);
  const [written, setWritten] = useState<Exported | null>(null);
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []); // so that Enter writes, rather than closing the form
  const path = typed ?? (written ?? status).export_paths[kind];
  const submit = async (event: Event) => {
    event.preventDefault();
    const done = await review.act<Exported>("export", { path, format: kind });
    setWritten(done?.value ?? null);
    if (done) setTyped(null);
  };
  const choose = (chosen: string) => {
    setKind(chosen);
    setTyped(null);
  };
  return (
    <>
      <form class="desk-row" onSubmit={submit}>
        <Segments label="Format" choices={Object.keys(status.export_paths)} value={kind} onChange={choose} />
        <input
          ref={field}
          type="text"
          aria-label="Export to"
          required
          spellcheck={false}
          value={path}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button type="submit" class="button">
          {review.acting === "export" ? "Writing…" : "Write"}
        </button>
      </form>
      {written && (
        <div class="banner good" role="status">
          <p>
            Wrote <code>{written.path}</code>
          </p>
          {written.notices.map((notice) => (
            <p key={notice} class="footnote">
              {notice}
            </p>
          ))}
        </div>
      )}
    </>
  );
}

/** Where the review stands, and the ways on: the queue, the revision and the export. */
export function Desk({ block }: { block: ReviewDesk }) {
  const { view } = useSession();
  const review = useReview();
  const [exporting, setExporting] = useState(false);
  const [revision, setRevision] = useState<Opening | null>(null);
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
  const compare =
    operations > 0 && (async () => setRevision((await review.act<Opening>("compare"))?.value ?? null));
  return (
    <Frame block={block}>
      <div class="desk" aria-busy={review.pending || !!review.acting}>
        <div class="desk-row">
          <Action primary tip="A accepts, R rejects, S skips, U undoes and E edits" onClick={start}>
            {operations ? "Continue the review" : "Start the review"}
          </Action>
          <Progress status={status} />
          <Action tip="Score the same predictions against the edited labels" onClick={compare}>
            {review.acting === "compare" ? "Scoring…" : "See what changed"}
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
        {exporting && <ExportForm {...{ review, status }} />}
        {note.failed && (
          <p class="banner bad" role="alert">
            {note.text}
          </p>
        )}
        {operations > 0 && (
          <div class="desk-row tally">
            <span>
              <Tally table="suspects" column="verdict" counts={status.verdicts} />
            </span>
            <span>
              <Tally table="edits" column="change" counts={status.changes} />
            </span>
          </div>
        )}
        {status.notices.map((notice) => (
          <p key={notice} class="banner warn">
            {notice}
          </p>
        ))}
        <p class="footnote">
          Accepting a model's own boxes flatters that model
          {from_model > 0 && `, and ${plural(from_model, ["edit here is", "edits here are"])} a model's own`}.
          The original labels are never changed.
        </p>
        <p class="journal footnote">
          <SaveState review={{ ...review, note: { ...note, failed: false } }} />
          <code>{status.journal}</code>
        </p>
      </div>
      {revision && <Revision opening={revision} onClose={() => setRevision(null)} />}
    </Frame>
  );
}
