import { useLayoutEffect, useState } from "preact/hooks";
import type { Client } from "../data/client";
import { format } from "../data/format";
import type { JobStatus } from "../protocol";

const WAITING = "Waiting for the kernel. This updates when it is free.";
// Not every host tells a widget that its kernel is gone.
const STILL_WAITING = "Still waiting for the kernel. If it was restarted, run the cell again.";
const GONE = "The kernel has stopped or restarted. Run the cell again.";
const WAITS: [milliseconds: number, text: string][] = [
  [1500, WAITING],
  [20_000, STILL_WAITING],
];

function JobProgress({ job, onCancel }: { job: JobStatus; onCancel(): void }) {
  const label = job.label || "Working";
  return (
    <p class="running">
      <span>{job.total ? label : `${label}…`}</span>
      {job.total > 0 && (
        <>
          <progress aria-label={label} value={job.done} max={job.total} />
          <span class="steps">{`${format(job.done, "count")} of ${format(job.total, "count")}`}</span>
        </>
      )}
      <button type="button" onClick={onCancel}>
        Cancel
      </button>
    </p>
  );
}

/** What the kernel is doing for this widget: answering, running a job, keeping it waiting, or gone. */
export function Activity({ client }: { client: Client }) {
  const [{ busy, jobs, disconnected }, setStatus] = useState(client.status);
  const [overdue, setOverdue] = useState("");
  useLayoutEffect(() => {
    let timers: ReturnType<typeof setTimeout>[] = [];
    const stop = client.watch((status) => {
      timers.forEach(clearTimeout);
      timers = status.busy ? WAITS.map(([delay, text]) => setTimeout(() => setOverdue(text), delay)) : [];
      setOverdue("");
      setStatus(status);
    });
    return () => {
      timers.forEach(clearTimeout);
      stop();
    };
  }, [client]);
  const message = disconnected ? GONE : overdue;
  return (
    <div class={`activity ${busy || jobs.length ? "busy" : "idle"}`}>
      <div class="notes">
        <output>{message && <p>{message}</p>}</output>
        {jobs.map((job) => (
          <JobProgress key={job.id} job={job} onCancel={() => client.cancel(job)} />
        ))}
      </div>
    </div>
  );
}
