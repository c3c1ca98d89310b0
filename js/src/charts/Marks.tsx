import { useState } from "preact/hooks";
import { canSet, useSession } from "../shell/context";
import { invitation } from "../shell/controls";
import type { Drawing } from "./drawing";
import { markAfterKey } from "./navigation";

/** An invisible button on each bar, cell or point: a canvas alone has no keyboard, focus or names. */
export function Marks({ drawing, isGrid }: { drawing: Drawing; isGrid: boolean }) {
  const [focused, setFocused] = useState(0);
  const current = focused < drawing.marks.length ? focused : 0;
  const moveFocus = (event: KeyboardEvent) => {
    const next = markAfterKey(event.key, drawing.marks, current, isGrid);
    if (next === undefined) return;
    event.preventDefault();
    ((event.currentTarget as HTMLElement).children[next] as HTMLElement).focus();
  };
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
            tabIndex={position === current ? 0 : -1}
            onFocus={() => setFocused(position)}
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
