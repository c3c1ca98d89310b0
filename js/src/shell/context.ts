import { createContext, type FunctionComponent } from "preact";
import { useContext } from "preact/hooks";
import type { Client } from "../data/client";
import type { About, Block, Choices, Query, State } from "../protocol";
import type { Store } from "./store";

/** The component that draws each kind of block. */
export type Views = {
  [Kind in Block["kind"]]?: FunctionComponent<{ block: Extract<Block, { kind: Kind }>; position: number }>;
};

/** What a notebook or an exported page provides. */
export type Host = {
  about: About;
  store: Store;
  client: Client;
  /** Evaluates BokehJS when the first chart needs it. */
  bokeh(): Promise<unknown>;
  element: HTMLElement;
  /** Set in an export, where the operating point is fixed and no kernel answers. */
  exportNote: string | null;
  /** Blocks that only this host can draw, such as the review's, which needs a kernel. */
  views?: Views;
};

/** One row of a query, opened in the viewer. */
export type Viewing = { query: Query; position: number; scene?: string };

type Session = Host & {
  /** The state of the page on screen. All other requests use it, so that everything shown agrees. */
  state: State;
  epoch: number;
  dark: boolean;
  set(changes: Partial<Choices>): void;
  view(viewing: Viewing | null): void;
};

export const SessionContext = createContext(null as unknown as Session);
export const useSession = () => useContext(SessionContext);

/** An export can change its section and options, but not its operating point. */
export function canSet({ exportNote }: Host, changes: Partial<Choices>) {
  return exportNote === null || !("confidence" in changes || "iou_threshold" in changes);
}
