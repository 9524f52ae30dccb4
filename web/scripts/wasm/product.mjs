// The matrix product of a live model, in WebAssembly with SIMD. Pyodide's NumPy has no BLAS.
//
// product(left, right, out, count, rows, width, stride) multiplies `count` vectors with `rows` rows, all of
// `width` float32 numbers, which is a multiple of 4. It works in Python's own memory, so nothing is copied.
// A tile multiplies a few rows with a few vectors and keeps all its sums in registers, so each number that
// is loaded is used several times. Every tile adds in the same order, so equal rows give equal results.

import loadWabt from "wabt";

const [ROWS, VECTORS] = [4, 2];

const each = (count, write) => Array.from({ length: count }, (_, index) => write(index)).join("\n");
const get = (name) => `(local.get $${name})`;
const plus = (a, b) => `(i32.add ${a} ${b})`;
const times = (a, b) => `(i32.mul ${a} ${b})`;
const constant = (value) => `(i32.const ${value})`;
const advance = (name, step) => `(local.set $${name} ${plus(get(name), step)})`;
const parameters = (names) =>
  names
    .split(" ")
    .map((name) => `(param $${name} i32)`)
    .join(" ");

/** `size` is a vector's length in bytes, and `line` that of one vector's results. */
function tile(rows, vectors) {
  const sums = (write) => each(rows, (r) => each(vectors, (v) => write(r, v)));
  const lane = (r, v, k) => `(f32x4.extract_lane ${k} ${get(`sum${r}_${v}`)})`;
  return `(func $tile${rows}x${vectors} ${parameters("left right out size stride line")}
    (local $at i32) (local $row v128)
    ${each(rows, (r) => `(local $right${r} i32)`)}
    ${each(vectors, (v) => `(local $left${v} i32) (local $vector${v} v128)`)}
    ${sums((r, v) => `(local $sum${r}_${v} v128)`)}
    ${each(rows, (r) => `(local.set $right${r} ${plus(get("right"), times(get("stride"), constant(r)))})`)}
    ${each(vectors, (v) => `(local.set $left${v} ${plus(get("left"), times(get("size"), constant(v)))})`)}
    (loop $next
      ${each(vectors, (v) => `(local.set $vector${v} (v128.load ${plus(get(`left${v}`), get("at"))}))`)}
      ${each(
        rows,
        (r) => `(local.set $row (v128.load ${plus(get(`right${r}`), get("at"))}))
          ${each(vectors, (v) => `(local.set $sum${r}_${v} (f32x4.add ${get(`sum${r}_${v}`)} (f32x4.mul ${get("row")} ${get(`vector${v}`)})))`)}`,
      )}
      ${advance("at", constant(16))}
      (br_if $next (i32.lt_u ${get("at")} ${get("size")})))
    ${sums(
      (r, v) => `(f32.store offset=${4 * r} ${plus(get("out"), times(get("line"), constant(v)))}
        (f32.add (f32.add ${lane(r, v, 0)} ${lane(r, v, 1)}) (f32.add ${lane(r, v, 2)} ${lane(r, v, 3)})))`,
    )})`;
}

/** Repeats `body` for as long as `step` more of the count `name` are left, and takes them off. */
const whileLeft = (name, step, body) => `(block $done (loop $next
  (br_if $done (i32.lt_u ${get(name)} ${constant(step)}))
  ${body}
  ${advance(name, constant(-step))}
  (br $next)))`;

/** Some rows stay in the processor's cache while every vector passes them. */
const band = (rows) => `(func $band${rows} ${parameters("left right out size stride line count")}
  ${[VECTORS, 1]
    .map((vectors) =>
      whileLeft(
        "count",
        vectors,
        `(call $tile${rows}x${vectors} ${"left right out size stride line".split(" ").map(get).join(" ")})
        ${advance("left", times(get("size"), constant(vectors)))}
        ${advance("out", times(get("line"), constant(vectors)))}`,
      ),
    )
    .join("\n")})`;

const TEXT = `(module
  (import "python" "memory" (memory 1))
  ${[ROWS, 1].map((rows) => tile(rows, VECTORS) + tile(rows, 1) + band(rows)).join("\n")}
  (func (export "product") ${parameters("left right out count rows width stride")}
    (local $size i32) (local $line i32)
    (local.set $size ${times(get("width"), constant(4))})
    (local.set $line ${times(get("rows"), constant(4))})
    ${[ROWS, 1]
      .map((rows) =>
        whileLeft(
          "rows",
          rows,
          `(call $band${rows} ${"left right out size stride line count".split(" ").map(get).join(" ")})
          ${advance("right", times(get("stride"), constant(rows)))}
          ${advance("out", constant(4 * rows))}`,
        ),
      )
      .join("\n")}))`;

export async function productKernel() {
  const module = (await loadWabt()).parseWat("product.wat", TEXT);
  module.validate();
  return module.toBinary({}).buffer;
}
