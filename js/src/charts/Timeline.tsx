import { useState } from "preact/hooks";
import { Frame } from "../blocks/Frame";
import { format, term } from "../data/format";
import { narrowed } from "../data/query";
import type * as Protocol from "../protocol";
import { useSession } from "../shell/context";
import { invitation, Name, Opener, Pager, pageWithin, Swatch } from "../shell/controls";

const PAGE_SIZE = 12;
const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** About six round frame numbers. */
function ticks(first: number, last: number) {
  const rough = Math.max(1, (last - first) / 6);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const start = Math.ceil(first / step) * step;
  return Array.from({ length: Math.floor((last - start) / step) + 1 }, (_, n) => start + n * step);
}

type RunsProps = { lane: Protocol.Lane; share(frames: number): string; origin: number };

/** One stop for Tab; the arrow keys go from run to run. */
function Runs({ lane, share, origin }: RunsProps) {
  const { about, set } = useSession();
  const [focused, setFocused] = useState(0);
  const current = Math.min(focused, lane.runs.length - 1);
  const moveFocus = (event: KeyboardEvent) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    const runs = (event.currentTarget as HTMLElement).children;
    (runs[current + STEPS[event.key]] as HTMLElement | undefined)?.focus();
  };
  return (
    <div class="runs" role="toolbar" aria-label={lane.name} onKeyDown={moveFocus}>
      {lane.runs.map(([first, last, count, found], position) => {
        const label = first === last ? `Frame ${first}` : `Frames ${first}–${last}`;
        const opens = narrowed(lane.opens, { column: "frame", low: first, high: last + 1, label });
        const tip = `${lane.name}\n${label}: ${found ? "found" : "missed"}`;
        return (
          <button
            key={first}
            type="button"
            class={found ? "found" : "missed"}
            style={{
              left: share(first - origin),
              width: share(last - first + 1),
              background: term(about, found ? "tp" : "fn").color,
            }}
            tabIndex={position === current ? 0 : -1}
            aria-label={tip.replace("\n", ", ")}
            data-count={count}
            data-tip={tip}
            data-tip-action={invitation(about, opens, count)}
            onFocus={() => setFocused(position)}
            onClick={() => set({ selection_filter: opens })}
          />
        );
      })}
    </div>
  );
}

export function Timeline({ block }: { block: Protocol.Timeline }) {
  const { about } = useSession();
  const [wanted, setPage] = useState(0);
  const { lanes, first, last } = block;
  const page = pageWithin(wanted, PAGE_SIZE, lanes.length);
  const share = (frames: number) => `${(100 * frames) / (last - first + 1)}%`;
  const tools = (
    <>
      {Object.entries({ tp: "Found", fn: "Missed" }).map(([outcome, name]) => (
        <span key={outcome} class="entry">
          <Swatch color={term(about, outcome).color} />
          {name}
        </span>
      ))}
      <Pager page={page} size={PAGE_SIZE} total={lanes.length} onChange={setPage} />
    </>
  );
  return (
    <Frame block={block} tools={tools}>
      <div class="lanes">
        {lanes.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map((lane) => (
          <div key={lane.name} class="lane">
            <span class="name" title={lane.name}>
              <Name text={lane.name} isLong={lane.name.length > 16} />
            </span>
            <Runs lane={lane} share={share} origin={first} />
            <Opener opens={lane.opens} count={lane.count} class="share">
              {format(lane.share, "percent")} of {format(lane.count, "count")} found
            </Opener>
          </div>
        ))}
        <div class="lane axis" aria-hidden="true">
          <span class="name">Frame</span>
          <div class="ticks">
            {ticks(first, last).map((frame) => (
              <span key={frame} style={{ left: share(frame - first + 0.5) }}>
                {frame}
              </span>
            ))}
          </div>
        </div>
      </div>
    </Frame>
  );
}
