// Filters over tables in memory. detviz/analysis/query.py does the same in a notebook, and both run
// tests/fixtures/queries.json.
import type { Columns, Condition, Filter, Opens, Query, Row, Value } from "../protocol";

function meets(value: unknown, { values, low, high }: Condition, among: Set<unknown>) {
  if (value === null || value === undefined) return false;
  if (values) return among.has(value);
  return (value as number) >= (low ?? -Infinity) && (value as number) < (high ?? Infinity);
}

/** Missing values come last in either direction. */
function compare(a: unknown, b: unknown, descending?: boolean) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  const order = a === b ? 0 : (a as number) < (b as number) ? -1 : 1;
  return descending ? -order : order;
}

/** The positions of the rows that a query selects, in its order. */
export function select(columns: Columns, query: Omit<Query, "table" | "having">): number[] {
  let positions = Array.from(Object.values(columns)[0]?.keys() ?? []);
  for (const condition of query.where ?? []) {
    const [column, among] = [columns[condition.column], new Set<unknown>(condition.values)];
    positions = positions.filter((i) => meets(column[i], condition, among));
  }
  if (query.text) {
    const text = query.text.toLowerCase();
    const holds = (value: unknown) => value !== null && String(value).toLowerCase().includes(text);
    positions = positions.filter((i) => query.search?.some((name) => holds(columns[name][i])));
  }
  const order = query.where?.find((condition) => condition.ordered);
  if (order) {
    const places = new Map([...new Set<unknown>(order.values)].map((value, place) => [value, place]));
    const placeOf = (i: number) => places.get(columns[order.column][i]) as number;
    return positions.sort((a, b) => placeOf(a) - placeOf(b));
  }
  const key = query.sort && columns[query.sort];
  return key ? positions.sort((a, b) => compare(key[a], key[b], query.descending)) : positions;
}

export function take(columns: Columns, names: string[], positions: number[]): Columns {
  const present = names.filter((name) => name in columns);
  return Object.fromEntries(present.map((name) => [name, positions.map((i) => columns[name][i])]));
}

export function toRows(columns: Columns): Row[] {
  const entries = Object.entries(columns);
  return columns.row.map((_, i) => {
    const row: Record<string, unknown> = {};
    for (const [name, values] of entries) row[name] = values[i];
    return row as Row;
  });
}

export function narrowed<F extends Filter>(filter: F, ...conditions: Condition[]): F {
  return { ...filter, where: [...(filter.where ?? []), ...conditions] };
}

export function equals(column: string, ...values: unknown[]): Condition {
  return { column, values: values as Value[] };
}

/** The filter of one mark: its own from a list, or the shared one narrowed to it. */
export function filterAt(opens: Opens, position: number, ...keys: Condition[]): Filter | null {
  return Array.isArray(opens) ? opens[position] : opens && narrowed(opens, ...keys);
}
