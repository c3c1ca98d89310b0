// Moving, resizing and drawing a box by keyboard.
import type { Window } from "../data/methods";
import { ARROWS } from "../shell/keyboard";
import { dragged, type Grip, type Point } from "./boxes";
import type { Draft, Sight } from "./Canvas";
import type { Keys } from "./keys";

// In screen pixels, so that zooming in makes the steps finer.
const [STEP, LONG_STEP, NEW_BOX] = [2, 20, 80];
const PARTS: { grip: Grip; name: string }[] = [
  { grip: [0, 0], name: "the box" },
  { grip: [-1, -1], name: "the top left corner" },
  { grip: [1, 1], name: "the bottom right corner" },
];

export function nudgingHint(part: number) {
  const [held, next] = [part, (part + 1) % PARTS.length].map((at) => PARTS[at].name);
  return `Arrows move ${held}, faster with Shift. M takes ${next}, Enter saves and Esc cancels.`;
}

/** A box to start drawing from, in the middle of what is in sight. */
export function middleBox({ camera: { x, y, scale }, frame }: Sight): Window {
  const side = NEW_BOX / scale;
  return dragged([0, 0, side, side], [0, 0], [x - side / 2, y - side / 2], frame);
}

export function nudgingKeys(draft: Draft, sight: () => Sight, onDraft: (draft: Draft) => void): Keys {
  const part = draft.part ?? 0;
  const nudge =
    ([x, y]: Point) =>
    ({ shiftKey }: KeyboardEvent) => {
      const step = (shiftKey ? LONG_STEP : STEP) / sight().camera.scale;
      const box = dragged(draft.box, PARTS[part].grip, [x * step, y * step], sight().frame);
      onDraft({ ...draft, box });
    };
  return {
    ...Object.fromEntries(
      Object.entries(ARROWS).map(([name, direction]) => [name.toLowerCase(), nudge(direction)]),
    ),
    m: () => onDraft({ ...draft, part: (part + 1) % PARTS.length }),
  };
}
