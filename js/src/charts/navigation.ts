import { ARROWS } from "../shell/keyboard";
import type { Box } from "./drawing";

/** The nearest cell in a direction: in the same row or column if there is one, since empty cells are skipped. */
function neighbour(cells: Box[], from: number, [across, down]: [number, number]) {
  const ahead = cells.flatMap((cell, position) => {
    const [x, y] = [Math.round(cell.left - cells[from].left), Math.round(cell.top - cells[from].top)];
    const [along, aside] = [x * across + y * down, Math.abs(x * down + y * across)];
    return along > 0 ? [{ position, along, aside }] : [];
  });
  return ahead.sort((a, b) => a.aside - b.aside || a.along - b.along)[0]?.position ?? from;
}

/** The position of the mark that a key moves to, if it is a key that moves. */
export function markAfterKey(key: string, marks: Box[], from: number, isGrid: boolean) {
  const arrow = ARROWS[key];
  if (arrow && isGrid) return neighbour(marks, from, arrow);
  const inOrder: Record<string, number> = {
    Home: 0,
    End: marks.length,
    PageUp: from - 1,
    PageDown: from + 1,
  };
  const next = arrow ? from + arrow[0] + arrow[1] : inOrder[key];
  return next === undefined ? undefined : Math.max(0, Math.min(next, marks.length - 1));
}
