import type { JobStatus } from "../protocol";
import type { Methods } from "./methods";

export type Call = { method: string; params: object };
/** With `job`, the call is still running in the kernel, and its answer is polled for. */
export type Answer = { value?: unknown; error?: string; jpeg?: Blob; job?: JobStatus; cancelled?: boolean };
/** The one seam between the front end and its data: a kernel, or an exported file. It rejects once that is gone. */
export type Transport = (calls: Call[]) => Promise<Answer[]>;

export type Status = { busy: boolean; jobs: JobStatus[]; disconnected: boolean };

export class Cancelled extends Error {
  message = "Cancelled.";
}

type Waiting = Call & {
  key: string | null;
  signals: (AbortSignal | undefined)[];
  job?: JobStatus;
  cancelling?: boolean;
  outcome: Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: Error): void;
};

const REMEMBERED = 600;
const REGIONS_PER_BATCH = 24;
const POLL_MS = 200;
const DISCONNECTED: Answer = { error: "This needs the kernel, which has stopped or restarted." };

const isWanted = (call: Waiting) => call.signals.some((signal) => !signal?.aborted);

/**
 * Caches answers and sends calls in batches, one batch at a time. Jupyter drops messages that come too
 * fast, and a call that nobody waits for any more, as during a slider drag, is never sent.
 */
export class Client {
  private known = new Map<string, unknown>();
  private queue: Waiting[] = [];
  private sent: Waiting[] = [];
  private jobs = new Set<Waiting>();
  private running = false;
  private disconnected = false;
  private watchers = new Set<(status: Status) => void>();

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
    for (const call of [...this.sent, ...this.jobs]) call.key = null;
  }

  call<M extends keyof Methods>(method: M, params: Methods[M][0], signal?: AbortSignal) {
    const key = keyOf(method, params);
    if (this.known.has(key)) return Promise.resolve(this.known.get(key) as Methods[M][1]);
    const underWay = [...this.sent, ...this.jobs, ...this.queue];
    const call = underWay.find((c) => c.key === key) ?? this.enqueue(method, params, key);
    call.signals.push(signal);
    return call.outcome as Promise<Methods[M][1]>;
  }

  /** A call that is neither cached nor dropped: an action, or a download. */
  act<Result>(method: string, params: object) {
    const call = this.enqueue(method, params, null);
    call.signals.push(undefined);
    return call.outcome as Promise<Result>;
  }

  /** Stops a job. The section's other slow blocks stop with it, since they would do the same work. */
  cancel(job: JobStatus) {
    const call = [...this.jobs].find((running) => running.job?.id === job.id);
    if (!call) return;
    call.cancelling = true;
    if (call.method !== "later") return;
    for (const waiting of this.queue) if (waiting.method === "later") waiting.reject(new Cancelled());
    this.queue = this.queue.filter((waiting) => waiting.method !== "later");
  }

  /** From now on, only what is cached can be shown. */
  disconnect() {
    this.disconnected = true;
    this.announce();
  }

  get status(): Status {
    const jobs = [...this.jobs].map((call) => call.job as JobStatus);
    return { busy: this.running, jobs, disconnected: this.disconnected };
  }

  /** Tells when a batch leaves, when all are answered, and when a job makes progress. */
  watch(watcher: (status: Status) => void) {
    this.watchers.add(watcher);
    return () => void this.watchers.delete(watcher);
  }

  private announce() {
    for (const watcher of this.watchers) watcher(this.status);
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
    do {
      this.announce();
      await null; // lets one render's calls gather, but no frame come between
      this.sent = this.nextBatch();
      if (!this.sent.length) break;
      const answers = await this.send(this.sent);
      await Promise.all(this.sent.map((call, i) => this.settle(call, answers[i])));
      this.sent = [];
    } while (this.queue.length);
    this.running = false;
    this.announce();
  }

  private send(batch: Call[]) {
    return this.transport(batch.map(({ method, params }) => ({ method, params }))).catch(() => {
      this.disconnect();
      return batch.map(() => DISCONNECTED);
    });
  }

  /** Pictures travel with rows, but neither they nor slow blocks hold up a new operating point or an edit. */
  private nextBatch() {
    const wanted = this.queue.filter(isWanted);
    const [rows, regions, later] = ["rows", "region", "later"].map((name) =>
      wanted.filter((call) => call.method === name),
    );
    const quick = wanted.filter((call) => !regions.includes(call) && !later.includes(call));
    const rest = [...rows, ...regions.slice(0, REGIONS_PER_BATCH)];
    // One slow block at a time: the next often needs what this one computes.
    const nextLater = [...this.jobs].some((call) => call.method === "later") ? [] : later.slice(0, 1);
    const batch = quick.length > rows.length ? quick : rest.length ? rest : nextLater;
    this.queue = wanted.filter((call) => !batch.includes(call));
    return batch;
  }

  private async settle(call: Waiting, answer: Answer) {
    const { value, error, jpeg, job, cancelled } = answer;
    if (call.method === "poll") return call.resolve(answer);
    if (job) return void this.follow(call, answer);
    if (cancelled) return call.reject(new Cancelled());
    if (error !== undefined) return call.reject(new Error(error));
    const picture = jpeg && (await createImageBitmap(jpeg).catch(() => undefined));
    const result = picture ? { ...(value as object), picture } : value;
    if (call.key) this.keep(call.key, result);
    call.resolve(result);
  }

  /** Polls until the job ends. One that nobody waits for any more is cancelled. */
  private async follow(call: Waiting, started: Answer) {
    let answer = started;
    this.jobs.add(call);
    while (answer.job) {
      call.job = answer.job;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      const cancel = call.cancelling || !isWanted(call);
      if (cancel) call.key = null; // whoever wants it next starts it again
      answer = await this.act<Answer>("poll", { id: answer.job.id, cancel });
    }
    this.jobs.delete(call);
    await this.settle(call, answer);
    if (!this.running) void this.run();
  }

  private keep(key: string, value: unknown) {
    this.known.set(key, value);
    if (this.known.size > REMEMBERED) this.known.delete(this.known.keys().next().value as string);
  }
}

export function keyOf(method: string, params: object) {
  return method + JSON.stringify(params);
}
