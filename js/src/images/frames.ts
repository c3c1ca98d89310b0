// Stepping through the frames of a video in the viewer.
import { equals } from "../data/query";
import type { Row } from "../protocol";
import { useSession, type Viewing } from "../shell/context";
import { useRows } from "../shell/hooks";

const IMAGES = "images";
export const SEQUENCE = "video:sequence";
export const FRAME = "video:frame";

/**
 * For a row on a frame of video: what goes to the frame before and after it, where there is one.
 * A step leaves the list that was open for that of the sequence's frames.
 */
export function useFrameSteps(viewing: Viewing, row: Row | undefined, scene: string) {
  const { about, view } = useSession();
  const sequence = row?.[SEQUENCE];
  const isFrame = typeof sequence === "number" && IMAGES in about.layouts;
  const query = isFrame ? { table: IMAGES, where: [equals(SEQUENCE, sequence)], sort: FRAME } : null;
  const { rows, pending } = useRows(query, ["image"]);
  if (!query) return null;
  // Within that list, the position is ahead of the row while a key is held down.
  const isOpen = JSON.stringify(viewing.query) === JSON.stringify(query);
  const here = isOpen ? viewing.position : pending ? -1 : rows.findIndex(({ image }) => image === row?.image);
  const kept = scene in about.layouts[IMAGES].scenes ? scene : undefined;
  const to = (position: number) =>
    here >= 0 && rows[position] ? () => view({ query, position, scene: kept }) : undefined;
  return { previous: to(here - 1), next: to(here + 1) };
}
