import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Frame } from "../blocks/Frame";
import type * as Protocol from "../protocol";
import { useSession } from "../shell/context";
import { IconButton, Message, Opener, Pager, pageWithin, Search, Swatch } from "../shell/controls";
import { useSize } from "../shell/hooks";
import { barPaging, drawBars } from "./bars";
import { drawColumns } from "./columns";
import { type Drawing, INKS, type Ink } from "./drawing";
import { createFigure, type Figure } from "./figure";
import { drawHeatmap, heatmapPaging } from "./heatmap";
import { drawLines, linePaging } from "./lines";
import { Marks } from "./Marks";
import { byName } from "./paging";
import { saveSvg } from "./svg";

type AnyChart = Protocol.Bars | Protocol.ColumnChart | Protocol.Lines | Protocol.Heatmap;

function pagingOf(chart: AnyChart, width: number) {
  if (chart.kind === "bars") return barPaging(chart);
  if (chart.kind === "lines") return linePaging(chart);
  return chart.kind === "heatmap" ? heatmapPaging(chart, width) : byName([], 1);
}

function draw(chart: AnyChart, shown: number[], width: number, ink: Ink) {
  if (chart.kind === "bars") return drawBars(chart, shown, width, ink);
  if (chart.kind === "lines") return drawLines(chart, shown, width, ink);
  return chart.kind === "heatmap" ? drawHeatmap(chart, shown, width, ink) : drawColumns(chart, width, ink);
}

/** Creates the figure once, then repaints it in place. */
function Canvas({ drawing }: { drawing: Drawing }) {
  const { bokeh } = useSession();
  const ref = useRef<HTMLDivElement>(null);
  const painted = useRef(drawing);
  const [figure, setFigure] = useState<Figure | null>(null);

  useEffect(() => {
    const creating = createFigure(bokeh, ref.current as HTMLElement, painted.current);
    void creating.then(setFigure);
    return () => void creating.then((created) => created.dispose());
  }, [bokeh]);

  useLayoutEffect(() => {
    if (!figure || painted.current === drawing) return;
    painted.current = drawing;
    figure.paint(drawing);
  }, [figure, drawing]);

  return <div ref={ref} class="canvas" aria-busy={!figure} />;
}

export function Chart({ block }: { block: AnyChart }) {
  const { bokeh, dark, state } = useSession();
  const ref = useRef<HTMLDivElement>(null);
  const { width } = useSize(ref);
  const [text, setText] = useState("");
  const [wanted, setWanted] = useState(0);

  const { paging, matches, page, shown, drawing } = useMemo(() => {
    const paging = pagingOf(block, width);
    const matches = paging.matching(text);
    const page = pageWithin(wanted, paging.size || 1, matches.length);
    const shown = matches.slice(page * paging.size, (page + 1) * paging.size);
    const drawing = width ? draw(block, shown, width, INKS[dark ? "dark" : "light"]) : null;
    return { paging, matches, page, shown, drawing };
  }, [block, width, dark, text, wanted]);

  const search = (typed: string) => {
    setText(typed);
    setWanted(0);
  };
  // Papers are white, whatever the notebook's theme.
  const download = () =>
    saveSvg(bokeh, block.title || state.section, block.note, draw(block, shown, width, INKS.light));
  const tools = (
    <>
      {(paging.total > paging.size || text) && <Search value={text} onChange={search} />}
      <Pager page={page} size={paging.size} total={matches.length} onChange={setWanted} />
      <IconButton icon="download" label="Download SVG" onClick={download} />
    </>
  );
  const nothingFound = text !== "" && matches.length === 0;

  return (
    <Frame block={block} tools={tools}>
      {drawing && drawing.legend.length > 0 && (
        <div class="legend">
          {drawing.legend.map(({ name, color, opens = null, count = null }) => (
            <Opener key={name} opens={opens} count={count}>
              <Swatch color={color} />
              {name}
            </Opener>
          ))}
        </div>
      )}
      {nothingFound && <Message>Nothing matches the search.</Message>}
      <div ref={ref} class="plot" style={{ height: `${nothingFound ? 0 : (drawing?.height ?? 0)}px` }}>
        {drawing && <Canvas drawing={drawing} />}
        {drawing && <Marks drawing={drawing} isGrid={block.kind === "heatmap"} />}
      </div>
    </Frame>
  );
}
