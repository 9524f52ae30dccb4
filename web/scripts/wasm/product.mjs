// The matrix product of a live model, in WebAssembly with SIMD. Pyodide's NumPy has no BLAS.
//
// product(left, right, out, count, rows, width, stride) multiplies `count` vectors with `rows` rows, all of
// `width` float32 numbers, which is a multiple of 4. It works in Python's own memory, so nothing is copied.
//
// A tile multiplies a few rows with a few vectors and keeps all its sums in registers, so each number that
// is loaded is used several times. Its rows come from different quarters of the matrix, so that memory is
// read in four long runs, which the processor can fetch ahead. Every tile adds in the same order, so equal
// rows give equal results.

import loadWabt from "wabt";

const [ROWS, VECTORS] = [4, 2];

const each = (count, write) => Array.from({ length: count }, (_, index) => write(index)).join("\n");
const words = (names, write) => names.split(" ").map(write).join(" ");
const get = (name) => `(local.get $${name})`;
const set = (name, value) => `(local.set $${name} ${value})`;
const constant = (value) => `(i32.const ${value})`;
const plus = (a, b) => `(i32.add ${a} ${b})`;
const times = (a, b) => `(i32.mul ${a} ${b})`;
/** An address that lies so many steps after another. */
const after = (start, step, steps) => plus(start, times(get(step), constant(steps)));
const parameters = (names) => words(names, (name) => `(param $${name} i32)`);

/**
 * These are in bytes. `size` is a vector's length, and `line` that of its results. A tile's rows are `apart`
 * in the matrix, and their results are `gap` apart.
 */
const PLACES = "left right out size line apart gap";

function tile(rows, vectors) {
  const sums = (write) => each(rows, (r) => each(vectors, (v) => write(`sum${r}_${v}`, r, v)));
  const load = (start) => `(v128.load ${plus(get(start), get("at"))})`;
  const added = (sum, v) => `(f32x4.add ${get(sum)} (f32x4.mul ${get("row")} ${get(`vector${v}`)}))`;
  const lanes = (sum, k) => `(f32.add ${each(2, (j) => `(f32x4.extract_lane ${k + j} ${get(sum)})`)})`;
  const place = (r, v) => after(after(get("out"), "line", v), "gap", r);
  return `(func $tile${rows}x${vectors} ${parameters(PLACES)}
    (local $at i32) (local $row v128)
    ${each(rows, (r) => `(local $right${r} i32)`)}
    ${each(vectors, (v) => `(local $left${v} i32) (local $vector${v} v128)`)}
    ${sums((sum) => `(local $${sum} v128)`)}
    ${each(rows, (r) => set(`right${r}`, after(get("right"), "apart", r)))}
    ${each(vectors, (v) => set(`left${v}`, after(get("left"), "size", v)))}
    (loop $next
      ${each(vectors, (v) => set(`vector${v}`, load(`left${v}`)))}
      ${sums((sum, r, v) => (v ? "" : set("row", load(`right${r}`))) + set(sum, added(sum, v)))}
      ${set("at", plus(get("at"), constant(16)))}
      (br_if $next (i32.lt_u ${get("at")} ${get("size")})))
    ${sums((sum, r, v) => `(f32.store ${place(r, v)} (f32.add ${lanes(sum, 0)} ${lanes(sum, 2)}))`)})`;
}

/** Repeats `body` for as long as `step` more of the count `name` are left, and takes them off. */
const whileLeft = (name, step, ...body) => `(block $done (loop $next
  (br_if $done (i32.lt_u ${get(name)} ${constant(step)}))
  ${body.join("\n")}
  ${set(name, plus(get(name), constant(-step)))}
  (br $next)))`;

const tiles = (rows, vectors) =>
  whileLeft(
    "count",
    vectors,
    `(call $tile${rows}x${vectors} ${words(PLACES, get)})`,
    set("left", after(get("left"), "size", vectors)),
    set("out", after(get("out"), "line", vectors)),
  );

/** A band's rows stay in the processor's cache while every vector passes them. */
const band = (rows) => `${tile(rows, VECTORS)} ${tile(rows, 1)}
  (func $band${rows} ${parameters(`${PLACES} count`)} ${tiles(rows, VECTORS)} ${tiles(rows, 1)})`;

const bands = (rows) =>
  whileLeft(
    "rows",
    rows,
    `(call $band${rows} ${words(`${PLACES} count`, get)})`,
    set("right", plus(get("right"), get("stride"))),
    set("out", plus(get("out"), constant(4))),
  );

const TEXT = `(module
  (import "python" "memory" (memory 1))
  ${band(ROWS)} ${band(1)}
  (func (export "product") ${parameters("left right out count rows width stride")}
    ${words("size line apart gap quarter", (name) => `(local $${name} i32)`)}
    ${set("size", times(get("width"), constant(4)))}
    ${set("line", times(get("rows"), constant(4)))}
    ${set("quarter", `(i32.div_u ${get("rows")} ${constant(ROWS)})`)}
    ${set("apart", times(get("quarter"), get("stride")))}
    ${set("gap", times(get("quarter"), constant(4)))}
    ${bands(ROWS)}
    ;; Up to three rows are left after the last quarter.
    ${set("right", after(get("right"), "apart", ROWS - 1))}
    ${set("out", after(get("out"), "gap", ROWS - 1))}
    ${bands(1)}))`;

export async function productKernel() {
  const module = (await loadWabt()).parseWat("product.wat", TEXT);
  module.validate();
  return module.toBinary({}).buffer;
}
