import { format, heading, term } from "../data/format";
import { distinguished } from "../data/names";
import type { Field, Panel, Row, TableLayout } from "../protocol";
import { useSession } from "../shell/context";
import { defined, Swatch } from "../shell/controls";

/** Every column that a tile or the viewer reads from a row. */
export function columnsOf(source: TableLayout) {
  const panels = [source.tile, ...Object.values(source.scenes)].flat();
  const focus = panels.flatMap((panel) => [panel.focus_object, panel.focus_detection]);
  const others = panels.flatMap(({ image }) => (image ? [image, `${image}_width`, `${image}_height`] : []));
  const place = "image file_name image_width image_height x1 y1 x2 y2".split(" ");
  const told = [
    source.title,
    source.why,
    source.place,
    source.identity,
    ...source.badges,
    ...source.details.map((field) => field.key),
  ];
  return [...new Set([...place, ...focus, ...others, ...told])].filter(Boolean);
}

/** The row as a panel sees it, which may show another image than the row's own. */
export function rowFor({ image }: Panel, row: Row): Row {
  if (!image) return row;
  return {
    ...row,
    image: row[image],
    image_width: row[`${image}_width`],
    image_height: row[`${image}_height`],
  };
}

/** Within a tile, which is a button itself, it is not `focusable`. */
export function Badge({ source, row, focusable }: { source: TableLayout; row: Row; focusable?: boolean }) {
  const { about } = useSession();
  const key = source.badges.map((column) => row[column]).find(Boolean);
  if (!key) return null;
  const { label, hint, color } = term(about, key);
  return (
    <span class="badge" data-tip={hint || undefined} {...(focusable && defined(hint))}>
      <Swatch color={color} />
      {label}
    </span>
  );
}

export function Details({ fields, row }: { fields: Field[]; row: Row }) {
  const { about } = useSession();
  const known = fields.filter((field) => (row[field.key] ?? null) !== null);
  const labels = fields.map((field) => heading(about, field).label);
  if (!known.length) return null;
  return (
    <span class="details">
      {known.map((field) => (
        <span key={field.key}>
          {distinguished(heading(about, field).label, labels)} <b>{format(row[field.key], field.format)}</b>
        </span>
      ))}
    </span>
  );
}
