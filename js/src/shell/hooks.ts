import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Cancelled, type Client, keyOf } from "../data/client";
import type { Methods } from "../data/methods";
import { toRows } from "../data/query";
import type { Query } from "../protocol";
import { useSession } from "./context";

type Answered<M extends keyof Methods> = {
  params?: Methods[M][0];
  value?: Methods[M][1];
  error?: string;
  cancelled?: boolean;
};

/**
 * The newest answer, with the parameters that it answers. While `pending`, that is an earlier one: a drag
 * then paints as fast as the kernel answers, and never out of order.
 */
export function useAnswer<M extends keyof Methods>(
  { client, epoch }: { client: Client; epoch: number },
  method: M,
  params: Methods[M][0] | null,
): Answered<M> & { pending: boolean; retry(): void } {
  const [attempt, setAttempt] = useState(0);
  const key = params && `${epoch} ${attempt} ${keyOf(method, params)}`;
  const latest = useRef<Answered<M> & { key?: string | null; turn: number }>({ turn: 0 });
  const turns = useRef(0);
  const [, repaint] = useState(0);

  const known = params && latest.current.key !== key ? client.peek(method, params) : undefined;
  if (params && known) latest.current = { key, params, value: known, turn: ++turns.current };

  useLayoutEffect(() => {
    if (!params || latest.current.key === key) {
      latest.current.turn = ++turns.current; // what is still under way is no longer wanted
      return;
    }
    const [turn, interest] = [++turns.current, new AbortController()];
    const show = (answer: Answered<M>) => {
      if (turn < latest.current.turn) return;
      latest.current = { key, params, turn, ...answer };
      repaint(turn);
    };
    client.call(method, params, interest.signal).then(
      (value) => show({ value }),
      (error) => show({ error: error.message, cancelled: error instanceof Cancelled }),
    );
    return () => interest.abort();
  }, [key]);

  const retry = () => setAttempt(attempt + 1);
  return { ...(params && latest.current), pending: !!params && latest.current.key !== key, retry };
}

export function useCall<M extends keyof Methods>(method: M, params: Methods[M][0] | null) {
  return useAnswer(useSession(), method, params);
}

/** Rows of a query at the state on screen; all of them without a `limit`. */
export function useRows(query: Query | null, columns: string[], offset = 0, limit: number | null = null) {
  const { state } = useSession();
  // Tables do not depend on the section, so leaving it out lets sections share answers.
  const params = query && { state: { ...state, section: "" }, query, columns, offset, limit };
  const answer = useCall("rows", params);
  const rows = useMemo(() => (answer.value ? toRows(answer.value.columns) : []), [answer.value]);
  return { ...answer, rows, total: answer.value?.total };
}

/** An element's size in CSS pixels; zero until it is in the page. */
export function useSize(ref: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = element;
      // A notebook hides cells that scroll out of sight. What they drew is still right when they return.
      if (width) setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    measure();
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

/** Takes the keyboard while mounted, and gives it back to where it was. */
export function useFocus(ref: RefObject<HTMLElement | null>) {
  useLayoutEffect(() => {
    const root = ref.current?.getRootNode() as ShadowRoot;
    const before = root.activeElement as HTMLElement | null;
    // What Python opens must not pull the cursor out of the cell being typed in.
    if (!before) return;
    ref.current?.focus({ preventScroll: true });
    return () => {
      const fallback = root.querySelector<HTMLElement>(".shell");
      fallback?.focus({ preventScroll: true });
      requestAnimationFrame(() => before.focus({ preventScroll: true }));
    };
  }, [ref]);
}
