export type Point = [x: number, y: number];

/** Whether an outline winds around a point, so that a lasso that overlaps itself leaves no holes. */
export function encloses(outline: Point[], [x, y]: Point) {
  let [turns, [ax, ay]] = [0, outline[outline.length - 1]];
  for (const [bx, by] of outline) {
    if (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)) turns += by > ay ? 1 : -1;
    ax = bx;
    ay = by;
  }
  return turns !== 0;
}

export const distance = (a: Point, b: Point) => Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2);

/** Moves each point down until it is `gap` clear of those before it, coming round to the top at `bottom`. */
export function spreadOut(points: Point[], gap: number, bottom: number) {
  const placed: Point[] = [];
  for (let [x, y] of points) {
    const isTaken = () => placed.some((other) => distance(other, [x, y]) < gap);
    for (let tries = 0; tries < bottom && isTaken(); tries++) y = y + 1 > bottom ? gap / 2 : y + 1;
    placed.push([x, y]);
  }
  return placed;
}
