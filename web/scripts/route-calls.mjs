// Rewrites a WebAssembly module so that all its indirect calls of one signature are made by one small function,
// a router. docs/runtime.md says why. Usage: node route-calls.mjs in.wasm out.wasm

import { readFileSync, writeFileSync } from "node:fs";
import {
  BinaryReader,
  ExternalKind,
  OperatorCode,
  SectionCode,
  BinaryReaderState as State,
} from "wasmparser";

const [FUNCTION_TYPE, I32, HEADER_BYTES, NO_LOCALS] = [0x60, 0x7f, 8, 0];

// Counts, sizes and indices are in LEB128: seven bits a byte, with the eighth set in all but the last.
const leb = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...leb(value >>> 7)]);
const afterLeb = (bytes) => bytes.subarray(bytes.findIndex((byte) => byte < 128) + 1);
const join = (pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
const sized = (bytes) => join([leb(bytes.length), bytes]);

/** The module's sections, its types, and each function's body as bytes that alternate with indirect calls. */
function read(wasm) {
  const module = { sections: [], types: [], imported: 0, bodies: [] };
  const reader = new BinaryReader();
  reader.setData(new Uint8Array(wasm).buffer, 0, wasm.length);
  let [sectionStart, copied] = [0, 0];
  for (let start = 0; reader.read(); start = reader.position) {
    const { state, result, position } = reader;
    if (state === State.ERROR) throw reader.error;
    if (state === State.BEGIN_SECTION) sectionStart = start;
    if (state === State.END_SECTION) module.sections.push(wasm.subarray(sectionStart, position));
    if (state === State.TYPE_SECTION_ENTRY) module.types.push(result);
    if (state === State.IMPORT_SECTION_ENTRY && result.kind === ExternalKind.Function) module.imported++;
    if (state === State.BEGIN_FUNCTION_BODY) {
      // Before its locals a body has its size, and before the first comes the number of bodies.
      const head = wasm.subarray(start, position);
      copied = position - afterLeb(module.bodies.length ? head : afterLeb(head)).length;
      module.bodies.push([]);
    }
    if (state === State.CODE_OPERATOR && result.code === OperatorCode.call_indirect) {
      const call = { type: module.types[result.typeIndex], instruction: wasm.subarray(start, position) };
      module.bodies.at(-1).push(wasm.subarray(copied, start), call);
      copied = position;
    }
    if (state === State.END_FUNCTION_BODY) module.bodies.at(-1).push(wasm.subarray(copied, position));
  }
  return module;
}

/** A router takes what its call would take from the stack: the arguments, and then the place in the table. */
function router({ type, instruction }) {
  const codes = (types) => types.map(({ kind }) => kind & 127);
  const parameters = [...codes(type.params), I32];
  const loads = parameters.map((_, index) => [OperatorCode.local_get, ...leb(index)]);
  return {
    type: join([[FUNCTION_TYPE], sized(parameters), sized(codes(type.returns))]),
    body: join([[NO_LOCALS], ...loads, instruction, [OperatorCode.end]]),
  };
}

/** Routers and their types come after all the others, so every index in the module keeps its meaning. */
function route(wasm) {
  const { sections, types, imported, bodies } = read(wasm);
  const found = new Map();
  function callRouter(call) {
    const key = call.instruction.join();
    if (!found.has(key)) found.set(key, { ...router(call), index: imported + bodies.length + found.size });
    return [OperatorCode.call, ...leb(found.get(key).index)];
  }
  const routed = bodies.map((pieces) => join(pieces.map((piece, k) => (k % 2 ? callRouter(piece) : piece))));
  const routers = [...found.values()];
  const rewritten = sections.map((section) => {
    const [id, entries] = [section[0], afterLeb(afterLeb(section.subarray(1)))];
    const holding = (count, pieces) => join([[id], sized(join([leb(count + routers.length), ...pieces]))]);
    if (id === SectionCode.Type) return holding(types.length, [entries, ...routers.map(({ type }) => type)]);
    if (id === SectionCode.Function)
      return holding(bodies.length, [entries, ...routers.map((_, k) => leb(types.length + k))]);
    if (id === SectionCode.Code)
      return holding(bodies.length, [...routed, ...routers.map(({ body }) => body)].map(sized));
    return section;
  });
  return join([wasm.subarray(0, HEADER_BYTES), ...rewritten]);
}

const result = route(readFileSync(process.argv[2]));
new WebAssembly.Module(result); // throws if it is not valid
writeFileSync(process.argv[3], result);
