// Paints pictures, shapes and labels on a canvas. Truth is dashed and predictions are solid.

import type { Region, Window } from "../data/methods";
import { type Camera, onCanvas, type Project, type Size, toCanvas, visible } from "./camera";
import { MOST_LABELS, placeLabels } from "./labels";
import { linesOf, type Shape } from "./shapes";
import { inSight, sketch } from "./sketch";

export type Scene = {
  camera: Camera;
  frame: Window | null;
  /** Coarsest first. */
  regions: (Region | undefined)[];
  shapes: Shape[];
  labels: "all" | "focused" | "none";
  highlighted?: Shape;
  /** Parts of the canvas that something lies over, which labels avoid. */
  covered?: Window[];
};
type Context = CanvasRenderingContext2D;

const BLANK = "#2b303b";
const MISPLACED = "#ffc233";
const CROWDED = 1500; // past this many visible shapes, they are drawn plainly to stay fluid

function trace(path: Path2D, shape: Shape, project: Project) {
  const { outline, skeleton } = linesOf(shape);
  const follow = (points: number[]) => {
    for (let i = 0; i < points.length; i += 2)
      path[i ? "lineTo" : "moveTo"](...project(points[i], points[i + 1]));
  };
  for (const ring of outline ?? []) {
    follow(ring);
    path.closePath();
  }
  for (const line of skeleton ?? []) {
    follow(line);
    for (let i = 0; i < line.length; i += 2) {
      const [x, y] = project(line[i], line[i + 1]);
      path.moveTo(x + 1.5, y);
      path.arc(x, y, 1.5, 0, 2 * Math.PI);
    }
  }
  if (!outline?.length && !skeleton?.length) path.rect(...onCanvas(shape.box, project));
}

function strokeShapes(context: Context, shapes: Shape[], project: Project, width: number, alpha: number) {
  const paths = new Map<string, { path: Path2D; like: Shape }>();
  for (const shape of shapes) {
    const style = `${shape.truth}${shape.color}${shape.outcome}`;
    const group = paths.get(style) ?? { path: new Path2D(), like: shape };
    paths.set(style, group);
    trace(group.path, shape, project);
  }
  for (const { path, like } of paths.values()) {
    const dashes = like.truth ? [2.6 * width + 1, 1.8 * width + 1] : [];
    // A dark edge keeps a line visible on any photograph. A miss has no solid prediction to draw the eye,
    // and its violet is dark, so it lies on an unbroken white line instead.
    const isMiss = like.outcome === "fn";
    const edge = { strokeStyle: "#000", lineWidth: width + (isMiss ? 2.2 : 1.6) };
    context.setLineDash(isMiss ? [] : dashes);
    Object.assign(context, { ...edge, globalAlpha: (isMiss ? 0.6 : 0.35) * alpha });
    context.stroke(path);
    if (isMiss) {
      Object.assign(context, { strokeStyle: "#fff", lineWidth: width, globalAlpha: alpha });
      context.stroke(path);
    }
    context.setLineDash(dashes);
    Object.assign(context, { strokeStyle: like.color, lineWidth: width, globalAlpha: alpha });
    context.stroke(path);
  }
  context.setLineDash([]);
  context.globalAlpha = 1;
}

/** A ring round each predicted joint that is far off, with a line to where it belongs. */
function ringMisplacedJoints(context: Context, shapes: Shape[], project: Project, radius: number) {
  const path = new Path2D();
  for (const line of shapes.flatMap(({ row }) => (row.misplaced ?? []) as number[][])) {
    const [x, y] = project(line[2], line[3]);
    path.moveTo(...project(line[0], line[1]));
    path.lineTo(x, y);
    path.moveTo(x + radius, y);
    path.arc(x, y, radius, 0, 2 * Math.PI);
  }
  Object.assign(context, { strokeStyle: "#0008", lineWidth: 4 }).stroke(path);
  Object.assign(context, { strokeStyle: MISPLACED, lineWidth: 2 }).stroke(path);
}

export function paint(canvas: HTMLCanvasElement, size: Size, scene: Scene) {
  const context = canvas.getContext("2d") as Context;
  const project: Project = (x, y) => toCanvas(scene.camera, size, x, y);
  canvas.width = Math.round(size.width * devicePixelRatio);
  canvas.height = Math.round(size.height * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineJoin = "round";
  context.imageSmoothingQuality = "medium";
  context.fillStyle = BLANK;
  if (scene.frame) context.fillRect(...onCanvas(scene.frame, project));
  for (const region of scene.regions) {
    if (region?.picture) context.drawImage(region.picture, ...onCanvas(region.window, project));
  }

  const seen = inSight(scene.shapes, visible(scene.camera, size), CROWDED);
  const focused = (seen ?? scene.shapes).filter((shape) => shape.focused || shape === scene.highlighted);
  const small = size.width < 300;
  const fading = !focused.some((shape) => shape.focused) ? 1 : small ? 0.35 : 0.75;
  if (!seen) sketch(context, scene.shapes, scene.camera, size);
  else
    strokeShapes(
      context,
      seen.filter((s) => !focused.includes(s)),
      project,
      small || fading < 1 ? 1.2 : 1.8,
      fading,
    );
  strokeShapes(context, focused, project, small ? 2 : 2.6, 1);
  ringMisplacedJoints(context, focused, project, small ? 5 : 8);

  const all = scene.labels === "all" && seen !== null && seen.length <= 2 * MOST_LABELS;
  const wanted = scene.labels === "none" ? [] : all ? seen : focused;
  placeLabels(
    context,
    wanted.filter((shape) => shape.labelled),
    project,
    size,
    scene.covered ?? [],
  );
  return context;
}
