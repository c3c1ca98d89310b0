import type { About, Field, Format, Term } from "../protocol";

const THIN = "\u202f";

function signed(value: number, text: string) {
  return /[1-9]/.test(text) ? (value < 0 ? "−" : "+") + text : text;
}

/** As detviz/widgets/wording.py: nearly none and nearly all never read as none and all. */
function percent(value: number) {
  const rounded = Math.round(100 * value);
  const text = rounded === 0 && value > 0 ? "<1" : rounded === 100 && value < 1 ? ">99" : rounded;
  return `${text}${THIN}%`;
}

const count = (value: number) => Math.round(value).toLocaleString("en-US");

const NUMBERS: Partial<Record<Format, (value: number) => string>> = {
  score: (value) => value.toFixed(3).replace("-", "−"),
  percent,
  count,
  number: (value) => value.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 1 ? 3 : 2 }),
  delta: (value) => signed(value, Math.abs(value).toFixed(3)),
  signed_percent: (value) => signed(value, `${Math.abs(100 * value).toFixed(1)}${THIN}%`),
  signed_count: (value) => signed(value, count(Math.abs(value))),
};

export function format(value: unknown, kind: Format): string {
  const asNumber = NUMBERS[kind];
  if (value === null || value === undefined) return asNumber ? "n/a" : "";
  return asNumber && typeof value === "number" ? asNumber(value) : String(value);
}

export function isNumeric(kind: Format) {
  return kind in NUMBERS;
}

export function plural(amount: number, [one, many]: [string, string]) {
  return `${count(amount)} ${amount === 1 ? one : many}`;
}

/** The glossary's entry, or a readable form of the key. */
export function term(about: About, key: unknown): Term {
  const name = String(key);
  if (Object.hasOwn(about.terms, name)) return about.terms[name];
  const label = name.startsWith("tag:") ? name.slice(4) : name.charAt(0).toUpperCase() + name.slice(1);
  return { label: name.startsWith("tag:") ? label : label.replaceAll("_", " "), hint: "", color: "" };
}

export function heading(about: About, field: Field) {
  const known = term(about, field.key);
  return { label: field.label || known.label, hint: field.hint || known.hint };
}
