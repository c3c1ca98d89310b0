import { useState } from "preact/hooks";
import { Cancelled } from "../data/client";
import type * as Protocol from "../protocol";
import { useSession } from "../shell/context";
import { Message } from "../shell/controls";
import { Frame } from "./Frame";

/** The shell shows the progress of the work, and lets the reader cancel it. */
export function Action({ block }: { block: Protocol.Action }) {
  const { client, state, store } = useSession();
  const [running, setRunning] = useState(false);
  const [problem, setProblem] = useState("");
  const run = async () => {
    if (running) return;
    setRunning(true);
    setProblem("");
    try {
      await client.act(block.method, { state });
      // A reader who has moved on meanwhile is left where they are.
      if (store.choices.section === state.section) store.set(block.then_sets);
    } catch (error) {
      if (!(error instanceof Cancelled)) setProblem((error as Error).message);
    }
    setRunning(false);
  };
  return (
    <Frame block={{ ...block, note: "" }}>
      <div class="control-row">
        <button type="button" class="button" aria-disabled={running} onClick={run}>
          {block.label}
        </button>
        <span class="footnote">{block.note}</span>
      </div>
      {problem && <Message tone="bad">{problem}</Message>}
    </Frame>
  );
}
