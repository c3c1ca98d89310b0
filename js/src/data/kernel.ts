import type { AnyModel } from "@anywidget/types";
import type { Answer, Transport } from "./client";

const RESEND_AFTER_MS = 15_000;

/** Calls over the widget's comm. Every view of a model hears every reply, so ids are unique to the view. */
export function kernelTransport(model: AnyModel, lifetime: AbortSignal): Transport {
  const view = Math.random().toString(36).slice(2);
  let batches = 0;

  return (calls) =>
    new Promise((resolve) => {
      const id = `${view}-${batches++}`;
      const send = () => model.send({ kind: "calls", id, calls });
      const resending = setInterval(send, RESEND_AFTER_MS); // a reply can be lost to Jupyter's rate limit
      const stop = () => {
        clearInterval(resending);
        model.off("msg:custom", listen);
        lifetime.removeEventListener("abort", stop);
      };
      const listen = (message: { id?: string }, [json, ...buffers]: DataView<ArrayBuffer>[]) => {
        if (message.id !== id) return;
        stop();
        const answers: (Answer & { has_buffer?: boolean })[] = JSON.parse(new TextDecoder().decode(json));
        resolve(answers.map((a) => (a.has_buffer ? { ...a, jpeg: new Blob(buffers.splice(0, 1)) } : a)));
      };
      model.on("msg:custom", listen);
      lifetime.addEventListener("abort", stop);
      send();
    });
}
