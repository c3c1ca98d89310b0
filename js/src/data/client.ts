import type { Methods } from "./methods";

export type Call = { method: string; params: object };
export type Answer = { value?: unknown; error?: string; jpeg?: Blob };
/** The one seam between the front end and its data: a kernel, or an exported file. */
export type Transport = (calls: Call[]) => Promise<Answer[]>;

type Waiting = Call & {
  key: string | null;
  signals: (AbortSignal | undefined)[];
  outcome: Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: Error): void;
};

const REMEMBERED = 600;
const REGIONS_PER_BATCH = 24;

/**
 * Caches answers and sends calls in batches, one batch at a time. Jupyter drops messages that come too
 * fast, and a call that nobody waits for any more, as during a slider drag, is never sent.
 */
export class Client {
  private known = new Map<string, unknown>();
  private queue: Waiting[] = [];
  private sent: Waiting[] = [];
  private running = false;
  private watchers = new Set<(busy: boolean) => void>();

  constructor(private transport: Transport) {}

  peek<M extends keyof Methods>(method: M, params: Methods[M][0]) {
    return this.known.get(keyOf(method, params)) as Methods[M][1] | undefined;
  }

  remember<M extends keyof Methods>(method: M, params: Methods[M][0], value: Methods[M][1]) {
    this.keep(keyOf(method, params), value);
  }

  /** Drops all that depends on the content. Pictures do not change. */
  forget() {
    for (const key of this.known.keys()) if (!key.startsWith("region")) this.known.delete(key);
    for (const call of this.sent) call.key = null;
  }

  call<M extends keyof Methods>(method: M, params: Methods[M][0], signal?: AbortSignal) {
    const key = keyOf(method, params);
    if (this.known.has(key)) return Promise.resolve(this.known.get(key) as Methods[M][1]);
    const call =
      [...this.sent, ...this.queue].find((c) => c.key === key) ?? this.enqueue(method, params, key);
    call.signals.push(signal);
    return call.outcome as Promise<Methods[M][1]>;
  }

  /** A call that is neither cached nor dropped: an action, or a download. */
  act<Result>(method: string, params: object) {
    const call = this.enqueue(method, params, null);
    call.signals.push(undefined);
    return call.outcome as Promise<Result>;
  }

  /** Tells when a batch leaves and when all are answered. */
  watch(watcher: (busy: boolean) => void) {
    this.watchers.add(watcher);
    return () => void this.watchers.delete(watcher);
  }

  private enqueue(method: string, params: object, key: string | null) {
    const call = { method, params, key, signals: [] } as unknown as Waiting;
    call.outcome = new Promise((resolve, reject) => Object.assign(call, { resolve, reject }));
    this.queue.push(call);
    if (!this.running) void this.run();
    return call;
  }

  private async run() {
    this.running = true;
    while (this.queue.length) {
      for (const watcher of this.watchers) watcher(true);
      await null; // lets one render's calls gather, but no frame come between
      this.sent = this.nextBatch();
      if (this.sent.length) {
        const answers = await this.transport(this.sent.map(({ method, params }) => ({ method, params })));
        await Promise.all(this.sent.map((call, i) => this.settle(call, answers[i])));
      }
      this.sent = [];
    }
    this.running = false;
    for (const watcher of this.watchers) watcher(false);
  }

  /** Pictures travel with rows, but neither they nor slow blocks hold up a new operating point or an edit. */
  private nextBatch() {
    const wanted = this.queue.filter((call) => call.signals.some((signal) => !signal?.aborted));
    const [rows, regions, later] = ["rows", "region", "later"].map((name) =>
      wanted.filter((call) => call.method === name),
    );
    const quick = wanted.filter((call) => !regions.includes(call) && !later.includes(call));
    const rest = [...rows, ...regions.slice(0, REGIONS_PER_BATCH)];
    const batch = quick.length > rows.length ? quick : rest.length ? rest : later.slice(0, 1);
    this.queue = wanted.filter((call) => !batch.includes(call));
    return batch;
  }

  private async settle(call: Waiting, { value, error, jpeg }: Answer) {
    if (error !== undefined) return call.reject(new Error(error));
    const picture = jpeg && (await createImageBitmap(jpeg).catch(() => undefined));
    const result = picture ? { ...(value as object), picture } : value;
    if (call.key) this.keep(call.key, result);
    call.resolve(result);
  }

  private keep(key: string, value: unknown) {
    this.known.set(key, value);
    if (this.known.size > REMEMBERED) this.known.delete(this.known.keys().next().value as string);
  }
}

export function keyOf(method: string, params: object) {
  return method + JSON.stringify(params);
}
