import { useState } from "preact/hooks";
import { Frame } from "../blocks/Frame";
import { plural } from "../data/format";
import { equals, narrowed } from "../data/query";
import type * as Protocol from "../protocol";
import { useSession } from "../shell/context";
import { Search, Select } from "../shell/controls";
import { useRows } from "../shell/hooks";
import { Grid } from "./Grid";
import { Key } from "./Key";

const ALL_CLASSES = "All classes";
const ANY_ATTRIBUTE = "Any attribute";

export function Gallery({ block }: { block: Protocol.Gallery }) {
  const source = useSession().about.layouts[block.rows.table];
  const [orders, kinds] = [Object.keys(block.orders), Object.keys(block.having)];
  const [text, setText] = useState("");
  const [order, setOrder] = useState(orders[0]);
  const [kind, setKind] = useState(kinds[0]);
  const [wanted, setName] = useState(ALL_CLASSES);
  // Another scope may lack the class, or the menu itself. A filter that is not on screen must not apply.
  const name = block.classes.length > 1 && block.classes.includes(wanted) ? wanted : ALL_CLASSES;
  const [chosen, setAttribute] = useState(ANY_ATTRIBUTE);
  const attributes = kind in block.having_objects ? Object.keys(block.attributes) : [];
  const attribute = attributes.includes(chosen) ? chosen : ANY_ATTRIBUTE;

  const ofClass = name === ALL_CLASSES ? [] : [equals("class", name)];
  // The first kind is "any", which without a class must keep the images that hold nothing too.
  const ofKind = kind === kinds[0] && !ofClass.length ? [] : (block.having[kind] ?? []);
  const held =
    attribute === ANY_ATTRIBUTE
      ? ofKind
      : [narrowed(block.having_objects[kind], block.attributes[attribute])];
  const [sort, descending] = block.orders[order] ?? [source.sort, source.descending];
  const having = held.map((filter) => narrowed(filter, ...ofClass));
  const query = { ...block.rows, having, text, search: block.search, sort, descending };
  const { total } = useRows(query, [], 0, 0);

  const tools = (
    <>
      {block.search.length > 0 && <Search value={text} onChange={setText} />}
      {block.classes.length > 1 && (
        <Select label="Class" choices={[ALL_CLASSES, ...block.classes]} value={name} onChange={setName} />
      )}
      {kinds.length > 1 && <Select label="Show" choices={kinds} value={kind} onChange={setKind} />}
      {attributes.length > 0 && (
        <Select
          label="Attribute"
          choices={[ANY_ATTRIBUTE, ...attributes]}
          value={attribute}
          onChange={setAttribute}
        />
      )}
      {orders.length > 1 && <Select label="Order" choices={orders} value={order} onChange={setOrder} />}
    </>
  );
  return (
    <Frame block={block} tools={tools}>
      <div class="gallery-key">
        <Key legend={source.legend} />
        <span class="footnote">{total !== undefined && plural(total, source.noun)}</span>
      </div>
      <Grid query={query} scene={block.scene} />
    </Frame>
  );
}
