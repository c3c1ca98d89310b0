import { createPortal } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { type Answer, type Call, Client } from "../data/client";
import type { Methods } from "../data/methods";
import type { Opening, State } from "../protocol";
import { useSession } from "../shell/context";
import { Icon } from "../shell/controls";
import { useFocus } from "../shell/hooks";
import { Shell } from "../shell/Shell";
import { Store } from "../shell/store";

/** The revision's calls travel within the report's. Both show the same images, so they share pictures. */
function clientWithin(outer: Client, state: State) {
  const answer = async ({ method, params }: Call): Promise<Answer> => {
    if (method === "region") return { value: await outer.call("region", params as Methods["region"][0]) };
    return outer.act<Answer>("review_revision", { state, call: { method, params } });
  };
  const failed = (error: Error) => ({ error: error.message });
  return new Client((calls) => Promise.all(calls.map((call) => answer(call).catch(failed))));
}

/** The revision's whole widget, laid over the report's. */
export function Revision({ opening, onClose }: { opening: Opening; onClose(): void }) {
  const { client: outer, state, bokeh, element } = useSession();
  const ref = useRef<HTMLElement>(null);
  const shell = element.shadowRoot?.querySelector(".shell") as HTMLElement;
  const host = useMemo(() => {
    const client = clientWithin(outer, state);
    client.remember("page", { state: opening.state }, opening.page);
    const store = Store.local(opening.state);
    return { about: opening.about, store, client, bokeh, element, exportNote: null };
  }, [opening]);
  useFocus(ref);
  useLayoutEffect(() => {
    const covered = [...shell.children].filter((child) => child !== ref.current) as HTMLElement[];
    for (const child of covered) child.inert = true;
    return () => {
      for (const child of covered) child.inert = false;
    };
  }, [shell]);

  return createPortal(
    <section ref={ref} class="revision" aria-label="Revision" tabIndex={-1}>
      <div class="bar">
        <button type="button" class="button action" onClick={onClose}>
          <Icon name="left" />
          Back to the review
        </button>
        <span class="footnote">The same predictions, against the original labels and the edited ones.</span>
      </div>
      <Shell host={host} />
    </section>,
    shell,
  );
}
