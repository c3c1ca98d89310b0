import { canSet, useSession } from "../shell/context";
import { invitation } from "../shell/controls";
import type { Drawing } from "./drawing";

const STEPS: Record<string, number> = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

function moveFocus(event: KeyboardEvent) {
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  const buttons = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  buttons[buttons.indexOf(event.target as HTMLButtonElement) + STEPS[event.key]]?.focus();
}

/** Transparent buttons over the painted marks: a canvas alone has no keyboard, focus or names. */
export function Marks({ drawing }: { drawing: Drawing }) {
  const session = useSession();
  const { about, set } = session;
  return (
    <div class="marks" role="toolbar" aria-label="Marks" onKeyDown={moveFocus}>
      {drawing.marks.map((mark, position) => {
        const opens = mark.count === 0 ? null : mark.opens;
        const sets = mark.sets && canSet(session, mark.sets) ? mark.sets : undefined;
        const changes = opens ? { selection_filter: opens } : sets;
        const place = Object.entries(drawing.place(mark)).map(([side, pixels]) => [side, `${pixels}px`]);
        return (
          <button
            key={position}
            type="button"
            class={`mark ${mark.look ?? ""}`}
            style={Object.fromEntries(place)}
            tabIndex={position === 0 ? 0 : -1}
            aria-label={mark.tip.replaceAll("\n", ", ")}
            aria-disabled={!changes}
            data-count={opens ? mark.count : undefined}
            data-tip={mark.tip}
            data-tip-action={opens ? invitation(about, opens, mark.count) : sets && "Click to choose"}
            onClick={() => changes && set(changes)}
          />
        );
      })}
    </div>
  );
}
