// The small controls that every view shares.
import type { ComponentChildren } from "preact";
import { format, plural } from "../data/format";
import type { About, Filter } from "../protocol";
import { useSession } from "./context";

const ICONS = {
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  close: "m4 4 8 8m0-8-8 8",
  download: "M8 2.5v8m-3-3 3 3 3-3M3 13.5h10",
  expand: "M9.5 2.5h4v4m0-4L9 7M6.5 13.5h-4v-4m0 4L7 9",
  fit: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9Zm3.3-1.2 3.2 3.2",
  info: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12Zm0-6.5V11m0-6v.2",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

type IconButtonProps = { icon: keyof typeof ICONS; label: string; onClick(): void; disabled?: boolean };

/** When disabled it keeps the focus, so that Enter on the last "Next" leaves the reader in place. */
export function IconButton({ icon, label, onClick, disabled }: IconButtonProps) {
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      aria-disabled={disabled}
      data-tip={label}
      onClick={disabled ? undefined : onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

/** The attributes of words that have a definition, which the pointer and the keyboard can both reach. */
export function defined(hint: string | undefined) {
  return hint ? { "data-tip": hint, "aria-description": hint, tabIndex: 0 } : {};
}

type ChooserProps = { label: string; choices: string[]; value: string; onChange(value: string): void };

export function Select({ label, choices, value, onChange }: ChooserProps) {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {choices.map((choice) => (
        <option key={choice} value={choice}>
          {choice}
        </option>
      ))}
    </select>
  );
}

/** Buttons side by side, or a menu where they would not fit. */
export function Segments(props: ChooserProps) {
  if (props.choices.length > 4 || props.choices.join("").length > 56) return <Select {...props} />;
  return (
    <fieldset class="segments" aria-label={props.label}>
      {props.choices.map((choice) => (
        <button
          key={choice}
          type="button"
          aria-pressed={choice === props.value}
          onClick={() => props.onChange(choice)}
        >
          {choice}
        </button>
      ))}
    </fieldset>
  );
}

export function Search({ value, onChange }: { value: string; onChange(text: string): void }) {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search"
        placeholder="Search"
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}

type PagerProps = { page: number; size: number; total: number; onChange(page: number): void };

export function Pager({ page, size, total, onChange }: PagerProps) {
  if (total <= size) return null;
  const last = Math.min((page + 1) * size, total);
  const [from, to, of] = [page * size + 1, last, total].map((n) => format(n, "count"));
  return (
    <div class="pager">
      <span>{`${size === 1 ? from : `${from}–${to}`} of ${of}`}</span>
      <IconButton icon="left" label="Previous" disabled={page === 0} onClick={() => onChange(page - 1)} />
      <IconButton icon="right" label="Next" disabled={last === total} onClick={() => onChange(page + 1)} />
    </div>
  );
}

/** The page to show when the list may have shrunk under it. */
export function pageWithin(page: number, size: number, total: number) {
  return Math.max(0, Math.min(page, Math.ceil(total / size) - 1));
}

export function Swatch({ color }: { color: string }) {
  return color ? <span class="swatch" style={{ background: color }} /> : null;
}

export function invitation(about: About, opens: Filter, count: number | null | undefined) {
  const { noun } = about.layouts[opens.table];
  return `Click to open ${typeof count === "number" ? plural(count, noun) : `the ${noun[1]}`}`;
}

type OpenerProps = {
  opens: Filter | null;
  count: number | null;
  hint?: string;
  class?: string;
  children: ComponentChildren;
};

/** A number that opens the rows behind it; plain text where there are none. */
export function Opener({ opens, count, hint, class: name = "", children }: OpenerProps) {
  const { about, set } = useSession();
  if (!opens || count === 0) {
    return (
      <span class={name} {...defined(hint)}>
        {children}
      </span>
    );
  }
  return (
    <button
      type="button"
      class={`opens ${name}`}
      data-count={count}
      data-tip={hint || undefined}
      data-tip-action={invitation(about, opens, count)}
      onClick={() => set({ selection_filter: opens })}
    >
      {children}
    </button>
  );
}

export function Message({ tone = "", children }: { tone?: string; children: ComponentChildren }) {
  return (
    <p class={`message ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </p>
  );
}

/** A long name gives way in its middle: runs, frames and checkpoints often differ only at their end. */
export function Name({ text, isLong = isLongName(text) }: { text: string; isLong?: boolean }) {
  if (!isLong) return <>{text}</>;
  const letters = [...text];
  return (
    <span class="long-name">
      <span>{letters.slice(0, -8).join("")}</span>
      <span>{letters.slice(-8).join("")}</span>
    </span>
  );
}

export const isLongName = (text: string) => /\S{19}/.test(text);
