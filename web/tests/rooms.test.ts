/** Which part of `src` may import which. Imports of types count too. */

import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

/** A room is a folder of `src`, or a file at its top. It imports only from itself and the rooms before it. */
const ROOMS = [
  ...["declarations", "errors", "format", "runtime", "state", "scene"],
  ...[
    "dom",
    "draw",
    "shading",
    "live",
    "app",
    "figures",
    "figures/sphere",
    "figures/hull",
    "figures/charts",
    "figures/path",
  ],
  ...["frame", "panels", "panels/controls", "panels/letters", "panels/text", "panels/live", "panels/models"],
  ...["share", "assemble", "interface", "main"],
];

const SOURCE = new URL("../src/", import.meta.url);
const modules = readdirSync(SOURCE, { recursive: true })
  .filter((path) => /(?<!\.d)\.ts$/.test(path))
  .map((path) => path.replaceAll("\\", "/").slice(0, -3));

const text = (module) => readFileSync(new URL(`${module}.ts`, SOURCE), "utf8");
const room = (module) => ROOMS.findLast((name) => `${module}/`.startsWith(`${name}/`));
const imports = (module) =>
  [...text(module).matchAll(/\b(?:from|import)\s*\(?"(\.[^"]*)"/g)].map(([, path]) =>
    posix.join(posix.dirname(module), path),
  );

test("every module is in a listed room, and every import is of a module", () => {
  expect([...new Set(modules.map(room))].sort()).toEqual(ROOMS.toSorted());
  expect(imports("main").length).toBeGreaterThan(10);
  expect(modules.flatMap(imports).filter((module) => !modules.includes(module))).toEqual([]);
});

test("no module imports from a later room", () => {
  const rank = (module) => ROOMS.indexOf(room(module));
  const breaches = modules.flatMap((module) =>
    imports(module)
      .filter((other) => rank(other) > rank(module))
      .map((other) => `${module} imports ${other}`),
  );
  expect(breaches).toEqual([]);
});

test("there is no cycle", () => {
  const clear = new Set();
  function visit(module, trail) {
    expect(trail, [...trail, module].join(" → ")).not.toContain(module);
    if (!clear.has(module)) for (const other of imports(module)) visit(other, [...trail, module]);
    clear.add(module);
  }
  for (const module of modules) visit(module, []);
});

test("no two modules share a name", () => {
  const names = modules.map((module) => posix.basename(module));
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});

test("the state and the scene never use the document", () => {
  const inner = modules.filter((module) => ["state", "scene"].includes(room(module)));
  expect(inner.filter((module) => /\b(document|window|location)\.\w/.test(text(module)))).toEqual([]);
});
