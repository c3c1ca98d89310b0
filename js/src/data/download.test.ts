import { expect, test } from "vitest";
import { csvLines } from "./download";

test("text stays text in a spreadsheet, and numbers stay numbers", () => {
  const columns = { name: ["=1+1", 'a "b", c', null], value: [-1.5, null, 2] };
  expect(csvLines(columns, ["name", "value"])).toBe(`"'=1+1",-1.5\r\n"a ""b"", c",\r\n,2\r\n`);
});
