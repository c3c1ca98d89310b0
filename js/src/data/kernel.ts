import type { AnyModel } from "@anywidget/types";
import type { Answer, Transport } from "./client";

const RESEND_AFTER_MS = 15_000;
const ENDED = ["restarting", "autorestarting", "terminating", "dead"];

type StatusListener = (kernel: unknown, status: string) => void;
type JupyterManager = {
  kernel?: { statusChanged: Record<"connect" | "disconnect", (listener: StatusListener) => void> };
};

/** Calls `listener` when the kernel ends, in the hosts that tell. */
export function onKernelEnd(model: AnyModel, listener: () => void, lifetime: AbortSignal) {
  const signal = (model.widget_manager as JupyterManager | undefined)?.kernel?.statusChanged;
  const onStatus: StatusListener = (_, status) => ENDED.includes(status) && listener();
  signal?.connect(onStatus);
  lifetime.addEventListener("abort", () => signal?.disconnect(onStatus));
}

/**
 * Calls over the widget's comm. Every view of a model hears every reply, so ids are unique to the view.
 * A batch is rejected when the comm is closed or the `lifetime` ends.
 */
export function kernelTransport(model: AnyModel, lifetime: AbortSignal): Transport {
  const view = Math.random().toString(36).slice(2);
  let batches = 0;

  return (calls) =>
    new Promise((resolve, reject) => {
      const id = `${view}-${batches++}`;
      const stop = () => {
        clearInterval(resending);
        model.off("msg:custom", listen);
        lifetime.removeEventListener("abort", fail);
      };
      const fail = () => {
        stop();
        reject(new Error("The comm is closed."));
      };
      const send = () => {
        try {
          lifetime.throwIfAborted();
          model.send({ kind: "calls", id, calls });
        } catch {
          fail();
        }
      };
      const listen = (message: { id?: string }, [json, ...buffers]: DataView<ArrayBuffer>[]) => {
        if (message.id !== id) return;
        stop();
        const answers: (Answer & { has_buffer?: boolean })[] = JSON.parse(new TextDecoder().decode(json));
        resolve(answers.map((a) => (a.has_buffer ? { ...a, jpeg: new Blob(buffers.splice(0, 1)) } : a)));
      };
      const resending = setInterval(send, RESEND_AFTER_MS); // a reply can be lost to Jupyter's rate limit
      model.on("msg:custom", listen);
      lifetime.addEventListener("abort", fail);
      send();
    });
}
