import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { read, write } from "../scripts/wasm/module.mjs";
import { dropUnused, routeCalls } from "../scripts/wasm/rewrites.mjs";
import { withoutUnusedCopies } from "../scripts/wasm/script.mjs";

const [I32, F64, GET, CALL, INDIRECT, END] = [0x7f, 0x7c, 0x20, 0x10, 0x11, 0x0b];
const [ADD, SUBTRACT, MULTIPLY, XOR] = [0x6a, 0x6b, 0x6c, 0x73];
const sized = (bytes) => [bytes.length, ...bytes];
const name = (text) => sized([...Buffer.from(text)]);
const section = (id, ...entries) => [id, ...sized([entries.length, ...entries.flat()])];
const type = (takes, gives) => [0x60, ...sized(takes), ...sized([gives])];
const ofTwo = (...code) => sized([0, GET, 0, GET, 1, ...code, END]);

/** Assembled by hand. Function 0 is imported, and the table holds an addition, a subtraction and that import. */
const SMALL = Buffer.from([
  ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  ...section(1, type([I32, I32], I32), type([F64], F64), type([I32, I32, I32], I32), type([F64, I32], F64)),
  ...section(2, [...name("env"), ...name("root"), 0, 1]),
  ...section(3, 0, 0, 2, 3, 0, 0, 0, 0),
  ...section(4, [0x70, 0, 3]),
  ...section(
    7,
    ...Object.entries({ apply: 3, applyReal: 4, times: 6, xor: 8 }).map(([text, index]) => [
      ...name(text),
      0,
      index,
    ]),
  ),
  ...section(9, [0, 0x41, 0, END, ...sized([1, 2, 0])]),
  ...section(
    10,
    ...[ofTwo(ADD), ofTwo(SUBTRACT), ofTwo(GET, 2, INDIRECT, 0, 0), ofTwo(INDIRECT, 1, 0)],
    ...[ofTwo(MULTIPLY), ofTwo(CALL, 5), ofTwo(XOR), ofTwo(CALL, 7)],
  ),
]);

const pyodide = (file) => readFileSync(new URL(`../node_modules/pyodide/${file}`, import.meta.url));
const run = (wasm) =>
  new WebAssembly.Instance(new WebAssembly.Module(wasm), { env: { root: Math.sqrt } }).exports;
const callers = (wasm) =>
  read(wasm).functions.flatMap(({ body }, place) => (body.some(({ called }) => called) ? [place] : []));

function changed(wasm, ...rewrites) {
  const module = read(wasm);
  for (const rewrite of rewrites) rewrite(module);
  return write(module);
}

describe("rewriting WebAssembly", () => {
  test("Pyodide is written back as it was read", () => {
    const wasm = pyodide("pyodide.asm.wasm");
    expect(changed(wasm).equals(wasm)).toBe(true);
  });

  test("routed calls reach the same functions, and only the routers make them", () => {
    const routed = changed(SMALL, routeCalls);
    expect([callers(SMALL), callers(routed)]).toEqual([
      [2, 3],
      [8, 9],
    ]);
    const { apply, applyReal } = run(routed);
    expect([apply(7, 3, 0), apply(7, 3, 1), applyReal(6.25, 2)]).toEqual([10, 4, 2.5]);
    expect(() => apply(7, 3, 2)).toThrow(WebAssembly.RuntimeError);
  });

  test("what a kept export or the table reaches stays, and the rest is emptied", () => {
    const lean = changed(SMALL, (module) => dropUnused(module, (name) => name !== "times"), routeCalls);
    const exports = run(lean);
    expect(Object.keys(exports)).toEqual(["apply", "applyReal", "xor"]);
    expect([exports.xor(6, 3), exports.apply(7, 3, 1), run(SMALL).times(6, 3)]).toEqual([5, 4, 18]);
    expect([SMALL, lean].map((wasm) => wasm.includes(Buffer.from(ofTwo(MULTIPLY))))).toEqual([true, false]);
  });
});

test("Pyodide's script loses the copies that it never reads, and only those", () => {
  const script = pyodide("pyodide.asm.mjs").toString();
  const lean = withoutUnusedCopies(script);
  const copied = (text) => [...text.matchAll(/(\w+)=Module\["\w+"\]=wasmExports/g)].map(([, name]) => name);
  const [kept, words] = [
    new Set(copied(lean)),
    new Set(lean.replace(/wasmExports\["\w+"\]/g, "").split(/\W/)),
  ];
  const lost = copied(script).filter((name) => !kept.has(name));
  expect(lost).toContain("_PyList_Sort");
  expect([...kept]).toEqual(
    expect.arrayContaining(["_malloc", "_PyErr_Print", "__pyproxy_apply", "_stdout"]),
  );
  expect(lost.filter((name) => words.has(name))).toEqual([]);
  expect(lean.length).toBeLessThan(0.7 * script.length);
});
