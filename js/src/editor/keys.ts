import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** By a key's name in lower case. False leaves the key to the viewer. */
export type Keys = Record<string, ((event: KeyboardEvent) => void) | false>;

export const viewerAround = (element: Element | null) => element?.closest(".viewer") as HTMLElement;

function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent) {
  const name = key.toLowerCase();
  if (ctrlKey || metaKey) return name === "z" && !shiftKey ? "u" : "";
  return altKey ? "" : name;
}

/**
 * Shortcuts for as long as a part of the viewer is mounted. Ctrl+Z counts as "u". Until it is `ready`,
 * letters are kept, and then take effect in turn.
 */
export function useKeys(inside: RefObject<HTMLElement | null>, keys: Keys, ready = true) {
  const latest = useRef({ keys, ready });
  latest.current = { keys, ready };
  const early = useRef<KeyboardEvent[]>([]);
  const [, repaint] = useState({});

  useLayoutEffect(() => {
    const event = ready && early.current.shift();
    if (!event) return;
    const action = keys[nameOf(event)];
    if (action) action(event);
    repaint({}); // the next key must see what this one did
  });

  useLayoutEffect(() => {
    const viewer = viewerAround(inside.current);
    const listening = new AbortController();
    const onKeyDown = (event: KeyboardEvent) => {
      const { keys, ready } = latest.current;
      const [name, isArrow] = [nameOf(event), event.key.startsWith("Arrow")];
      const isEarly = !ready && name in keys && !isArrow && name !== "escape";
      const action = isEarly ? () => early.current.push(event) : keys[name];
      const isControls =
        event.target instanceof HTMLSelectElement ||
        (event.target instanceof HTMLButtonElement && name === "enter");
      if (!action || isControls) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      if (!event.repeat || isArrow) action(event); // a key held down must not decide what nobody has seen
    };
    // A button that disables itself would drop the focus, and the next key would reach the notebook.
    const onClick = ({ target }: Event) =>
      (target as Element).closest("button") && viewer.focus({ preventScroll: true });
    viewer.addEventListener("keydown", onKeyDown, { signal: listening.signal, capture: true });
    viewer.addEventListener("click", onClick, { signal: listening.signal, capture: true });
    return () => listening.abort();
  }, [inside]);
}
