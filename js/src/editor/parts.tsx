// What the queue, the editor and the panel share.
import type { ComponentChildren } from "preact";
import { format, plural, term } from "../data/format";
import type { ReviewStatus } from "../protocol";
import { useSession } from "../shell/context";
import { defined } from "../shell/controls";
import type { Review } from "./review";

type ActionProps = {
  shortcut?: string;
  tip?: string;
  primary?: boolean;
  /** False disables it. */
  onClick: (() => void) | false;
  children: ComponentChildren;
};

export function Action({ shortcut, tip, primary, onClick, children }: ActionProps) {
  return (
    <button
      type="button"
      class={`button action ${primary ? "primary" : ""}`}
      aria-keyshortcuts={shortcut}
      data-tip={tip}
      disabled={!onClick}
      onClick={onClick || undefined}
    >
      {children}
      {shortcut && <kbd inert>{shortcut}</kbd>}
    </button>
  );
}

export function Undo({ review, onClick }: { review: Review; onClick: (() => void) | false }) {
  return (
    <Action
      shortcut="U"
      tip={review.status?.last ? `Undo: ${review.status.last}` : undefined}
      onClick={onClick}
    >
      Undo
    </Action>
  );
}

/** Python answers an edit only once it is on disk, so "Saved" is never early. */
export function SaveState({ review: { status, saving, note } }: { review: Review }) {
  if (!status) return null;
  const [tone, spare, text] = saving
    ? ["warn", "", "Saving…"]
    : note.failed
      ? ["bad", "", "Not saved"]
      : status.operations
        ? ["good", `${plural(status.operations, ["step", "steps"])} `, "saved"]
        : ["", "Nothing to save yet", ""];
  return (
    <span class={`save-state ${tone}`} role="status" {...defined(`Journal: ${status.journal}`)}>
      <span class="spare">{spare}</span>
      {text}
    </span>
  );
}

/** What went wrong or what was undone, over the picture so that nothing moves. */
export function Note({ review: { note, problem } }: { review: Review }) {
  const text = problem || note.text;
  if (!text) return null;
  return (
    <p
      key={text}
      class={`toast ${problem || note.failed ? "failed" : ""}`}
      role={note.failed ? "alert" : "status"}
    >
      {text}
    </p>
  );
}

export function Progress({ status: { decisions, suspects } }: { status: ReviewStatus }) {
  const { about } = useSession();
  const decided = Object.values(decisions).reduce((sum, count) => sum + count, 0);
  return (
    <span class="progress">
      <span class="meter">
        {Object.entries(decisions).map(([decision, count]) => (
          <span
            key={decision}
            style={{ width: `${(100 * count) / (suspects || 1)}%`, background: term(about, decision).color }}
          />
        ))}
      </span>
      <span class="caption">
        <b>{format(decided, "count")}</b> of {format(suspects, "count")}
        <span class="spare"> decided</span>
      </span>
    </span>
  );
}

/** The key for pictures of labels as they stand, whose colour says what was changed. */
export function ChangeKey({ predictions }: { predictions: boolean }) {
  const { about } = useSession();
  const entry = (key: string, stroke: string) => {
    const { label, hint, color } = term(about, key);
    return (
      <span key={key} {...defined(hint)}>
        <span class={stroke} style={{ color }} />
        {label}
      </span>
    );
  };
  return (
    <div class="legend">
      {["unchanged", "added", "moved", "relabelled"].map((key) => entry(key, "stroke dashed"))}
      {predictions && ["tp", "fp"].map((key) => entry(key, "stroke"))}
    </div>
  );
}
