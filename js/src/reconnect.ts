// anywidget gives a widget's module two seconds to load, which a busy page can overrun however small the
// module is. It then still draws the widget, but drops every message from the kernel, for good.
import type { AnyModel } from "@anywidget/types";

/** The part of ipywidgets' `WidgetModel` that carries messages. */
type JupyterModel = {
  comm?: { on_msg(handle: (message: unknown) => unknown): void; send(data: object): void };
  _handle_comm_msg(message: unknown): Promise<void>;
};

/** If anywidget has given up on this model, hand the kernel's messages straight to ipywidgets. */
export async function reconnectIfTimedOut(model: AnyModel) {
  if (!model.get("layout")?.comm) return; // not a live ipywidgets model, as in marimo
  // anywidget shows only a proxy, but Backbone's `set` returns the model itself.
  const real = (model.set as unknown as (changes: object) => JupyterModel)({});
  try {
    await real._handle_comm_msg({ content: { data: {} } }); // a message that means nothing
  } catch {
    let base = real;
    while (Object.getPrototypeOf(base)._handle_comm_msg) base = Object.getPrototypeOf(base);
    real.comm?.on_msg((message) => base._handle_comm_msg.call(real, message));
    real.comm?.send({ method: "request_state" }); // for the changes that were dropped
  }
}
