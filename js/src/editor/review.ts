// The review's state in Python, and the way to change it. detviz/widgets/report/actions.py answers.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSession } from "../shell/context";
import { useCall } from "../shell/hooks";

export type Review = ReturnType<typeof useReview>;
type Undone = { text: string; position: number | null };

export function useReview() {
  const { client, state } = useSession();
  const { value, error, pending } = useCall("review_status", { state: { ...state, section: "" } });
  const [acting, setActing] = useState("");
  const [note, setNote] = useState({ text: "", failed: false });
  const underWay = useRef(false);

  /** Resolves once Python has done it. While one action is under way, others are refused. */
  async function act<Result>(action: string, params: object = {}): Promise<{ value: Result } | null> {
    if (underWay.current) return null;
    underWay.current = true;
    setActing(action);
    setNote({ text: "", failed: false });
    try {
      return { value: await client.act<Result>(`review_${action}`, { state, ...params }) };
    } catch (problem) {
      setNote({ text: (problem as Error).message, failed: true });
      return null;
    } finally {
      underWay.current = false;
      setActing("");
    }
  }

  async function undo(params: object = {}) {
    const undone = (await act<Undone>("undo", params))?.value;
    if (undone) setNote({ text: `Undone: ${undone.text}.`, failed: false });
    return undone;
  }

  const problem = error || value?.problem || "";
  return { status: problem ? undefined : value, problem, pending, acting, note, act, undo };
}

/** Shortcuts for as long as a part of the viewer is mounted. Ctrl+Z counts as "u". */
export function useKeys(inside: RefObject<HTMLElement | null>, keys: Record<string, (() => void) | false>) {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const viewer = inside.current?.closest(".viewer") as HTMLElement;
    const listening = new AbortController();
    const onKeyDown = (event: KeyboardEvent) => {
      const [key, held] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
      const action = latest.current[held ? (key === "z" && !event.shiftKey ? "u" : "") : key];
      if (!action || event.altKey || event.target instanceof HTMLSelectElement) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) action(); // a key held down must not decide what nobody has seen
    };
    // A button that disables itself would drop the focus, and the next key would reach the notebook.
    const onClick = (event: Event) =>
      event.composedPath().some((part) => part instanceof HTMLButtonElement) &&
      viewer.focus({ preventScroll: true });
    viewer.addEventListener("keydown", onKeyDown, { signal: listening.signal });
    viewer.addEventListener("click", onClick, { signal: listening.signal, capture: true });
    return () => listening.abort();
  }, [inside]);
}
