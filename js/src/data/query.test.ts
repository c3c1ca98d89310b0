import { expect, test } from "vitest";
import shared from "../../../tests/fixtures/queries.json";
import { select } from "./query";

test.each(shared.cases)("$name", ({ query, rows }) => {
  expect(select(shared.table, query)).toEqual(rows);
});
