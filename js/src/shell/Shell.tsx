import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Blocks } from "../blocks/Blocks";
import { Viewer } from "../images/Viewer";
import { Activity } from "./Activity";
import { type Host, SessionContext, type Viewing } from "./context";
import { Message } from "./controls";
import { Header } from "./Header";
import { useAnswer } from "./hooks";
import { isForControl, isForNotebook, useFocusKeeper } from "./keyboard";
import { Selection } from "./Selection";
import { stateOf } from "./store";
import { Tabs } from "./Tabs";
import { Tooltip } from "./Tooltip";
import { useDarkTheme } from "./theme";

export function Shell({ host }: { host: Host }) {
  const { store, client } = host;
  const ref = useRef<HTMLDivElement>(null);
  const [choices, setChoices] = useState(store.choices);
  const [viewing, view] = useState<Viewing | null>(null);
  useFocusKeeper(ref);
  const dark = useDarkTheme(host.element);
  useLayoutEffect(() => store.subscribe(setChoices), [store]);

  const epoch = choices._epoch;
  const page = useAnswer({ client, epoch }, "page", { state: stateOf(choices) });
  const state = page.params?.state ?? stateOf(choices);
  const sections = page.value?.sections ?? host.about.sections;
  const about = useMemo(() => ({ ...host.about, sections }), [host.about, sections.join()]);
  const selection = choices.selection_filter;

  // A position in a list means nothing once the list is another one.
  const list = JSON.stringify([selection, choices.section, choices.scope]);
  useEffect(() => void (list && view(null)), [list]);

  const viewer = () => ref.current?.querySelector<HTMLElement>(":scope > .body > .viewer");
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Escape" && viewing) view(null);
    else if (event.key === "Escape" && selection) store.set({ selection_filter: null });
    if (isForNotebook(event)) return;
    event.stopPropagation();
    // The viewer's keys also work while the focus is in the header.
    const open = viewer();
    if (open && !event.composedPath().includes(open) && !isForControl(event)) {
      event.preventDefault();
      open.focus({ preventScroll: true });
      open.dispatchEvent(new KeyboardEvent("keydown", event));
    }
  };
  const onPointerUp = ({ target }: PointerEvent) => {
    // After a drag, the arrows are meant for the viewer again.
    if ((target as Element).matches("header [type=range]")) viewer()?.focus({ preventScroll: true });
  };
  const toggleFullScreen = () =>
    document.fullscreenElement ? document.exitFullscreen() : ref.current?.requestFullscreen();

  // What the viewer covers catches up with edits when it is uncovered, instead of slowing each one down.
  const uncovered = useRef(epoch);
  if (!viewing) uncovered.current = epoch;
  const session = { ...host, about, state, epoch, dark, set: store.set, view };

  return (
    <SessionContext.Provider value={session}>
      <div
        ref={ref}
        class={`shell ${dark ? "dark" : "light"} ${host.exportNote === null ? "" : "exported"}`}
        style={{ "--height": `${choices.height}px` }}
        tabIndex={-1}
        {...{ onKeyDown, onPointerUp }}
      >
        <Header choices={choices} control={page.value?.confidence_control} onFullScreen={toggleFullScreen} />
        <Activity client={client} />
        <div class={`body ${page.pending ? "stale" : ""}`}>
          <div class="browse" inert={viewing !== null}>
            {about.sections.length > 1 && <Tabs current={choices.section} />}
            <SessionContext.Provider value={{ ...session, epoch: uncovered.current }}>
              <main>
                <div
                  key={state.section}
                  id="section"
                  class="scroll"
                  role="tabpanel"
                  aria-label={state.section}
                  aria-busy={page.pending}
                  inert={selection !== null}
                >
                  {page.error && <Message tone="bad">{page.error}</Message>}
                  {page.value && <Blocks blocks={page.value.blocks} />}
                </div>
                {selection && <Selection filter={selection} covered={viewing !== null} />}
              </main>
            </SessionContext.Provider>
          </div>
          {viewing && <Viewer viewing={viewing} />}
        </div>
        <Tooltip within={ref} />
      </div>
    </SessionContext.Provider>
  );
}
