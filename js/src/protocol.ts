// The messages between Python and the front end. They mirror detviz/widgets/{protocol,blocks}.py,
// detviz/charts/kinds.py and detviz/analysis/query.py, which document each field.

export type Value = string | number | boolean | null;
export type Numbers = (number | null)[];
export type Format =
  "score" | "percent" | "count" | "number" | "delta" | "signed_percent" | "signed_count" | "text" | "term";
type Tone = "" | "good" | "warn" | "bad";

export type Condition = { column: string; values?: Value[]; low?: number; high?: number };
export type Filter = { table: string; where?: Condition[] };
export type Opens = Filter | (Filter | null)[] | null;
export type Query = Filter & {
  having?: Filter[];
  text?: string;
  search?: string[];
  sort?: string;
  descending?: boolean;
};
export type Row = { row: number } & Record<string, unknown>;
export type Columns = Record<string, unknown[]>;

export type State = {
  section: string;
  scope: number | null;
  iou_threshold: number | null;
  confidence: number | string | Record<string, number> | null;
  options: Record<string, Value>;
};
/** The traits that both sides can set. */
export type Choices = State & { selection_filter: Filter | null; height: number; _epoch: number };

export type Term = { label: string; hint: string; color: string };
export type Panel = {
  title: string;
  objects: string;
  detections: string;
  focus_object: string;
  focus_detection: string;
  neutral: boolean;
  color: string;
};
export type Source = {
  noun: [string, string];
  tile: Panel[];
  scenes: Record<string, Panel[]>;
  title: string;
  badges: string[];
  details: Field[];
  why: string;
  crops: boolean;
  sort: string;
  descending: boolean;
  download: string[];
  /** The terms that its shapes have as outcomes, where those are not a detector's. */
  legend?: string[];
};
export type About = {
  title: string;
  subtitle: string;
  sections: string[];
  sources: Record<string, Source>;
  scopes: [string, Value][];
  operating_point: boolean;
  terms: Record<string, Term>;
  /** Whether labels can be edited, which takes a kernel. */
  editable?: boolean;
};
export type Dial = { value: number | null; text: string; best: number | string | null; is_best: boolean };
export type Page = { dial: Dial; blocks: Block[] };
export type Opening = { version: string; about: About; summary: string; state: State; page: Page };

/** x1, y1, x2, y2 in image pixels. */
export type Window = [number, number, number, number];
export type Region = { window: Window; whole_detail: boolean; problem: string; picture?: ImageBitmap };

/** As `status` in detviz/widgets/report/actions.py. With a `problem`, it has nothing else. */
export type ReviewStatus = {
  problem: string;
  journal: string;
  operations: number;
  last: string;
  from_model: number;
  suspects: number;
  first_open: number | null;
  verdicts: Record<string, number>;
  changes: Record<string, number>;
  classes: string[];
  pooled: boolean;
  format: string;
  export_paths: Record<string, string>;
  notices: string[];
};

/** Each method's parameters and result. A widget's own actions come beside these. */
export type Methods = {
  page: [{ state: State }, Page];
  later: [{ state: State; position: number }, Block[]];
  rows: [
    { state: State; query: Query; columns: string[]; offset: number; limit: number | null },
    { total: number; columns: Columns },
  ];
  region: [{ image: number; window: Window | null; long_side: number }, Region];
  review_status: [{ state: State }, ReviewStatus];
};

type Base<Kind> = { kind: Kind; title: string; note: string; half: boolean; half_when_wide: boolean };
type Opener = { opens: Filter | null; count: number | null; hint: string };

export type Span = Opener & { text: string };
export type Lead = Base<"lead"> & { parts: (string | Span)[]; quiet: boolean; tone: Tone };
type Card = Opener & {
  label: string;
  value: string;
  note: string;
  color: string;
  meter: number | null;
  tone: Tone;
};
export type Cards = Base<"cards"> & { cards: Card[] };
export type Facts = Base<"facts"> & { facts: (Opener & { label: string; value: string })[] };
export type Notices = Base<"notices"> & { notices: string[] };
export type Empty = Base<"empty"> & { text: string };
export type Field = {
  key: string;
  format: Format;
  label: string;
  hint: string;
  opens: Opens;
  sets: (Partial<Choices> | null)[] | null;
  bar: string;
};
export type Table = Base<"table"> & {
  fields: Field[];
  data: Columns | null;
  rows: Filter | null;
  keys: string[];
  search: string[];
  sort: string;
  descending: boolean;
  page_size: number;
};
export type Gallery = Base<"gallery"> & {
  rows: Filter;
  orders: Record<string, [string, boolean]>;
  search: string[];
  having: Record<string, Filter[]>;
  classes: string[];
  scene: string;
};
export type Switch = Base<"switch"> & { cases: Record<string, Block[]> };
export type Control =
  | { kind: "choice"; key: string; label: string; choices: string[]; value: string }
  | {
      kind: "number";
      key: string;
      label: string;
      value: number;
      minimum: number;
      maximum: number | null;
      step: number;
    }
  | { kind: "button"; label: string; sets: Partial<Choices>; primary: boolean };
export type Controls = Base<"controls"> & { controls: Control[] };
export type Later = Base<"later"> & { waiting: string };
export type ReviewDesk = Base<"reviewdesk">;

export type Series = {
  name: string;
  values: Numbers;
  color: string | string[];
  opens: Opens;
  counts: Numbers | null;
  low: Numbers | null;
  high: Numbers | null;
};
export type Categories = {
  categories: string[];
  series: Series[];
  format: Format;
  key: string;
  maximum: number | null;
  support: Numbers | null;
  hints?: string[];
};
export type Bars = Base<"bars"> &
  Categories & { stacked: boolean; shares: boolean; support_label: string; page_size: number };
export type ColumnChart = Base<"columns"> & Categories & { x_label: string; logarithmic: boolean };
export type Curve = {
  name: string;
  x: Numbers;
  y: Numbers;
  color: string | null;
  points: boolean;
  opens: Opens;
  counts: Numbers | number | null;
  label_counts: boolean;
};
export type Lines = Base<"lines"> & {
  curves: Curve[];
  x_label: string;
  y_label: string;
  x: Numbers;
  x_names: string[];
  format: Format;
  x_range: [number, number];
  y_range: [number, number];
  marker: number | null;
  diagonal: boolean;
  sets: "" | "confidence" | "iou_threshold";
  palette: string[];
};
export type Heatmap = Base<"heatmap"> & {
  rows: string[];
  columns: string[];
  cell_row: number[];
  cell_column: number[];
  values: Numbers;
  format: Format;
  row_label: string;
  column_label: string;
  legend: Record<string, string>;
  tones: number[] | null;
  opens: (Filter | null)[] | null;
  key: string;
  counts: Numbers | null;
  sets: Record<string, Value>[] | null;
  marked: number[];
  contrast: number;
  inverted: boolean;
  square: boolean;
};
export type Chart = Bars | ColumnChart | Lines | Heatmap;

export type Block =
  Lead | Cards | Facts | Notices | Empty | Table | Gallery | Switch | Controls | Later | ReviewDesk | Chart;
