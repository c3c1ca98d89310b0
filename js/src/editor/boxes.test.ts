import { expect, test } from "vitest";
import type { Window } from "../data/methods";
import { dragged, gripAt } from "./boxes";

const BOX: Window = [10, 20, 50, 80];
const FRAME: Window = [0, 0, 100, 100];

test("a point holds the sides near it", () => {
  expect(gripAt(BOX, [9, 81], 2)).toEqual([-1, 1]);
  expect(gripAt(BOX, [30, 21], 2)).toEqual([0, -1]);
  expect(gripAt(BOX, [30, 50], 100)).toEqual([0, 0]);
  expect(gripAt(BOX, [5, 50], 2)).toBeNull();
});

test("a moved box keeps its size at the image's edge", () => {
  expect(dragged(BOX, [0, 0], [-30, 90], FRAME)).toEqual([0, 40, 40, 100]);
});

test("a resized box changes only the sides held, and turns over", () => {
  expect(dragged(BOX, [1, 0], [5.126, 9], FRAME)).toEqual([10, 20, 55.13, 80]);
  expect(dragged(BOX, [-1, 1], [60, 500], FRAME)).toEqual([50, 20, 70, 100]);
});
