// Builds the two committed bundles. With --watch it also starts JupyterLab, for one-command development.
import { spawn } from "node:child_process";
import * as esbuild from "esbuild";

const styleAsText = {
  name: "style-as-text",
  setup(build) {
    build.onLoad({ filter: /index\.css$/ }, async ({ path }) => {
      const { outputFiles, metafile } = await esbuild.build({
        entryPoints: [path],
        bundle: true,
        minify: true,
        write: false,
        metafile: true,
      });
      return { contents: outputFiles[0].text, loader: "text", watchFiles: Object.keys(metafile.inputs) };
    });
  },
};

const context = await esbuild.context({
  entryPoints: { app: "src/app.tsx", loader: "src/loader.ts" },
  outdir: "../detviz/widgets/static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  banner: {
    js: "// Generated from js/src by `npm run build`. Do not edit. Preact is bundled under the MIT licence.",
  },
  plugins: [styleAsText],
  logLevel: "warning",
});

if (process.argv.includes("--watch")) {
  await context.watch();
  const env = { ...process.env, ANYWIDGET_HMR: "1" };
  spawn("uv", ["run", "jupyter", "lab"], { cwd: "..", env, stdio: "inherit" }).on("exit", process.exit);
} else {
  await context.rebuild();
  await context.dispose();
}
