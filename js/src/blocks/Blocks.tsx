import type { FunctionComponent } from "preact";
import { useState } from "preact/hooks";
import { Chart } from "../charts/Chart";
import { Scatter } from "../charts/Scatter";
import { Timeline } from "../charts/Timeline";
import { Gallery } from "../images/Gallery";
import { TextSearch } from "../images/Similar";
import type * as Protocol from "../protocol";
import { useSession, type Views } from "../shell/context";
import { Message, Segments } from "../shell/controls";
import { useCall } from "../shell/hooks";
import { Action } from "./Action";
import { Controls } from "./Controls";
import { Frame, LentTools } from "./Frame";
import { Cards, Empty, Facts, Lead, Notices } from "./prose";
import { Table } from "./Table";

function Switch({ block }: { block: Protocol.Switch }) {
  const names = Object.keys(block.cases);
  const [chosen, choose] = useState(block.start || names[0]);
  const name = names.includes(chosen) ? chosen : names[0];
  const [first, ...rest] = block.cases[name];
  return (
    <>
      <LentTools.Provider value={<Segments label="View" choices={names} value={name} onChange={choose} />}>
        <List blocks={[{ ...first, title: first.title || block.title }]} />
      </LentTools.Provider>
      <List blocks={rest} />
    </>
  );
}

function Later({ block, position }: { block: Protocol.Later; position: number }) {
  const { value, error, cancelled, pending, retry } = useCall("later", {
    state: useSession().state,
    position,
  });
  if (value) {
    return (
      <div class={`group ${pending ? "outdated" : ""}`} aria-busy={pending} inert={pending}>
        <List blocks={value} />
      </div>
    );
  }
  return (
    <Frame block={block}>
      {pending ? (
        <Message tone="waiting">{block.waiting}</Message>
      ) : cancelled ? (
        <Message>
          {block.waiting.replace(/…$/, "")} was cancelled.{" "}
          <button type="button" class="pill" onClick={retry}>
            Resume
          </button>
        </Message>
      ) : (
        <Message tone="bad">{error}</Message>
      )}
    </Frame>
  );
}

const VIEWS: Views = {
  lead: Lead,
  cards: Cards,
  facts: Facts,
  notices: Notices,
  empty: Empty,
  table: Table,
  gallery: Gallery,
  switch: Switch,
  action: Action,
  controls: Controls,
  later: Later,
  bars: Chart,
  columnchart: Chart,
  lines: Chart,
  heatmap: Chart,
  timeline: Timeline,
  scatter: Scatter,
  textsearch: TextSearch,
};

function List({ blocks }: { blocks: Protocol.Block[] }) {
  const views = { ...VIEWS, ...useSession().views };
  const seen: Record<string, number> = {};
  return blocks.map((block, position) => {
    const View = views[block.kind] as FunctionComponent<{ block: Protocol.Block; position: number }>;
    // Keyed within its kind, a chart is updated in place even when a sentence comes or goes above it.
    seen[block.kind] = (seen[block.kind] ?? 0) + 1;
    return <View key={`${block.kind}${seen[block.kind]}`} block={block} position={position} />;
  });
}

export function Blocks({ blocks }: { blocks: Protocol.Block[] }) {
  return (
    <div class="blocks">
      <List blocks={blocks} />
    </div>
  );
}
