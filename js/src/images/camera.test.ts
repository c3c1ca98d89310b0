import { expect, test } from "vitest";
import { around, toImage, visible, zoomed } from "./camera";

const size = { width: 200, height: 100 };

test("zooming keeps the point under the cursor in place", () => {
  const camera = { x: 40, y: 30, scale: 2 };
  expect(toImage(zoomed(camera, size, 4, 10, 90), size, 10, 90)).toEqual(toImage(camera, size, 10, 90));
});

test("a crop at the corner holds its box and stays inside the image", () => {
  const [x1, y1, x2, y2] = visible(around([0, 0, 50, 50], [0, 0, 640, 480], size), size);
  expect([Math.abs(x1), Math.abs(y1)]).toEqual([0, 0]);
  expect(Math.min(x2, y2)).toBeGreaterThan(50);
});
