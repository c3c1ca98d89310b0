import type { About, Columns, Filter, Page, Query, State, Value } from "../protocol";
import type { Answer, Transport } from "./client";
import type { Methods, Window } from "./methods";
import { equals, select, take } from "./query";

type Stored = unknown[] | { codes: number[]; names: unknown[] };

/** What detviz/widgets/export.py writes into a file. */
export type Embedded = {
  about: About;
  state: State;
  note: string;
  pages: { section: string; scope: number | null; options: Record<string, Value>; page: Page }[];
  tables: Record<string, Record<string, Stored>>;
  scopes: number[][];
  pictures: Record<number, { jpeg: string; window: Window }>;
};

function decoded(stored: Record<string, Stored>): Columns {
  const decode = (c: Stored) => (Array.isArray(c) ? c : c.codes.map((code) => c.names[code] ?? null));
  return Object.fromEntries(Object.entries(stored).map(([name, column]) => [name, decode(column)]));
}

/** Answers from an exported file what a kernel would. */
export function embeddedTransport(data: Embedded): Transport {
  const tables: Record<string, Columns> = {};
  const table = (name: string) => (tables[name] ??= decoded(data.tables[name]));

  function positions(state: State, query: Query): number[] {
    const where = [...(query.where ?? [])];
    if (state.scope !== null) where.push({ column: "image", values: data.scopes[state.scope] });
    if (query.having?.length) {
      const images = (held: Filter) =>
        positions(state, held).map((i) => table(held.table).image[i] as number);
      where.push({ ...equals("image"), values: query.having.flatMap(images) });
    }
    return select(table(query.table), { ...query, where });
  }

  const methods = {
    page({ state }: Methods["page"][0]): Answer {
      const found = data.pages.find(
        ({ section, scope, options }) =>
          section === state.section &&
          scope === state.scope &&
          Object.entries(options).every(([key, value]) => (state.options[key] ?? value) === value),
      );
      return found ? { value: found.page } : { error: "This combination is not part of the export." };
    },
    rows({ state, query, columns, offset, limit }: Methods["rows"][0]): Answer {
      const all = positions(state, query);
      const shown = all.slice(offset, limit === null ? undefined : offset + limit);
      return { value: { total: all.length, columns: take(table(query.table), ["row", ...columns], shown) } };
    },
    region({ image }: Methods["region"][0]): Answer {
      const picture = data.pictures[image];
      const problem = data.note && `This picture is not in the export. ${data.note}`;
      if (!picture) return { value: { problem } };
      const jpeg = new Blob([Uint8Array.from(atob(picture.jpeg), (letter) => letter.charCodeAt(0))]);
      return { value: { window: picture.window, whole_detail: true, problem: "" }, jpeg };
    },
  } as Record<string, (params: never) => Answer>;

  return async (calls) => {
    await new Promise((resolve) => setTimeout(resolve)); // a click shows before a long table is searched
    return calls.map(({ method, params }) => methods[method](params as never));
  };
}
