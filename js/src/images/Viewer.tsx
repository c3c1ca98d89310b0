import type { ComponentProps } from "preact";
import { useRef, useState } from "preact/hooks";
import { format } from "../data/format";
import { equals } from "../data/query";
import { Editor } from "../editor/Editor";
import { Action, ChangeKey } from "../editor/parts";
import { Queue } from "../editor/Queue";
import type { Panel } from "../protocol";
import { useSession, type Viewing } from "../shell/context";
import { IconButton, Message, Pager, Segments } from "../shell/controls";
import { useFocus } from "../shell/hooks";
import { ARROWS } from "../shell/keyboard";
import { Badge, Details, rowFor } from "./Caption";
import { FRAME, useFrameSteps } from "./frames";
import { Key } from "./Key";
import type { Aim, Pan } from "./looking";
import { Panels } from "./Panels";
import { useSimilar } from "./Similar";
import type { Shape } from "./shapes";
import { useViewedRow } from "./viewed";

const PAN_STEP = 60; // screen pixels
const CENTRED: Pan = [0, 0];

/** The queue shows no other prediction than the one to decide on, which is in focus and so never hidden. */
const BESIDE_THE_PROPOSAL = ["tp", "fp"];

/** A matched pair counts once, as its prediction. Several models side by side have no one count. */
function countOutcomes(layout: Panel[], panels: Shape[][]) {
  if (layout.filter((panel) => panel.detections).length > 1) return undefined;
  const counts: Record<string, number> = {};
  for (const { truth, outcome } of panels.flat()) {
    if (!(truth && outcome === "tp")) counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

/** For a row that a new operating point took out of its list. The way on leads back into the list. */
function OutsideTheList({ total, onReturn }: { total: number; onReturn(): void }) {
  return (
    <div class="pager">
      <span>{total ? `Not among the ${format(total, "count")} listed now` : "None are listed now"}</span>
      <IconButton icon="right" label="Next" disabled={!total} onClick={onReturn} />
    </div>
  );
}

function OwnImage(props: Omit<ComponentProps<typeof Panels>, "aim" | "onAim" | "onShapes">) {
  const [aim, setAim] = useState<Aim>("image");
  // A camera that the pointer has set holds the keyboard's zoom and pan already.
  const keyboard = aim === "image" ? {} : { zoom: 1, pan: CENTRED };
  return <Panels {...props} {...keyboard} aim={aim} onAim={setAim} onShapes={() => {}} />;
}

export function Viewer({ viewing }: { viewing: Viewing }) {
  const { about, view } = useSession();
  const ref = useRef<HTMLElement>(null);
  const source = about.layouts[viewing.query.table];
  const names = Object.keys(source.scenes);
  const [chosen, setScene] = useState(viewing.scene || names[0]);
  const scene = names.includes(chosen) ? chosen : names[0]; // a step to the next frame may change the table
  const [first] = source.scenes[scene];
  const drawn = about.layouts[first.objects || first.detections];
  const [hidden, setHidden] = useState<string[]>([]);
  const [labels, setLabels] = useState(true);
  const [editing, setEditing] = useState(false);
  const [predictions, setPredictions] = useState(true);
  const [counts, setCounts] = useState<Record<string, number> | undefined>(undefined);
  const { row, position, current, total, error } = useViewedRow(viewing, source);
  const [moved, move] = useState<{ of: unknown; aim: Aim; zoom: number; pan: Pan } | null>(null);
  const subject = `${viewing.query.table} ${row?.[source.identity]}`;
  const opening: Aim = source.crops ? "object" : "image";
  const { aim, zoom, pan } = moved?.of === subject ? moved : { aim: opening, zoom: 1, pan: CENTRED };
  const [resets, setResets] = useState(0);
  const aimAt = (to: Aim) => {
    if (to === "image") setResets(resets + 1);
    move({ of: subject, aim: to, zoom: 1, pan: CENTRED });
  };
  const zoomBy = (factor: number) => move({ of: subject, aim, zoom: zoom * factor, pan });
  const panBy = ([across, down]: Pan) =>
    move({
      of: subject,
      aim,
      zoom,
      pan: [pan[0] + (across * PAN_STEP) / zoom, pan[1] + (down * PAN_STEP) / zoom],
    });
  const steps = useFrameSteps(viewing, row, scene);
  const similar = useSimilar(subject);
  const isSearchable = about.searchable.includes(viewing.query.table) && !editing;
  const findSimilar = () => {
    const where = row && [equals(source.identity, row[source.identity])];
    if (where && isSearchable) void similar.find({ query: { table: viewing.query.table, where } });
  };
  useFocus(ref);

  const panels = source.scenes[scene];
  const showsEdits = editing || (about.editable && panels.some((panel) => panel.objects === "labels"));
  const queued = about.editable && viewing.query.table === "suspects";
  const toggleEditing = () => {
    setEditing(!!about.editable && !editing);
    ref.current?.focus({ preventScroll: true }); // the control that has it may be about to go
  };

  const go = (to: number) => to >= 0 && to < total && view({ ...viewing, position: to });
  const step = (by: number) => go(position === null ? Math.min(viewing.position, total - 1) : position + by);
  const keys: Record<string, () => void> = {
    arrowleft: () => step(-1),
    arrowright: () => step(1),
    ",": () => steps?.previous?.(),
    ".": () => steps?.next?.(),
    "+": () => zoomBy(1.5),
    "=": () => zoomBy(1.5),
    "-": () => zoomBy(1 / 1.5),
    "0": () => aimAt("image"),
    l: () => setLabels(!labels),
    m: findSimilar,
    e: toggleEditing,
    p: () => setPredictions(!predictions),
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const direction = event.shiftKey && ARROWS[event.key];
    const action = direction ? () => panBy(direction) : keys[event.key.toLowerCase()];
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || isModified || event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    action();
  };
  const toggle = (outcome: string) =>
    setHidden(hidden.includes(outcome) ? hidden.filter((other) => other !== outcome) : [...hidden, outcome]);

  return (
    <section ref={ref} class="viewer" role="dialog" aria-label="Viewer" tabIndex={-1} onKeyDown={onKeyDown}>
      <div class="bar">
        <div class="subject">
          <div class="line">
            <h2 class="name">{String(row?.[source.title] ?? "")}</h2>
            {row && <Badge source={source} row={row} focusable />}
          </div>
          <div class="line">
            {row && source.title !== "file_name" && (
              <span class="footnote">{String(row.file_name ?? "")}</span>
            )}
            {row && <Details fields={source.details} row={row} />}
          </div>
        </div>
        {names.length > 1 && !editing && (
          <Segments label="Layout" choices={names} value={scene} onChange={setScene} />
        )}
        {isSearchable && (
          <Action shortcut="M" onClick={findSimilar}>
            More like this
          </Action>
        )}
        {about.editable && (
          <Action shortcut="E" tip={editing ? undefined : "Edit this image's labels"} onClick={toggleEditing}>
            {editing ? "Done" : "Edit"}
          </Action>
        )}
        {position === null ? (
          <OutsideTheList total={total} onReturn={() => step(1)} />
        ) : (
          <Pager page={position} size={1} total={total} onChange={go} />
        )}
        <IconButton icon="fit" label="Fit the image (0)" onClick={() => aimAt("image")} />
        <IconButton icon="close" label="Close (Esc)" onClick={() => view(null)} />
      </div>
      {!!row?.[source.why] && !editing && <p class="why">{String(row[source.why])}</p>}
      {similar.problem}
      {error && <Message tone="bad">{error}</Message>}
      {row && editing ? (
        <Editor
          {...{ row, aim, zoom, pan, labels, predictions }}
          onAim={aimAt}
          onDone={toggleEditing}
          focus={source.tile[0].focus_detection}
        />
      ) : row && panels.some((panel) => panel.image) ? (
        // Different images share no coordinates, so the pointer moves only the one beneath it.
        <div class="images">
          {panels.map((panel) => (
            <OwnImage
              key={`${subject} ${panel.image} ${resets}`}
              {...{ zoom, pan, labels, hidden }}
              panels={[panel]}
              row={rowFor(panel, row)}
            />
          ))}
        </div>
      ) : row ? (
        <Panels
          {...{ panels, row, aim, zoom, pan, labels }}
          hidden={queued ? BESIDE_THE_PROPOSAL : hidden}
          onAim={aimAt}
          onShapes={(shapes) => setCounts(countOutcomes(panels, shapes))}
        />
      ) : (
        <div class="panels" aria-busy={!error} />
      )}
      {row && queued && !editing && <Queue {...{ viewing, row, current, total }} />}
      <div class="bar foot">
        {showsEdits ? (
          <ChangeKey predictions={editing ? predictions : panels.some((panel) => panel.detections)} />
        ) : (
          <Key
            legend={drawn?.legend}
            counts={drawn?.legend ? undefined : counts}
            hidden={hidden}
            onToggle={toggle}
          />
        )}
        <span class="toggles">
          {steps && !editing && (
            <>
              <IconButton
                icon="left"
                label="Previous frame (,)"
                onClick={() => steps.previous?.()}
                disabled={!steps.previous}
              />
              <span class="footnote">Frame {row?.[FRAME]}</span>
              <IconButton
                icon="right"
                label="Next frame (.)"
                onClick={() => steps.next?.()}
                disabled={!steps.next}
              />
            </>
          )}
          {editing && (
            <button
              type="button"
              class="pill"
              aria-pressed={predictions}
              onClick={() => setPredictions(!predictions)}
            >
              Predictions
            </button>
          )}
          <button type="button" class="pill" aria-pressed={labels} onClick={() => setLabels(!labels)}>
            Labels
          </button>
        </span>
      </div>
    </section>
  );
}
