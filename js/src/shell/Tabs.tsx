import { useEffect, useRef } from "preact/hooks";
import { useSession } from "./context";
import { useSize } from "./hooks";
import { ARROWS } from "./keyboard";

export function Tabs({ current }: { current: string }) {
  const { about, set, view, exportNote } = useSession();
  const list = useRef<HTMLDivElement>(null);
  const { width } = useSize(list);
  const [sections, position] = [about.sections, about.sections.indexOf(current)];
  const tab = (at: number) => list.current?.children[at] as HTMLElement;

  const open = (section: string) => {
    view(null);
    set({ section, selection_filter: null });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const ends: Record<string, number> = { Home: 0, End: sections.length - 1 };
    const [across, down] = ARROWS[event.key] ?? [Number.NaN, 0];
    const next = ends[event.key] ?? (position + across + down + sections.length) % sections.length;
    if (Number.isNaN(next)) return;
    event.preventDefault();
    open(sections[next]);
    tab(next).focus({ preventScroll: true });
  };

  useEffect(() => {
    if (position < 0) return; // a new section gets its tab with its first page
    // scrollIntoView would move the notebook too.
    const [strip, active] = [list.current, list.current?.children[position] as HTMLElement];
    strip?.scrollTo({ left: active.offsetLeft - (strip.clientWidth - active.offsetWidth) / 2 });
  }, [position, width]);

  return (
    <nav>
      <div ref={list} role="tablist" aria-label="Sections" onKeyDown={onKeyDown}>
        {sections.map((section, at) => (
          <button
            key={section}
            type="button"
            role="tab"
            id={`tab-${at}`}
            aria-selected={at === position}
            aria-controls="section"
            tabIndex={at === position ? 0 : -1}
            onClick={() => open(section)}
          >
            {section}
          </button>
        ))}
      </div>
      {exportNote && <p class="footnote">{exportNote}</p>}
    </nav>
  );
}
