import { format, term } from "../data/format";
import { useSession } from "../shell/context";
import { defined, Swatch } from "../shell/controls";

const OUTCOMES = ["tp", "fp", "fn"];
const WHERE_PRESENT = ["ignored", "added", "moved", "relabelled", "deleted"];

type KeyProps = {
  legend?: string[] | null;
  counts?: Record<string, number>;
  hidden?: string[];
  onToggle?(outcome: string): void;
};

/** What the colours and line styles mean. In the viewer, each outcome can be hidden. */
export function Key({ legend, counts, hidden, onToggle }: KeyProps) {
  const { about } = useSession();
  const outcomes = legend ?? [...OUTCOMES, ...WHERE_PRESENT.filter((outcome) => counts?.[outcome])];
  return (
    <div class="legend">
      {outcomes.map((outcome) => {
        const { label, hint, color } = term(about, outcome);
        const content = (
          <>
            <Swatch color={color} />
            {label}
            {counts && <b>{format(counts[outcome] ?? 0, "count")}</b>}
          </>
        );
        return onToggle ? (
          <button
            key={outcome}
            type="button"
            aria-pressed={!hidden?.includes(outcome)}
            data-tip={hint}
            data-tip-action="Click to hide or show"
            onClick={() => onToggle(outcome)}
          >
            {content}
          </button>
        ) : (
          <span key={outcome} {...defined(hint)}>
            {content}
          </span>
        );
      })}
      {!legend && (
        <>
          <span>
            <span class="stroke dashed" />
            Truth
          </span>
          <span>
            <span class="stroke" />
            Prediction
          </span>
        </>
      )}
    </div>
  );
}
