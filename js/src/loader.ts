// The few lines that travel with every widget. They fetch the real front end once per page.
import type { AnyModel, Host, RenderProps } from "@anywidget/types";
import type * as App from "./app";
import type { Opening } from "./protocol";
import { reconnectIfTimedOut } from "./reconnect";

type Loaded = { app: typeof App; bokeh(): Promise<unknown> };

const page = globalThis as { __detviz?: Map<string, Promise<Loaded>> };
page.__detviz ??= new Map();
const versions = page.__detviz;

async function gunzipJson(bytes: BlobPart) {
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function importText(source: string) {
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  return import(url).finally(() => URL.revokeObjectURL(url));
}

async function unpack(archive: BlobPart): Promise<Loaded> {
  const { app, bokeh } = await gunzipJson(archive);
  // BokehJS attaches itself to `this`. A private one leaves the user's own Bokeh alone.
  const wrapped = `const root = {}; (function () {${bokeh}\n}).call(root); export default root.Bokeh;`;
  let library: Promise<unknown> | undefined;
  const load = () => (library ??= importText(wrapped).then((module) => module.default));
  return { app: await importText(app), bokeh: load };
}

async function fetchArchive(model: AnyModel, host?: Host): Promise<BlobPart> {
  try {
    const archive = (await host?.getModel(model.get("_assets")))?.get("archive");
    if (archive) return archive;
  } catch {
    // This host cannot reach another widget's model, so the kernel sends the archive instead.
  }
  return new Promise((resolve) => {
    model.on("msg:custom", (message, buffers) => {
      if (message.kind === "assets") resolve(buffers[0] as BlobPart);
    });
    model.send({ kind: "assets" });
  });
}

async function render({ model, el, host }: RenderProps) {
  await reconnectIfTimedOut(model);
  const opening: Opening = JSON.parse(model.get("_opening"));
  const loading = versions.get(opening.version) ?? fetchArchive(model, host).then(unpack);
  versions.set(opening.version, loading);
  loading.catch(() => versions.delete(opening.version));
  const { app, bokeh } = await loading;
  return app.mountWidget(el, model, opening, bokeh);
}

async function openExport() {
  const element = (id: string) => document.getElementById(id) as HTMLElement;
  const bytes = async (id: string) => (await fetch(`data:;base64,${element(id).textContent}`)).blob();
  const [{ app, bokeh }, data] = await Promise.all([
    bytes("assets").then(unpack),
    bytes("data").then(gunzipJson),
  ]);
  app.mountExport(
    element("detviz"),
    {
      ...data,
      planes: element("planes").textContent.split(" "),
      pictures: JSON.parse(element("pictures").textContent),
    },
    bokeh,
  );
}

if (document.querySelector("script[data-detviz-export]")) void openExport();

export default { render };
