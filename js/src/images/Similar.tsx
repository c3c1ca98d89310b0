// More like this: asks the kernel for look-alikes, and opens them as the selection.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Frame } from "../blocks/Frame";
import { Cancelled } from "../data/client";
import type * as Protocol from "../protocol";
import { useSession } from "../shell/context";

type Wanted = { query: Protocol.Query } | { words: string };

/** An answer is dropped once `subject` is another, a newer search has begun, or the reader has moved on. */
export function useSimilar(subject: string) {
  const { client, state, store, view } = useSession();
  const [status, setStatus] = useState({ running: "", problem: "" });
  const turns = useRef(0);
  useLayoutEffect(() => {
    setStatus({ running: "", problem: "" });
    return () => void turns.current++;
  }, [subject]);

  const find = async (wanted: Wanted) => {
    const running = JSON.stringify(wanted);
    if (running === status.running) return;
    const [turn, before] = [++turns.current, store.choices];
    setStatus({ running, problem: "" });
    const outcome = await client.act<Protocol.Filter>("similar", { state, ...wanted }).catch((e: Error) => e);
    if (turn !== turns.current) return;
    const failed = outcome instanceof Error;
    setStatus({ running: "", problem: failed && !(outcome instanceof Cancelled) ? outcome.message : "" });
    const { section, selection_filter } = store.choices;
    if (failed || section !== before.section || selection_filter !== before.selection_filter) return;
    view(null);
    store.set({ selection_filter: outcome });
  };
  const problem = status.problem && (
    <p class="banner bad similar-problem" role="alert">
      {status.problem}
    </p>
  );
  return { find, running: !!status.running, problem };
}

export function TextSearch({ block }: { block: Protocol.TextSearch }) {
  const { find, running, problem } = useSimilar("");
  const field = useRef<HTMLInputElement>(null);
  const onSubmit = (event: Event) => {
    event.preventDefault();
    const words = field.current?.value.trim();
    if (words) void find({ words });
  };
  return (
    <Frame block={block}>
      <form class="control-row" onSubmit={onSubmit}>
        <label class="dial words">
          <span class="caption">{block.label}</span>
          <input ref={field} type="text" placeholder={block.example} required />
        </label>
        <button type="submit" class="button" aria-busy={running}>
          Find
        </button>
      </form>
      {problem}
    </Frame>
  );
}
