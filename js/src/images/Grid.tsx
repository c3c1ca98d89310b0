import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Query } from "../protocol";
import { useSession } from "../shell/context";
import { Message } from "../shell/controls";
import { useRows, useSize } from "../shell/hooks";
import { columnsOf } from "./Caption";
import { Tile } from "./Tile";

const GAP = 12;
const CAPTION = 42;
const LINE = 18;
const PANEL_TITLE = 20;
const ROWS_PER_STEP = 24;
const TALLEST = 8e6; // browsers cap an element's height, so longer lists scroll proportionally

/** How far the grid has scrolled past the top of its scrolling parent, and how much of it can be seen. */
function useScroll(grid: { current: HTMLElement | null }) {
  const [view, setView] = useState({ past: 0, height: 0 });
  useLayoutEffect(() => {
    const scroller = grid.current?.closest(".scroll") as HTMLElement;
    const measure = () => {
      const past = scroller.getBoundingClientRect().top - (grid.current?.getBoundingClientRect().top ?? 0);
      if (scroller.clientHeight) setView({ past: Math.max(0, past), height: scroller.clientHeight });
    };
    const resized = new ResizeObserver(() => requestAnimationFrame(measure));
    resized.observe(scroller);
    scroller.addEventListener("scroll", measure, { passive: true });
    measure();
    return () => {
      resized.disconnect();
      scroller.removeEventListener("scroll", measure);
    };
  }, [grid]);
  return view;
}

/** The rows of a query as tiles. Only those in sight exist, and only their pictures are read. */
export function Grid({ query, scene }: { query: Query; scene?: string }) {
  const { about, view } = useSession();
  const ref = useRef<HTMLDivElement>(null);
  const source = about.layouts[query.table];
  const { width } = useSize(ref);
  const seen = useScroll(ref);
  const [total, setTotal] = useState(0);

  const panels = source.tile.length;
  const crop = width > 900 ? 172 : panels > 1 ? 128 : 148;
  const narrowest = panels * (source.crops ? crop : 180);
  const across = Math.max(1, Math.floor((width + GAP) / (narrowest + GAP)));
  const tileWidth = Math.floor((width + GAP) / across) - GAP;
  const size = {
    width: tileWidth,
    height: Math.round((tileWidth / panels) * (source.crops ? 0.82 : 0.7)),
  };
  const titled = source.tile.some((panel) => panel.title);
  const step =
    Math.max(size.height, 0) + (titled ? PANEL_TITLE : 0) + CAPTION + (source.place ? LINE : 0) + GAP;
  const fullHeight = Math.ceil(total / across) * step;
  const height = Math.min(fullHeight, TALLEST);
  const past =
    fullHeight > height ? (seen.past * (fullHeight - seen.height)) / (height - seen.height) : seen.past;
  const first = Math.min(Math.floor(past / step) * across, Math.max(total - 1, 0));
  const count = (Math.ceil(seen.height / step) + 1) * across;

  const offset = Math.floor(first / ROWS_PER_STEP) * ROWS_PER_STEP;
  const answer = useRows(width ? query : null, columnsOf(source), offset, count + ROWS_PER_STEP);
  if (answer.total !== undefined && answer.total !== total) setTotal(answer.total);
  const answered = answer.params?.query.table === query.table ? answer.rows : [];
  const tiles = answered
    .map((row, at) => ({ row, position: (answer.params?.offset ?? 0) + at }))
    .filter(({ position }) => position >= first && position < first + count);

  return (
    <>
      {answer.error && <Message tone="bad">{answer.error}</Message>}
      {answer.total === 0 && <Message>No {source.noun[1]} here at this scope and operating point.</Message>}
      <div ref={ref} class={`grid ${answer.pending ? "stale" : ""}`} style={{ height: `${height}px` }}>
        {tiles.map(({ row, position }) => (
          <Tile
            key={row.row}
            {...{ source, row, size }}
            left={(position % across) * (tileWidth + GAP)}
            top={Math.floor(position / across) * step - past + seen.past}
            onOpen={() => view({ query, position, scene })}
          />
        ))}
      </div>
    </>
  );
}
