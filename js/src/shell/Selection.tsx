import { useRef, useState } from "preact/hooks";
import { saveRows } from "../data/download";
import { format, plural, term } from "../data/format";
import { ExportForm } from "../editor/ExportForm";
import { Grid } from "../images/Grid";
import { useSimilar } from "../images/Similar";
import type { About, Condition, Filter } from "../protocol";
import { useSession } from "./context";
import { Icon, IconButton } from "./controls";
import { useFocus, useRows } from "./hooks";

/** Columns whose values are glossary terms. A class that happens to be called "both" is not one. */
const TERM_COLUMNS = new Set(["outcome", "reason", "error", "issue", "change", "verdict"]);

const EXPORT_PATHS = {
  COCO: "selection-coco",
  YOLO: "selection-yolo",
  CVAT: "selection-cvat",
  "Label Studio": "selection-label-studio",
};

function describe(about: About, { column, values, low, high, label }: Condition) {
  if (label) return label;
  const word = (value: unknown) => (TERM_COLUMNS.has(column) ? term(about, value).label : String(value));
  const [from, below] = [format(low, "number"), format(high, "number")];
  const range =
    low === undefined ? `under ${below}` : high === undefined ? `from ${from}` : `${from} to ${below}`;
  const listed = values && (values.length > 4 ? `one of ${values.length}` : values.map(word).join(" or "));
  return `${term(about, column).label}: ${listed ?? range}`;
}

/** The rows behind the number that was clicked. */
export function Selection({ filter, covered }: { filter: Filter; covered: boolean }) {
  const { about, client, state, set, exportNote } = useSession();
  const ref = useRef<HTMLElement>(null);
  const source = about.layouts[filter.table];
  const where = filter.where ?? [];
  const query = { ...filter, sort: source.sort, descending: source.descending };
  const { total, pending } = useRows(query, [], 0, 0);
  const exported = exportNote === null && about.exports[filter.table];
  const key = JSON.stringify(filter);
  const [formOf, openForm] = useState(""); // another selection closes the form
  const exporting = formOf === key;
  const similar = useSimilar(key);
  useFocus(ref);

  return (
    <section ref={ref} class="selection" aria-label="Selection" tabIndex={-1} inert={covered}>
      <div class="bar">
        <IconButton icon="left" label="Back to the section" onClick={() => set({ selection_filter: null })} />
        <h2 class={pending ? "stale" : ""} data-total={pending ? undefined : total}>
          {total === undefined ? "…" : plural(total, source.noun)}
        </h2>
        <div class="chips">
          {where.map((condition) => (
            <button
              key={JSON.stringify(condition)}
              type="button"
              class="chip"
              aria-label={`Remove ${describe(about, condition)}`}
              onClick={() =>
                set({ selection_filter: { ...filter, where: where.filter((c) => c !== condition) } })
              }
            >
              <span>{describe(about, condition)}</span>
              <Icon name="close" />
            </button>
          ))}
        </div>
        {about.searchable.includes(filter.table) && (
          <button
            type="button"
            class="button"
            aria-busy={similar.running}
            disabled={total === 0}
            onClick={() => similar.find({ query })}
          >
            More like this
          </button>
        )}
        {exported && (
          <button
            type="button"
            class="button"
            aria-expanded={exporting}
            onClick={() => openForm(exporting ? "" : key)}
          >
            Export images…
          </button>
        )}
        <IconButton
          icon="download"
          label="Download CSV"
          onClick={() => saveRows(source.noun[1], client, state, query, source.download)}
        />
      </div>
      {similar.problem}
      {exporting && exported && (
        <div class="selection-export">
          <p class="footnote">{exported}</p>
          <ExportForm
            paths={EXPORT_PATHS}
            firstFormat="COCO"
            onWrite={(params) => client.act("export_selection", { state, query, ...params })}
          />
        </div>
      )}
      <div class="scroll" key={key}>
        <Grid query={query} />
      </div>
    </section>
  );
}
