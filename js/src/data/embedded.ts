import type { Columns, Export, Query, State } from "../protocol";
import type { Answer, Call, Transport } from "./client";
import { fromBase64, readColumn } from "./columns";
import type { Methods, Window } from "./methods";
import { equals, select, take } from "./query";

/** What detviz/widgets/shell/export.py writes into a file. */
export type Embedded = Export & {
  planes: string[];
  pictures: Record<number, { jpeg: string; window: Window }>;
};

/** Answers from an exported file what a kernel would. */
export function embeddedTransport(data: Embedded): Transport {
  const unpacked: Record<string, Promise<unknown[]>> = {};

  /** Those of these columns that the table has. Each is unpacked when it is first needed. */
  async function columnsOf(table: string, names: string[]): Promise<Columns> {
    const stored = data.tables[table];
    const read = async (name: string) => {
      const key = JSON.stringify([table, name]);
      unpacked[key] ??= readColumn(stored[name], data.planes);
      return [name, await unpacked[key]];
    };
    return Object.fromEntries(
      await Promise.all(["row", ...names].filter((name) => name in stored).map(read)),
    );
  }

  async function positions(state: State, query: Query): Promise<number[]> {
    const where = [...(query.where ?? [])];
    if (state.scope !== null) where.push({ column: "image", values: data.scopes[state.scope] });
    if (query.having?.length) {
      const images = query.having.map(async (held) => {
        const { image } = await columnsOf(held.table, ["image"]);
        return (await positions(state, held)).map((i) => image[i] as number);
      });
      where.push({ ...equals("image"), values: (await Promise.all(images)).flat() });
    }
    const searched = (query.text && query.search) || [];
    const needed = [...where.map(({ column }) => column), ...searched, query.sort ?? ""];
    return select(await columnsOf(query.table, needed), { ...query, where });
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
    async rows({ state, query, columns, offset, limit }: Methods["rows"][0]): Promise<Answer> {
      const [all, table] = await Promise.all([positions(state, query), columnsOf(query.table, columns)]);
      const shown = all.slice(offset, limit === null ? undefined : offset + limit);
      return { value: { total: all.length, columns: take(table, ["row", ...columns], shown) } };
    },
    region({ image }: Methods["region"][0]): Answer {
      const picture = data.pictures[image];
      const problem = data.note && `This picture is not in the export. ${data.note}`;
      if (!picture) return { value: { problem } };
      const jpeg = new Blob([fromBase64(picture.jpeg)]);
      return { value: { window: picture.window, whole_detail: true, problem: "" }, jpeg };
    },
  } as Record<string, (params: never) => Answer | Promise<Answer>>;

  const answer = async ({ method, params }: Call) => {
    try {
      return await methods[method](params as never);
    } catch (error) {
      return { error: `This file cannot be read: ${error}` };
    }
  };
  return async (calls) => {
    await new Promise((resolve) => setTimeout(resolve)); // a click shows before a long table is searched
    return Promise.all(calls.map(answer));
  };
}
