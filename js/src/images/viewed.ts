// The row that the viewer shows. A new operating point reorders its list, but the reader is looking at one
// picture and wants to see it change, so the row is followed by its identity.
import { useRef } from "preact/hooks";
import { equals } from "../data/query";
import type { Row, TableLayout } from "../protocol";
import type { Viewing } from "../shell/context";
import { useRows } from "../shell/hooks";
import { columnsOf } from "./Caption";
import { FRAME, SEQUENCE } from "./frames";

const SEARCHED = 50_000; // rows of a reordered list, in which the row's new position is looked for

/** Only where a row is, for one that its table no longer holds. What was said of it would now be false. */
function withoutVerdict(row: Row, { badges, details, why, tile }: TableLayout): Row {
  const partners = tile.map((panel) => panel.focus_detection);
  const outdated = [...badges, ...details.map((field) => field.key), why, ...partners];
  return { ...row, ...Object.fromEntries(outdated.map((column) => [column, null])), row: row.row };
}

/** `position` is where the row now stands in its list, or null if it has left. */
export function useViewedRow(viewing: Viewing, layout: TableLayout) {
  const { query, position } = viewing;
  const { identity } = layout;
  // The editor finds a row's label by its annotation_id.
  const columns = [...columnsOf(layout), SEQUENCE, FRAME, "annotation_id"];
  const listed = useRows(query, columns, position, 1);
  const pinned = useRef<{ viewing: Viewing; row: Row } | null>(null);
  if (pinned.current?.viewing !== viewing && !listed.pending && listed.rows[0]) {
    pinned.current = { viewing, row: listed.rows[0] };
  }
  const [row, current] = [pinned.current?.row, pinned.current?.viewing === viewing];
  const isSame = (other?: Row) => other?.[identity] === row?.[identity];

  const where = row && [equals("image", row.image), equals(identity, row[identity])];
  const followed = useRows(where ? { table: query.table, where } : null, columns);
  const isGone = row && !followed.pending && followed.total === 0;
  const hasMoved = current && !listed.pending && !isSame(listed.rows[0]);
  const list = useRows(hasMoved ? query : null, [identity], 0, SEARCHED);
  const found =
    hasMoved && !list.pending
      ? list.rows.findIndex(isSame)
      : Math.min(position, (listed.total ?? Infinity) - 1);
  return {
    row: isGone ? withoutVerdict(row, layout) : (followed.rows.find(isSame) ?? row),
    position: found < 0 ? null : found,
    current,
    total: listed.total ?? 0,
    error: listed.error,
  };
}
