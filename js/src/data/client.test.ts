import { expect, test } from "vitest";
import type { State } from "../protocol";
import { type Call, Cancelled, Client } from "./client";

const at = (confidence: number) => ({ state: { confidence } as State });

function recorded() {
  const batches: Call[][] = [];
  const client = new Client(async (calls) => {
    batches.push(calls);
    return calls.map(({ params }) => ({ value: params }));
  });
  return { client, batches };
}

test("calls of one moment share a batch, and answers are remembered", async () => {
  const { client, batches } = recorded();
  await Promise.all([
    client.call("page", at(0.1)),
    client.call("page", at(0.2)),
    client.call("page", at(0.1)),
  ]);
  await client.call("page", at(0.2));
  expect(batches.map((batch) => batch.length)).toEqual([2]);
});

test("a call that nobody waits for is never sent", async () => {
  const { client, batches } = recorded();
  const superseded = new AbortController();
  void client.call("page", at(0.1), superseded.signal);
  superseded.abort();
  await client.call("page", at(0.2));
  expect(batches).toEqual([[{ method: "page", params: at(0.2) }]]);
});

test("an answer computed before the content changed is not remembered", async () => {
  const client: Client = new Client(async (calls) => {
    client.forget();
    return calls.map(() => ({ value: "old" }));
  });
  await client.call("page", at(0.1));
  expect(client.peek("page", at(0.1))).toBeUndefined();
});

test("pictures travel with rows, but wait for a page", async () => {
  const { client, batches } = recorded();
  const tile = (image: number) => [
    client.call("region", { image, window: null, long_side: 64 }),
    client.call("rows", { ...at(image), query: { table: "objects" }, columns: [], offset: 0, limit: null }),
  ];
  await Promise.all(tile(0));
  await Promise.all([...tile(1), client.call("page", at(0.1))]);
  const methods = batches.map((batch) => batch.map(({ method }) => method));
  expect(methods).toEqual([["rows", "region"], ["rows", "page"], ["region"]]);
});

/** A kernel whose slow blocks run until they are cancelled. */
function withEndlessJobs() {
  const job = { id: 1, label: "Resampling", done: 0, total: 9 };
  const methods: string[] = [];
  const client = new Client(async (calls) =>
    calls.map(({ method, params }) => {
      methods.push(method);
      if (method === "page") return { value: "page" };
      return (params as { cancel?: boolean }).cancel ? { cancelled: true } : { job };
    }),
  );
  const started = new Promise<void>((resolve) => client.watch(({ jobs }) => jobs.length && resolve()));
  return { client, job, methods, started };
}

test("a job lets pages through, holds back other slow blocks, and takes them along when cancelled", async () => {
  const { client, job, methods, started } = withEndlessJobs();
  const slow = Promise.allSettled([0, 1].map((position) => client.call("later", { ...at(0), position })));
  await started;
  expect(await client.call("page", at(0.1))).toBe("page");
  client.cancel(job);
  expect(await slow).toEqual([0, 1].map(() => ({ status: "rejected", reason: expect.any(Cancelled) })));
  expect(methods.filter((method) => method === "later")).toHaveLength(1);
});

test("a job that nobody waits for is cancelled", async () => {
  const { client, started } = withEndlessJobs();
  const interest = new AbortController();
  const slow = client.call("later", { ...at(0), position: 0 }, interest.signal);
  await started;
  interest.abort();
  await expect(slow).rejects.toThrow(Cancelled);
  expect(client.status.jobs).toEqual([]);
});

test("when the kernel is gone, calls fail instead of waiting", async () => {
  const client = new Client(() => Promise.reject(new Error()));
  await expect(client.act("review_undo", {})).rejects.toThrow("needs the kernel");
  expect(client.status.disconnected).toBe(true);
});
