// The review's state in Python, and the way to change it. detviz/widgets/report/actions.py answers.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Client } from "../data/client";
import type { Undone } from "../protocol";
import { useSession } from "../shell/context";
import { useCall } from "../shell/hooks";

export type Review = ReturnType<typeof useReview>;
/** A function is called when the edit's turn comes, so it can use earlier answers. Null drops the edit. */
type Params = object | (() => object | null);

const NO_NOTE = { text: "", failed: false };

/** Edits go to Python one at a time, in the order made, also after the view that made them has closed. */
class EditQueue {
  waiting = 0;
  note = NO_NOTE;
  watchers = new Set<() => void>();
  last: Promise<unknown> = Promise.resolve();

  add(work: () => Promise<void>) {
    this.set(this.waiting ? this.note : NO_NOTE, 1);
    this.last = this.last
      .then(work)
      .catch((error: Error) => this.set({ text: error.message, failed: true }))
      .finally(() => this.set(this.note, -1));
  }

  set(note: typeof NO_NOTE, more = 0) {
    this.note = note;
    this.waiting += more;
    for (const watcher of this.watchers) watcher();
  }
}

const queues = new WeakMap<Client, EditQueue>();

export function useReview() {
  const { client, state } = useSession();
  const { value, error, pending } = useCall("review_status", { state: { ...state, section: "" } });
  const queue = queues.get(client) ?? new EditQueue();
  queues.set(client, queue);
  const [, repaint] = useState({});
  useLayoutEffect(() => {
    const watcher = () => repaint({});
    queue.watchers.add(watcher);
    return () => {
      queue.watchers.delete(watcher);
      if (!queue.waiting) queue.set(NO_NOTE); // it has been seen
    };
  }, [queue]);

  const send = <Result>(action: string, params: object) =>
    client.act<Result>(`review_${action}`, { state, ...params });
  /** An action that changes nothing, once the edits made so far are saved. */
  const ask = <Result>(action: string, params: object = {}) =>
    queue.last.then(() => send<Result>(action, params));

  /** `onDone` gets Python's answer once the edit is on disk, or undefined if it is not. */
  function save<Result>(action: string, params: Params, onDone: (answer: Result | undefined) => void) {
    queue.add(async () => {
      let answer: Result | undefined;
      try {
        const given = typeof params === "function" ? params() : params;
        if (given) answer = await send<Result>(action, given);
      } finally {
        onDone(answer);
      }
    });
  }

  const undo = (params: Params = {}, onDone?: (undone: Undone | undefined) => void) =>
    save<Undone>("undo", params, (undone) => {
      if (undone && !queue.note.failed) queue.set({ text: `Undone: ${undone.text}.`, failed: false });
      onDone?.(undone);
    });

  const problem = error || value?.problem || "";
  const [status, saving] = [problem ? undefined : value, queue.waiting > 0];
  const canUndo = saving || pending || !!status?.operations;
  return { status, problem, pending, saving, canUndo, note: queue.note, ask, save, undo };
}
