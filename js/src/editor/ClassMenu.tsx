import { useRef, useState } from "preact/hooks";
import { viewerAround } from "./keys";

type ClassMenuProps = { label: string; classes: string[]; value: string; onChoose(name: string): void };

/**
 * A closed menu changes its value at every letter and arrow. So keys only browse it, until Enter or Tab
 * chooses, and it hands the keyboard back to the viewer once a class is chosen.
 */
export function ClassMenu({ label, classes, value, onChoose }: ClassMenuProps) {
  const [browsed, browse] = useState<string | null>(null);
  const input = useRef({ clicked: false, typing: false });
  const leave = (menu: Element) => viewerAround(menu).focus({ preventScroll: true });
  const choose = (name: string) => name !== value && onChoose(name);

  const onKeyDown = (event: KeyboardEvent) => {
    const menu = event.currentTarget as HTMLSelectElement;
    if (event.key === "Tab") return choose(menu.value);
    // An open list keeps its keys to itself. This one was closed without a choice, so they are shortcuts.
    const isShortcut = input.current.clicked;
    input.current.typing = event.key !== " " && !event.altKey;
    if (!isShortcut && event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") choose(menu.value);
    leave(menu);
    if (isShortcut) viewerAround(menu).dispatchEvent(new KeyboardEvent("keydown", event));
  };
  const onChange = (event: Event) => {
    const menu = event.currentTarget as HTMLSelectElement;
    if (input.current.typing) return browse(menu.value);
    choose(menu.value);
    leave(menu);
  };
  const onBlur = () => {
    input.current = { clicked: false, typing: false };
    browse(null);
  };

  return (
    <>
      <select
        aria-label={label}
        aria-keyshortcuts="C"
        data-tip={`${label} (C)`}
        value={browsed ?? value}
        onPointerDown={() => Object.assign(input.current, { clicked: true, typing: false })}
        onKeyUp={() => Object.assign(input.current, { typing: false })}
        {...{ onKeyDown, onChange, onBlur }}
      >
        {classes.map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
      {browsed !== null && browsed !== value && (
        <p class="toast" role="status">
          Enter chooses {browsed}, and Esc keeps {value}.
        </p>
      )}
    </>
  );
}
