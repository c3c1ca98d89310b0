import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Frame } from "../blocks/Frame";
import { plural, term } from "../data/format";
import { equals } from "../data/query";
import { columnsOf } from "../images/Caption";
import { Key } from "../images/Key";
import { Tile } from "../images/Tile";
import type * as Protocol from "../protocol";
import { useSession } from "../shell/context";
import { invitation } from "../shell/controls";
import { useRows, useSize } from "../shell/hooks";
import { ARROWS } from "../shell/keyboard";
import { distance, encloses, type Point, spreadOut } from "./lasso";

const HEIGHT = 380;
const MARGIN = 16;
const LANDMARK = 24;
const RADIUS = 24; // of the ring, which is the keyboard's lasso and what a click opens
const PREVIEW = { width: 132, height: 108 };
const KEYS = "Arrows move the ring, + and − resize it, and Enter opens it.";
const ZOOMS: Record<string, number> = { "+": 1.4, "=": 1.4, "-": 1 / 1.4 };

/** The crop of one point, in a corner on the other side. */
function Preview({ table, row, side }: { table: string; row: number; side: string }) {
  const source = useSession().about.layouts[table];
  const { rows } = useRows({ table, where: [equals("row", row)] }, columnsOf(source), 0, 1);
  if (!rows.length) return null;
  return (
    <div class={`preview ${side}`} inert>
      <Tile source={source} row={rows[0]} size={PREVIEW} left={0} top={0} onOpen={() => {}} />
    </div>
  );
}

type DotsProps = { places: Point[]; layers: number[][]; colors: string[]; lit?: number[]; width: number };

/** A canvas, since tens of thousands of elements would be slow. */
function Dots({ places, layers, colors, lit, width }: DotsProps) {
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const canvas = ref.current as HTMLCanvasElement;
    [canvas.width, canvas.height] = [width * devicePixelRatio, HEIGHT * devicePixelRatio];
    const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.max(1, Math.min(4, Math.sqrt((width * HEIGHT) / places.length) / 5));
    const members = lit && new Set(lit);
    // In the rows' own order, so that neither outcome buries the other where dots are dense.
    const dots = layers.flatMap((points, tone) => points.map((point) => [point, tone]));
    for (const [point, tone] of dots.sort((a, b) => a[0] - b[0])) {
      pen.globalAlpha = members && !members.has(point) ? 0.08 : 0.85;
      pen.fillStyle = colors[tone];
      pen.beginPath();
      pen.arc(...places[point], radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }, [places, layers, colors.join(), lit, width]);
  return <canvas ref={ref} style={{ width: `${width}px`, height: `${HEIGHT}px` }} />;
}

export function Scatter({ block }: { block: Protocol.Scatter }) {
  const { about, set } = useSession();
  const ref = useRef<HTMLDivElement>(null);
  const { width } = useSize(ref);
  const [hidden, setHidden] = useState<string[]>([]);
  const [lit, light] = useState<number | null>(null);
  const [at, aim] = useState<Point | null>(null);
  const [radius, setRadius] = useState(RADIUS);
  const trail = useRef<Point[] | null>(null); // events may come faster than renders
  const left = useRef<Point | null>(null); // where the keyboard takes up again

  const place = (x: number, y: number): Point => [
    MARGIN + (x / block.side) * (width - 2 * MARGIN),
    MARGIN + (y / block.side) * (HEIGHT - 2 * MARGIN),
  ];
  const places = useMemo(() => block.x.map((x, point) => place(x, block.y[point])), [block, width]);
  const layers = useMemo(() => {
    const points = [...block.rows.keys()];
    const of = (tone: number) => points.filter((point) => block.tones[point] === tone);
    return block.legend.map((name, tone) => (hidden.includes(name) ? [] : of(tone)));
  }, [block, hidden]);
  const within = (holds: (point: Point) => boolean) =>
    layers.flatMap((points) => points.filter((point) => holds(places[point])));
  const around = (centre: Point) => within((point) => distance(point, centre) <= radius);

  const open = (points: number[]) => {
    if (!points.length) return;
    const values = points.map((point) => block.rows[point]);
    const where = [{ column: "row", values, ordered: true, label: "Chosen on the map" }];
    set({ selection_filter: { table: block.table, where } });
  };
  const pointOf = ({ clientX, clientY }: PointerEvent): Point => {
    const { left, top } = (ref.current as HTMLElement).getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button) return;
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    trail.current = [pointOf(event)];
  };
  const onPointerMove = (event: PointerEvent) => {
    const [point, last] = [pointOf(event), trail.current?.at(-1)];
    if (last && distance(last, point) > 4) trail.current?.push(point);
    aim(point);
  };
  const stop = () => {
    trail.current = null;
    aim(null);
  };
  const onPointerUp = () => {
    const outline = trail.current;
    stop();
    if (outline) open(outline.length > 2 ? within((point) => encloses(outline, point)) : around(outline[0]));
  };
  const start = (): Point => left.current ?? [width / 2, HEIGHT / 2];
  const onKeyDown = (event: KeyboardEvent) => {
    const [centre, arrow, zoom] = [at ?? start(), ARROWS[event.key], ZOOMS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const moved = (axis: number, most: number) =>
      Math.max(0, Math.min(centre[axis] + ((arrow?.[axis] ?? 0) * radius) / 2, most));
    if (event.key === "Escape") return stop();
    if (zoom) setRadius((old) => Math.max(6, Math.min(old * zoom, width)));
    else if (event.key === " " || (event.key === "Enter" && !event.shiftKey)) open(around(centre));
    else if (!arrow) return;
    event.preventDefault();
    left.current = [moved(0, width), moved(1, HEIGHT)];
    aim(left.current);
  };

  const ring = trail.current && trail.current.length > 1 ? null : at;
  const near = ring ? around(ring) : [];
  const closer = (a: number, b: number) =>
    ring && distance(places[b], ring) < distance(places[a], ring) ? b : a;
  const counts = Object.fromEntries(
    block.legend.map((name, tone) => [name, block.tones.filter((own) => own === tone).length]),
  );
  const toggle = (name: string) =>
    setHidden(hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name]);
  const marked = block.landmarks.map(({ x, y }) => place(x, y));
  const spots = spreadOut(marked, LANDMARK, HEIGHT - LANDMARK / 2);
  const colors = block.legend.map((name) => term(about, name).color);

  return (
    <Frame block={block}>
      <div class="gallery-key">
        <Key legend={block.legend} counts={counts} hidden={hidden} onToggle={toggle} />
        <span class="footnote" role="status">
          {ring && `${plural(near.length, about.layouts[block.table].noun)} in the ring`}
        </span>
      </div>
      <div ref={ref} class="field" style={{ height: `${HEIGHT}px` }}>
        {width > 0 && (
          <Dots {...{ places, layers, colors, width }} lit={block.landmarks[lit ?? -1]?.members} />
        )}
        <svg aria-hidden="true">
          {ring && <circle cx={ring[0]} cy={ring[1]} r={radius} />}
          {trail.current && <polygon points={trail.current.join(" ")} />}
        </svg>
        <div
          class="lasso"
          role="application"
          aria-label="Map"
          aria-description={KEYS}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it has keys of its own
          tabIndex={0}
          {...{ onPointerDown, onPointerMove, onPointerUp, onKeyDown }}
          onPointerLeave={stop}
          onPointerCancel={stop}
          onBlur={stop}
          onFocus={({ currentTarget }) => currentTarget.matches(":focus-visible") && aim(start())}
        >
          <span class="footnote">{KEYS}</span>
        </div>
        {block.landmarks.map(({ number, name, opens, count }, position) => (
          <button
            key={number}
            type="button"
            class="landmark"
            style={{ left: `${spots[position][0]}px`, top: `${spots[position][1]}px` }}
            aria-label={`Mode ${number}: ${name}`}
            data-count={count}
            data-tip={name}
            data-tip-action={invitation(about, opens, count)}
            onPointerEnter={() => light(position)}
            onPointerLeave={() => light(null)}
            onFocus={() => light(position)}
            onBlur={() => light(null)}
            onClick={() => set({ selection_filter: opens })}
          >
            {number}
          </button>
        ))}
        {ring && near.length > 0 && (
          <Preview
            table={block.table}
            row={block.rows[near.reduce(closer)]}
            side={ring[0] > width / 2 ? "left" : "right"}
          />
        )}
      </div>
    </Frame>
  );
}
