// Who gets a key, the widget or the notebook, and keeping the focus where keys still work.
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** Steps to the right and down. */
export const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const TEXT_EDITING = /^([acvxyz]|Arrow.*|Home|End|Backspace|Delete)$/i; // with Ctrl or Cmd
const MOVING = /^(Arrow|Page|Home$|End$)/;
const NATIVE = /^(Tab|Enter| |Escape|Shift|Control|Alt|Meta)$/;

const isSlider = (target: unknown) => target instanceof HTMLInputElement && target.type === "range";
const takesText = (target: unknown) =>
  target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && !isSlider(target));

/** Saving, running the cell and the like. Plain keys stay here: "d d" must not delete the cell. */
export function isForNotebook(event: KeyboardEvent) {
  if (event.defaultPrevented) return false;
  if (event.key === "Enter") return event.shiftKey || event.ctrlKey || event.metaKey;
  return (event.ctrlKey || event.metaKey) && !(takesText(event.target) && TEXT_EDITING.test(event.key));
}

/** Whether the control that has the focus has its own use for this key. */
export function isForControl({ key, target }: KeyboardEvent) {
  return NATIVE.test(key) || takesText(target) || (isSlider(target) && MOVING.test(key));
}

const canHoldFocus = (element: HTMLElement) =>
  element.isConnected && !element.matches(":disabled") && !element.closest("[inert]");

/**
 * A control that is removed or disabled drops the focus out of the widget, and the next key would reach the
 * notebook. The focus goes instead to the control that replaced it, or else to what remains around it.
 */
export function useFocusKeeper(ref: RefObject<HTMLElement | null>) {
  useLayoutEffect(() => {
    const shell = ref.current as HTMLElement;
    const root = shell.getRootNode() as ShadowRoot;
    let held: HTMLElement[] = []; // the element that has the focus, then its ancestors

    const recover = () => {
      const [lost, ...ancestors] = held;
      if (!lost) return;
      if (canHoldFocus(lost)) {
        if (root.activeElement !== lost) held = []; // the reader went elsewhere
        return;
      }
      const around = ancestors.find(canHoldFocus);
      if (!around) return;
      const name = lost.getAttribute("aria-label");
      const namesakes = name
        ? around.querySelectorAll<HTMLElement>(`[aria-label="${CSS.escape(name)}"]`)
        : [];
      const next = [...namesakes].find(canHoldFocus) ?? around;
      if (next.tabIndex < 0) next.tabIndex = -1;
      next.focus({ preventScroll: true });
    };
    const hold = (event: Event) => {
      const path = event.composedPath() as HTMLElement[];
      held = path.slice(0, path.indexOf(shell) + 1);
    };
    const release = (event: FocusEvent) => {
      if (event.relatedTarget) held = [];
      else queueMicrotask(recover); // Chromium says so just before it removes the element
    };

    const listening = new AbortController();
    shell.addEventListener("focusin", hold, { signal: listening.signal });
    shell.addEventListener("focusout", release, { signal: listening.signal });
    const observer = new MutationObserver(recover);
    observer.observe(shell, { subtree: true, childList: true, attributeFilter: ["disabled", "inert"] });
    return () => {
      listening.abort();
      observer.disconnect();
    };
  }, [ref]);
}
