import { expect, test } from "vitest";
import { encloses, type Point, spreadOut } from "./lasso";

const BENT: Point[] = [
  [0, 0],
  [10, 0],
  [10, 4],
  [4, 4],
  [4, 10],
  [0, 10],
];

test("a lasso holds what it winds around, once or twice", () => {
  for (const outline of [BENT, [...BENT, ...BENT], [...BENT].reverse()]) {
    const points: Point[] = [
      [2, 8],
      [8, 2],
      [8, 8],
      [-1, 2],
    ];
    expect(points.map((point) => encloses(outline, point))).toEqual([true, true, false, false]);
  }
});

test("landmarks in one place are moved apart", () => {
  expect(
    spreadOut(
      [
        [5, 50],
        [5, 50],
        [90, 50],
      ],
      20,
      100,
    ),
  ).toEqual([
    [5, 50],
    [5, 70],
    [90, 50],
  ]);
});
