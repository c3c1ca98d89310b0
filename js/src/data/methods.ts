import type { Block, Columns, Page, Query, ReviewStatus, State } from "../protocol";

/** x1, y1, x2, y2 in image pixels. */
export type Window = [number, number, number, number];
export type Region = { window: Window; whole_detail: boolean; problem: string; picture?: ImageBitmap };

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
