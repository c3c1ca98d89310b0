import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { distinguished } from "../data/names";
import type { Panel, Row, TableLayout } from "../protocol";
import { Name, Swatch } from "../shell/controls";
import { useCall } from "../shell/hooks";
import { Badge, Details, rowFor } from "./Caption";
import { around, boxOf, fit, frameOf, type Size, union, visible } from "./camera";
import { paint } from "./paint";
import { useShapes } from "./shapes";

type PictureProps = { panel: Panel; title: string; row: Row; crop: boolean; size: Size };

function Picture({ panel, title, row: listed, crop, size }: PictureProps) {
  const row = useMemo(() => rowFor(panel, listed), [panel, listed]);
  const ref = useRef<HTMLCanvasElement>(null);
  const cropCamera = crop ? around(boxOf(row), frameOf(row), size) : null;
  const window = cropCamera && visible(cropCamera, size);
  const long_side = 64 * Math.ceil((size.width * devicePixelRatio) / 64);
  const region = useCall("region", { image: row.image as number, window, long_side });
  const { shapes, pending } = useShapes(panel, row, window);

  useLayoutEffect(() => {
    if (!region.value && !shapes.length && region.pending) return;
    const pictured = region.value?.picture && !crop ? region.value.window : null;
    const frame = frameOf(row) ?? pictured;
    const camera =
      cropCamera ?? fit(frame ?? union([[0, 0, 1, 1], ...shapes.map((shape) => shape.box)]), size);
    const scene = { camera, frame, regions: [region.value], shapes, labels: "focused" as const };
    paint(ref.current as HTMLCanvasElement, size, scene);
  }, [region.value, region.pending, shapes, row, size.width, size.height]);

  return (
    <span
      class="picture"
      style={{ width: `${size.width}px` }}
      data-tip={region.value?.problem || undefined}
      aria-busy={pending || region.pending}
    >
      {panel.title && (
        <span class="panel-title">
          <Swatch color={panel.color} />
          <Name text={title} />
        </span>
      )}
      <canvas ref={ref} style={{ width: `${size.width}px`, height: `${size.height}px` }} />
    </span>
  );
}

type TileProps = { source: TableLayout; row: Row; size: Size; left: number; top: number; onOpen(): void };

export function Tile({ source, row, size, left, top, onOpen }: TileProps) {
  const panels = source.tile.length;
  const titles = source.tile.map((panel) => panel.title);
  const each = { width: Math.floor((size.width - 2 * (panels - 1)) / panels), height: size.height };
  return (
    <button
      type="button"
      class="tile"
      style={{ left: `${left}px`, top: `${top}px`, width: `${size.width}px` }}
      onClick={onOpen}
    >
      <span class="pictures">
        {source.tile.map((panel, position) => (
          <Picture
            key={position}
            panel={panel}
            title={distinguished(panel.title, titles)}
            row={row}
            crop={source.crops}
            size={each}
          />
        ))}
      </span>
      <span class="line">
        <span class="name">
          <Name text={String(row[source.title] ?? "")} />
        </span>
        {source.crops && <Details fields={source.details.slice(0, 1)} row={row} />}
      </span>
      {source.place && (
        <span class="line">
          <span class="footnote">{String(row[source.place])}</span>
        </span>
      )}
      <span class="line">
        <Badge source={source} row={row} />
        <Details fields={source.details.slice(source.crops ? 1 : 0)} row={row} />
      </span>
    </button>
  );
}
