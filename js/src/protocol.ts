// Generated from the Python structs, which document each field, by `python js/protocol.py`. Do not edit.

export type Columns = Record<string, unknown[]>;
export type Row = { row: number } & Record<string, unknown>;

export type Format = "score" | "percent" | "count" | "number" | "delta" | "signed_percent" | "signed_count" | "exact" | "text" | "term";
export type Value = string | number | boolean | null;
export type Numbers = (number | null)[];
export type Opens = Filter | (Filter | null)[] | null;
export type Positions = number[];
export type Tone = "" | "good" | "warn" | "bad";
export type Traits = Partial<Choices>;
export type Condition = {
  column: string;
  values?: Value[] | null;
  low?: number | null;
  high?: number | null;
  ordered?: boolean;
  label?: string;
};
export type Filter = {
  table: string;
  where?: Condition[];
};
export type Bars = {
  kind: "bars";
  categories: string[];
  series: Series[];
  format: Format;
  key: string;
  stacked: boolean;
  shares: boolean;
  maximum: number | null;
  support: Numbers | null;
  support_label: string;
  hints: string[];
  page_size: number;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type ColumnChart = {
  kind: "columnchart";
  categories: string[];
  series: Series[];
  format: Format;
  key: string;
  x_label: string;
  maximum: number | null;
  logarithmic: boolean;
  support: Numbers | null;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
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
export type Heatmap = {
  kind: "heatmap";
  rows: string[];
  columns: string[];
  cell_row: Positions;
  cell_column: Positions;
  values: Numbers;
  format: Format;
  row_label: string;
  column_label: string;
  legend: Record<string, string>;
  tones: Positions | null;
  opens: Opens;
  keys: [string, string][];
  counts: Numbers | null;
  sets: Record<string, Value>[] | null;
  marked: number[];
  contrast: number;
  inverted: boolean;
  square: boolean;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Landmark = {
  number: number;
  name: string;
  x: number;
  y: number;
  members: Positions;
  opens: Filter;
  count: number;
};
export type Lane = {
  name: string;
  share: number;
  opens: Filter;
  count: number;
  runs: number[][];
};
export type Lines = {
  kind: "lines";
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
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Scatter = {
  kind: "scatter";
  table: string;
  rows: Positions;
  x: Positions;
  y: Positions;
  side: number;
  tones: Positions;
  legend: string[];
  landmarks: Landmark[];
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Series = {
  name: string;
  values: Numbers;
  color: string | string[];
  opens: Opens;
  counts: Numbers | null;
  low: Numbers | null;
  high: Numbers | null;
};
export type Timeline = {
  kind: "timeline";
  lanes: Lane[];
  first: number;
  last: number;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Term = {
  label: string;
  hint: string;
  color: string;
};
export type Action = {
  kind: "action";
  label: string;
  method: string;
  then_sets: Traits;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Button = {
  kind: "button";
  label: string;
  sets: Traits;
  primary: boolean;
};
export type Card = {
  label: string;
  value: string;
  hint: string;
  note: string;
  opens: Filter | null;
  count: number | null;
  color: string;
  meter: number | null;
  tone: Tone;
};
export type Cards = {
  kind: "cards";
  cards: Card[];
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Controls = {
  kind: "controls";
  controls: (Dropdown | NumberInput | Button)[];
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Dropdown = {
  kind: "dropdown";
  key: string;
  label: string;
  choices: string[];
  value: string;
};
export type Empty = {
  kind: "empty";
  text: string;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Fact = {
  label: string;
  value: string;
  hint: string;
  opens: Filter | null;
  count: number | null;
};
export type Facts = {
  kind: "facts";
  facts: Fact[];
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Field = {
  key: string;
  format: Format;
  label: string;
  hint: string;
  opens: Opens;
  sets: (Traits | null)[] | null;
  bar: string;
};
export type Gallery = {
  kind: "gallery";
  rows: Filter;
  orders: Record<string, [string, boolean]>;
  search: string[];
  having: Record<string, Filter[]>;
  classes: string[];
  attributes: Record<string, Condition>;
  having_objects: Record<string, Filter>;
  scene: string;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Later = {
  kind: "later";
  waiting: string;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Lead = {
  kind: "lead";
  parts: (string | Span)[];
  quiet: boolean;
  tone: Tone;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Notices = {
  kind: "notices";
  notices: string[];
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type NumberInput = {
  kind: "number";
  key: string;
  label: string;
  value: number | string;
};
export type Span = {
  text: string;
  opens: Filter | null;
  count: number | null;
  hint: string;
};
export type Switch = {
  kind: "switch";
  cases: Record<string, Block[]>;
  start: string;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Table = {
  kind: "table";
  fields: Field[];
  data: Columns | null;
  rows: Filter | null;
  keys: string[];
  search: string[];
  sort: string;
  descending: boolean;
  page_size: number;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type TextSearch = {
  kind: "textsearch";
  label: string;
  example: string;
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type About = {
  title: string;
  subtitle: string;
  sections: string[];
  layouts: Record<string, TableLayout>;
  scopes: [string, Value][];
  operating_point: boolean;
  terms: Record<string, Term>;
  editable: boolean;
  exports: Record<string, string>;
  searchable: string[];
};
export type Choices = {
  section: string;
  scope: number | null;
  iou_threshold: number | null;
  confidence: number | string | Record<string, number> | null;
  options: Record<string, Value>;
  selection_filter: Filter | null;
  height: number;
  _epoch: number;
};
export type ConfidenceControl = {
  value: number | null;
  text: string;
  best: number | string | null;
  is_best: boolean;
};
export type Export = {
  about: About;
  state: State;
  note: string;
  pages: ExportedPage[];
  tables: Record<string, Record<string, StoredColumn>>;
  scopes: number[][];
};
export type ExportedPage = {
  section: string;
  scope: number | null;
  options: Record<string, Value>;
  page: Page;
};
export type JobStatus = {
  id: number;
  label: string;
  done: number;
  total: number;
};
export type Opening = {
  about: About;
  state: State;
  page: Page;
  version: string;
  summary: string;
};
export type Page = {
  confidence_control: ConfidenceControl;
  blocks: Block[];
  sections: string[] | null;
};
export type Panel = {
  title: string;
  objects: string;
  detections: string;
  focus_object: string;
  focus_detection: string;
  neutral: boolean;
  color: string;
  image: string;
};
export type Query = {
  table: string;
  where?: Condition[];
  having?: Filter[];
  text?: string;
  search?: string[];
  sort?: string;
  descending?: boolean;
};
export type State = {
  section: string;
  scope: number | null;
  iou_threshold: number | null;
  confidence: number | string | Record<string, number> | null;
  options: Record<string, Value>;
};
export type StoredColumn = {
  type?: "int8" | "int16" | "int32" | "float64" | null;
  planes?: number[];
  divisor?: number;
  values?: unknown[] | null;
};
export type TableLayout = {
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
  legend: string[] | null;
  place: string;
  identity: string;
};
export type ExportOutcome = {
  path: string;
  written: boolean;
  notices: string[];
  journal_length: number;
};
export type QueuePlace = {
  position: number;
  suspect: number | null;
};
export type ReviewStatus = {
  problem: string;
  journal: string;
  journal_length: number;
  operations: number;
  last: string;
  from_model: number;
  suspects: number;
  first_open: number | null;
  decisions: Record<string, number>;
  changes: Record<string, number>;
  changes_outside: number;
  conflict_count: number;
  conflicts: string[];
  has_boxes: boolean;
  shape_noun: string;
  classes: string[];
  pooled: boolean;
  format: string;
  export_paths: Record<string, string>;
  notices: string[];
};
export type Undone = {
  text: string;
  place: QueuePlace | null;
};
export type ReviewPanel = {
  kind: "reviewpanel";
  title: string;
  note: string;
  half: boolean;
  half_when_wide: boolean;
};
export type Block =
  | Bars
  | ColumnChart
  | Heatmap
  | Lines
  | Scatter
  | Timeline
  | Action
  | Cards
  | Controls
  | Empty
  | Facts
  | Gallery
  | Later
  | Lead
  | Notices
  | Switch
  | Table
  | TextSearch
  | ReviewPanel;
