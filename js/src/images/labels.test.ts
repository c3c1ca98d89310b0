import { expect, test } from "vitest";
import { placesFor } from "./labels";
import type { Shape } from "./shapes";

const firstPlace = (row: object) =>
  placesFor({ row, box: [0, 100, 200, 300] } as Shape, (x, y) => [x, y], 40)[0];

test("a box's label is at its corner, and a mask's or a skeleton's is over its highest point", () => {
  const diagonal = [0, 300, 200, 100, 190, 110];
  expect(firstPlace({})).toEqual([-1, 83]);
  expect(firstPlace({ outline: [[0, 100, 1, 101], diagonal] })).toEqual([180, 83]);
  expect(firstPlace({ skeleton: [diagonal] })).toEqual([180, 83]);
});
