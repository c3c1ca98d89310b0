// Mounts the shell on a notebook's model, or on the data of an exported page.
import type { AnyModel } from "@anywidget/types";
import { render } from "preact";
import { Client } from "./data/client";
import { type Embedded, embeddedTransport } from "./data/embedded";
import { kernelTransport, onKernelEnd } from "./data/kernel";
import { ReviewPanel } from "./editor/ReviewPanel";
import type { Choices, Opening } from "./protocol";
import type { Host } from "./shell/context";
import { Shell } from "./shell/Shell";
import { Store } from "./shell/store";
import styles from "./styles/index.css";

const TRAITS = [
  "section",
  "scope",
  "iou_threshold",
  "confidence",
  "options",
  "selection_filter",
  "height",
  "_epoch",
] as const;

function mount(el: HTMLElement, host: Omit<Host, "element">) {
  const element = el.appendChild(document.createElement("div"));
  element.className = "detviz";
  const shadow = element.attachShadow({ mode: "open" });
  render(
    <>
      <style>{styles}</style>
      <Shell host={{ ...host, element }} />
    </>,
    shadow,
  );
  return () => {
    render(null, shadow);
    element.remove();
  };
}

export function mountWidget(el: HTMLElement, model: AnyModel, opening: Opening, bokeh: Host["bokeh"]) {
  const lifetime = new AbortController();
  const read = () => Object.fromEntries(TRAITS.map((name) => [name, model.get(name)])) as Choices;
  const store = new Store(read(), (changes) => {
    if (client.status.disconnected) return;
    for (const [name, value] of Object.entries(changes)) model.set(name, value);
    model.save_changes();
  });
  const client = new Client(kernelTransport(model, lifetime.signal));
  const disconnect = () => {
    client.disconnect();
    lifetime.abort();
  };
  onKernelEnd(model, disconnect, lifetime.signal);
  if (store.choices._epoch === 0) client.remember("page", { state: opening.state }, opening.page);

  const listeners = TRAITS.map((name) => {
    const listener = () => {
      if (name === "_epoch") client.forget();
      store.receive({ [name]: model.get(name) });
    };
    model.on(`change:${name}`, listener);
    return () => model.off(`change:${name}`, listener);
  });

  const hideSummary = el.appendChild(document.createElement("style"));
  hideSummary.textContent = `.${opening.summary}, .jp-OutputArea-child:has(.${opening.summary}) { display: none !important }`;
  const views = { reviewpanel: ReviewPanel };
  const unmount = mount(el, { about: opening.about, store, client, bokeh, exportNote: null, views });
  return () => {
    for (const stop of listeners) stop();
    lifetime.abort();
    hideSummary.remove();
    unmount();
  };
}

export function mountExport(el: HTMLElement, data: Embedded, bokeh: Host["bokeh"]) {
  const store = Store.local(data.state);
  const client = new Client(embeddedTransport(data));
  mount(el, { about: data.about, store, client, bokeh, exportNote: data.note });
}
