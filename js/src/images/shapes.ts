// Turns the rows of a panel's tables into shapes to draw.
import { useMemo } from "preact/hooks";
import { format, term } from "../data/format";
import type { Window } from "../data/methods";
import { equals } from "../data/query";
import type { About, Condition, Panel, Row } from "../protocol";
import { useSession } from "../shell/context";
import { useRows } from "../shell/hooks";
import { boxOf } from "./camera";

export type Shape = {
  row: Row;
  box: Window;
  truth: boolean;
  outcome: string;
  color: string;
  /** False for an object whose matching prediction carries the label for both. */
  labelled: boolean;
  focused: boolean;
};

const NEUTRAL = "#ffffff";
const KEPT = equals("outcome", "tp", "fp", "ignored");
/** `outline` holds closed rings and `skeleton` open lines, each as [x, y, x, y, …], where a geometry has them. `misplaced` holds a line from each misplaced joint to its prediction. */
const COLUMNS = "x1 y1 x2 y2 class outcome reason score iou annotation_id outline skeleton misplaced".split(
  " ",
);

const brightened = new Map<string, string>();

/** A chart's colour at full brightness: thin lines need that to stand out on a photograph. */
function onPhotograph(color: string) {
  if (!brightened.has(color)) {
    const channels = [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
    const gain = 235 / Math.max(...channels);
    brightened.set(color, `rgb(${channels.map((channel) => Math.round(20 + channel * gain))})`);
  }
  return brightened.get(color) as string;
}

function meeting([x1, y1, x2, y2]: Window): Condition[] {
  return [
    { column: "x2", low: x1 },
    { column: "y2", low: y1 },
    { column: "x1", high: x2 },
    { column: "y1", high: y2 },
  ];
}

/** The shapes of a row's image, or only those that meet a window. */
export function useShapes(panel: Panel, row: Row, window: Window | null = null) {
  const { about } = useSession();
  const image = equals("image", row.image);
  const where = [image, ...(window ? meeting(window) : [])];
  const [focusObject, focusDetection] = [row[panel.focus_object], row[panel.focus_detection]];
  const objects = useRows(panel.objects ? { table: panel.objects, where } : null, COLUMNS);
  const legend = about.layouts[panel.detections]?.legend;
  const kept = useRows(
    panel.detections ? { table: panel.detections, where: legend ? where : [...where, KEPT] } : null,
    COLUMNS,
  );
  // The prediction in focus is drawn even if the confidence or the cap drops it.
  const hasFocus = typeof focusDetection === "number" && focusDetection >= 0;
  const focusQuery = { table: panel.detections, where: [image, equals("row", focusDetection)] };
  const focus = useRows(panel.detections && hasFocus ? focusQuery : null, COLUMNS);

  // An answer still on its way may be for another image, whose shapes must not land on this one.
  const [truths, predictions, extra] = [objects, kept, focus].map((answer) =>
    answer.params?.query.where?.[0].values?.[0] === row.image ? answer.rows : null,
  );
  const shapes = useMemo(() => {
    const shape = (of: Row, truth: boolean): Shape => ({
      row: of,
      box: boxOf(of),
      truth,
      outcome: of.outcome as string,
      color: truth && panel.neutral ? NEUTRAL : onPhotograph(term(about, of.outcome).color || NEUTRAL),
      labelled: of.class !== "" && !(truth && panel.detections && of.outcome === "tp"),
      focused: of.row === (truth ? focusObject : focusDetection),
    });
    const dropped = (extra ?? []).filter((one) => !predictions?.some((other) => other.row === one.row));
    return [
      ...(truths ?? []).map((of) => shape(of, true)),
      ...[...(predictions ?? []), ...dropped].map((of) => shape(of, false)),
    ];
  }, [truths, predictions, extra, about, panel, focusObject, focusDetection]);
  return { shapes, pending: objects.pending || kept.pending || focus.pending };
}

export const linesOf = ({ row }: Shape) => row as { outline?: number[][]; skeleton?: number[][] };

export function labelOf({ row }: Shape) {
  return typeof row.score === "number" ? `${row.class} ${row.score.toFixed(2)}` : String(row.class);
}

export function describe(about: About, { row, truth }: Shape) {
  const facts = [row.outcome, row.reason].filter(Boolean).map((key) => term(about, key).label);
  if (typeof row.score === "number") facts.push(`score ${format(row.score, "score")}`);
  if (typeof row.iou === "number") facts.push(`${term(about, "iou").label} ${format(row.iou, "score")}`);
  if (row.class === "") return facts.join(" · ");
  return `${truth ? "Truth" : "Prediction"}: ${row.class} · ${facts.join(" · ")}`;
}

/** The smallest shape under an image point. */
export function shapeAt(shapes: Shape[], x: number, y: number) {
  const area = ({ box }: Shape) => (box[2] - box[0]) * (box[3] - box[1]);
  const under = shapes.filter(({ box }) => x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3]);
  return under.sort((a, b) => area(a) - area(b))[0];
}
