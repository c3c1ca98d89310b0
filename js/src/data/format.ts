// Numbers as text. detviz/_support/formats.py gives the same; both run tests/fixtures/formats.json.
import type { About, Field, Format, Term } from "../protocol";

const PERCENT = "\u202f%";

/** As toFixed, but an exact half goes to the even digit, as in Python. */
function fixed(value: number, digits: number) {
  const [scale, isHalf] = [10 ** digits, (value * 2 ** (digits + 1)) % 2 === 1];
  return (isHalf ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(digits);
}

const grouped = (text: string) => text.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
const count = (value: number) => grouped(fixed(value, 0));

/** Nearly none and nearly all never read as none and all. */
function percent(value: number) {
  const rounded = fixed(100 * value, 0);
  return (rounded === "0" && value > 0 ? "<1" : rounded === "100" && value < 1 ? ">99" : rounded) + PERCENT;
}

function everyDigit(value: number) {
  for (let digits = 3; digits <= 20; digits++) {
    if (Number(value.toFixed(digits)) === value) return value.toFixed(digits);
  }
  return String(value);
}

/** How each format writes a number, without its sign. */
const DIGITS: Partial<Record<Format, (value: number) => string>> = {
  score: (value) => fixed(value, 3),
  delta: (value) => fixed(value, 3),
  count,
  signed_count: count,
  percent,
  signed_percent: (value) => fixed(100 * value, 1) + PERCENT,
  number: (value) => grouped(fixed(value, value < 1 ? 3 : 2)).replace(/\.?0*$/, ""),
  exact: everyDigit,
};
const SIGNED: Format[] = ["delta", "signed_percent", "signed_count"];

export function format(value: unknown, kind: Format): string {
  const write = DIGITS[kind];
  if (value === null || value === undefined) return write ? "n/a" : "";
  if (!write || typeof value !== "number") return String(value);
  const digits = write(Math.abs(value));
  if (!/[1-9]/.test(digits)) return digits;
  return (value < 0 ? "−" : SIGNED.includes(kind) ? "+" : "") + digits;
}

export function isNumeric(kind: Format) {
  return kind in DIGITS;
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
