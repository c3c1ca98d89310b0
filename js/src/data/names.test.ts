import { expect, test } from "vitest";
import { distinguished } from "./names";

const all = (...names: string[]) => names.map((name) => distinguished(name, names));

test("runs that differ in the middle keep what differs", () => {
  const run = (rate: string, size: number) =>
    `yolov8_large_coco_lr=${rate}_imgsz${size}_mosaic_final_best.pt`;
  expect(all(run("0.01", 640), run("0.02", 640), run("0.02", 960))).toEqual([
    "…lr=0.01_imgsz640…",
    "…lr=0.02_imgsz640…",
    "…lr=0.02_imgsz960…",
  ]);
});

test("names that are short, or differ at an end, stay whole", () => {
  const names = ["net_a_final", "net_b_final", "a_long_name_of_a_run_seed1", "a_long_name_of_a_run_seed2"];
  expect(all(...names)).toEqual(names);
});

test("a name that only lacks a word stays whole", () => {
  const [plain, flipped] = ["detector_baseline_coco_best", "detector_baseline_flip_coco_best"];
  expect(all(plain, flipped)).toEqual([plain, "…flip…"]);
});
