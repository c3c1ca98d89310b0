import type { Columns, Query, State } from "../protocol";
import type { Client } from "./client";
import type { Methods } from "./methods";

const ROWS_PER_CALL = 50_000;

export function save(name: string, extension: string, parts: string[]) {
  const link = document.createElement("a");
  link.download = `${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-") || "detviz"}.${extension}`;
  link.href = URL.createObjectURL(new Blob(parts));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

// As in detviz/_support/spreadsheets.py; both run tests/fixtures/formats.json.
const FORMULA = /^(?![+-]\d+(\.\d+)?$)(\s*[=+\-@]|[\t\r])/;

/** A leading apostrophe keeps a spreadsheet from running text as a formula. */
function cell(value: unknown) {
  if (typeof value !== "string") return String(value ?? "");
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function csvLines(columns: Columns, names: string[]) {
  const line = (i: number) => `${names.map((name) => cell(columns[name]?.[i])).join(",")}\r\n`;
  return Array.from(Object.values(columns)[0].keys(), line).join("");
}

export function saveCsv(name: string, names: string[], lines: string[]) {
  // The byte-order mark makes Excel read UTF-8.
  save(name, "csv", ["\ufeff", `${names.map(cell).join(",")}\r\n`, ...lines]);
}

export async function saveRows(name: string, client: Client, state: State, query: Query, columns: string[]) {
  const lines = [];
  for (let offset = 0, total = 1; offset < total; offset += ROWS_PER_CALL) {
    const params = { state, query, columns, offset, limit: ROWS_PER_CALL };
    const answer = await client.act<Methods["rows"][1]>("rows", params);
    lines.push(csvLines(answer.columns, columns));
    total = answer.total;
  }
  saveCsv(name, columns, lines);
}
