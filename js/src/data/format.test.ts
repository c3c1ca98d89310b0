import { expect, test } from "vitest";
import shared from "../../../tests/fixtures/formats.json";
import type { Format } from "../protocol";
import { csvLines } from "./download";
import { format } from "./format";

test.each(shared.numbers as [unknown, Format, string][])("%s as %s reads %s", (value, kind, text) => {
  expect(format(value, kind)).toBe(text);
});

test.each(shared.csv_cells as [unknown, string][])("the cell %j is written as %j", (value, text) => {
  expect(csvLines({ a: [value], b: [1] }, ["a", "b"])).toBe(`${text},1\r\n`);
});
