// Bundles one entry point and prints {text, packages} as JSON. Usage: node bundle.mjs src/main.ts

import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { productKernel } from "./wasm/product.mjs";
import { forLargeHeaps, withoutUnusedCopies } from "./wasm/script.mjs";

const entry = process.argv[2];

const leanPyodide = {
  name: "lean-pyodide",
  setup: ({ onLoad }) =>
    onLoad({ filter: /pyodide\.asm\.mjs$/ }, ({ path }) => ({
      contents: forLargeHeaps(withoutUnusedCopies(readFileSync(path, "utf8"))),
    })),
};

const kernel = {
  name: "product-kernel",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^product\.wasm$/ }, ({ path }) => ({ path, namespace: "kernel" }));
    onLoad({ filter: /./, namespace: "kernel" }, async () => ({
      contents: await productKernel(),
      loader: "binary",
    }));
  },
};

const result = await build({
  entryPoints: [entry],
  bundle: true,
  minify: true,
  format: "iife",
  target: ["es2022", "chrome111", "firefox115", "safari16.4"],
  external: ["node:*", "ws"], // Pyodide imports these only under Node.
  loader: { ".glsl": "text" },
  plugins: [leanPyodide, kernel],
  legalComments: "none", // The page lists every bundled package's licence in full.
  metafile: true,
  write: false,
  logLevel: "error",
}).catch(() => process.exit(1));

// esbuild escapes closing tags, but "<!--" also changes how HTML parses the rest of a script.
const output = result.outputFiles[0].text.trimEnd();
const text = entry.endsWith(".css") ? output : output.replaceAll("<!--", "\\x3C!--");

const [{ inputs }] = Object.values(result.metafile.outputs);
const packages = Object.entries(inputs)
  .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
  .flatMap(([path]) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);

process.stdout.write(JSON.stringify({ text, packages: [...new Set(packages)].sort() }));
