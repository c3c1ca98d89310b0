import { useMemo, useState } from "preact/hooks";
import { csvLines, saveCsv, saveRows } from "../data/download";
import { format, heading, isNumeric, term } from "../data/format";
import { distinguished } from "../data/names";
import { equals, filterAt, select, take, toRows } from "../data/query";
import type * as Protocol from "../protocol";
import { canSet, useSession } from "../shell/context";
import {
  IconButton,
  isLongName,
  Message,
  Name,
  Opener,
  Pager,
  pageWithin,
  Search,
  Swatch,
} from "../shell/controls";
import { useRows } from "../shell/hooks";
import { Frame } from "./Frame";

type CellProps = { field: Protocol.Field; row: Protocol.Row; keys: string[]; among: string[] };

const inFull = (value: unknown) => (typeof value === "string" && isLongName(value) ? value : undefined);

function Cell({ field, row, keys, among }: CellProps) {
  const session = useSession();
  const { about, set } = session;
  const value = row[field.key];
  const known = field.format === "term" && value !== null ? term(about, value) : null;
  const text = known?.label ?? format(value, field.format);
  const sets = field.sets?.[row.row];
  if (sets && canSet(session, sets)) {
    return (
      <button type="button" class="opens" data-tip-action="Click to choose" onClick={() => set(sets)}>
        {text}
      </button>
    );
  }
  // An image's number means nothing to a reader, so its chip shows the name.
  const within = keys.map((key) => ({
    ...equals(key, row[key]),
    ...(key === "image" && { label: `${term(about, "file_name").label}: ${row.file_name}` }),
  }));
  const opens = filterAt(field.opens, row.row, ...within);
  const count = field.format === "count" ? (value as number) : null;
  return (
    <Opener
      opens={opens}
      count={count}
      hint={known?.hint}
      class={value === null || value === 0 ? "faint" : ""}
    >
      <Swatch color={known?.color ?? ""} />
      {field.bar && (
        <span class="meter">
          <span style={{ width: `${100 * Number(value)}%`, background: field.bar }} />
        </span>
      )}
      {field.bar ? <span class="metered">{text}</span> : <Name text={distinguished(text, among)} />}
    </Opener>
  );
}

/** One page of a table, from the block's own data or from the kernel. */
function usePage(block: Protocol.Table, order: Omit<Protocol.Query, "table">, wanted: number) {
  const { client, state } = useSession();
  const [size, names] = [block.page_size, block.fields.map((field) => field.key)];
  const [name, columns] = [block.title || state.section, [...names, ...block.keys]];
  const query = block.rows && { ...block.rows, ...order };
  const [knownTotal, setKnownTotal] = useState(Infinity);
  const remote = useRows(query, columns, pageWithin(wanted, size, knownTotal) * size, size);
  const { text, sort, descending } = order;
  const positions = useMemo(
    () => (block.data ? select(block.data, { text, sort, descending, search: block.search }) : []),
    [block, text, sort, descending],
  );
  if (query) {
    if (remote.total !== undefined && remote.total !== knownTotal) setKnownTotal(remote.total);
    const page = (remote.params?.offset ?? 0) / size;
    return { ...remote, page, query, download: () => saveRows(name, client, state, query, names) };
  }
  const [data, page] = [block.data ?? {}, pageWithin(wanted, size, positions.length)];
  const shown = positions.slice(page * size, (page + 1) * size);
  const download = () => saveCsv(name, names, [csvLines(take(data, names, positions), names)]);
  const rows = toRows({ ...take(data, columns, shown), row: shown });
  return { rows, total: positions.length, page, query, download, pending: false, error: undefined };
}

export function Table({ block }: { block: Protocol.Table }) {
  const { about, view } = useSession();
  const [text, setText] = useState("");
  const [chosen, choose] = useState<{ sort: string; descending: boolean } | null>(null);
  const [wanted, setWanted] = useState(0);
  const { sort, descending } =
    block.fields.some((field) => field.key === chosen?.sort) && chosen ? chosen : block;
  const order = { text, search: block.search, sort, descending };
  const { rows, total = 0, page, query, download, pending, error } = usePage(block, order, wanted);

  const sortBy = (field: Protocol.Field) => {
    choose({ sort: field.key, descending: field.key === sort ? !descending : isNumeric(field.format) });
    setWanted(0);
  };
  const search = (typed: string) => {
    setText(typed);
    setWanted(0);
  };
  const tools = (
    <>
      {block.search.length > 0 && <Search value={text} onChange={search} />}
      <Pager page={page} size={block.page_size} total={total} onChange={setWanted} />
      <IconButton icon="download" label="Download CSV" onClick={download} />
    </>
  );
  const labels = block.fields.map((field) => heading(about, field).label);
  const models = (block.data?.model ?? []) as string[];
  const align = (field: Protocol.Field) => (isNumeric(field.format) ? "numeric" : "");

  return (
    <Frame block={block} tools={tools}>
      <div class={`table-frame ${pending ? "stale" : ""}`}>
        <table>
          <thead>
            <tr>
              {block.fields.map((field) => (
                <th
                  key={field.key}
                  class={align(field)}
                  aria-sort={field.key === sort ? (descending ? "descending" : "ascending") : undefined}
                >
                  <button
                    type="button"
                    data-tip={heading(about, field).hint || undefined}
                    aria-label={inFull(heading(about, field).label)}
                    onClick={() => sortBy(field)}
                  >
                    <Name text={distinguished(heading(about, field).label, labels)} />
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, at) => (
              <tr key={row.row}>
                {block.fields.map((field, column) => (
                  <td key={field.key} class={align(field)} data-tip={inFull(row[field.key])}>
                    {query && column === 0 ? (
                      <button
                        type="button"
                        class="opens"
                        aria-label={inFull(row[field.key])}
                        data-tip={inFull(row[field.key])}
                        data-tip-action="Click to view"
                        onClick={() => view({ query, position: page * block.page_size + at })}
                      >
                        <Name text={format(row[field.key], field.format)} />
                      </button>
                    ) : (
                      <Cell
                        field={field}
                        row={row}
                        keys={block.keys}
                        among={field.key === "model" ? models : []}
                      />
                    )}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {error && <Message tone="bad">{error}</Message>}
      {!pending && !error && total === 0 && (
        <Message>{text ? "Nothing matches the search." : "No rows."}</Message>
      )}
    </Frame>
  );
}
