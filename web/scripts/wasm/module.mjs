// A WebAssembly module, taken apart as far as our rewrites need, and put together again.

import {
  BinaryReader,
  ExternalKind,
  OperatorCode,
  SectionCode,
  BinaryReaderState as State,
} from "wasmparser";

const HEADER_BYTES = 8;

// Counts, sizes and indices are in LEB128: seven bits a byte, with the eighth set in all but the last.
export const leb = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...leb(value >>> 7)]);
const afterLeb = (bytes) => bytes.subarray(bytes.findIndex((byte) => byte < 128) + 1);
export const join = (pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
export const sized = (bytes) => join([leb(bytes.length), bytes]);

/**
 * `functions` are the module's own, whose indices start at `imported`. Each has its type, the functions that it
 * names, and its body in pieces of bytes. An indirect call is a piece by itself, with the type `called`.
 * `roots` are the functions that a table, a global or the start section names.
 */
export function read(wasm) {
  const module = { wasm, sections: [], types: [], imported: 0, functions: [], exports: [], roots: [] };
  const reader = new BinaryReader();
  reader.setData(new Uint8Array(wasm).buffer, 0, wasm.length);
  let [sectionStart, copied, bodies, current] = [0, 0, 0, undefined];
  for (let start = 0; reader.read(); start = reader.position) {
    const { state, result, position } = reader;
    // A section's first entry is read together with the number of entries.
    const entry = (place) =>
      place ? wasm.subarray(start, position) : afterLeb(wasm.subarray(start, position));
    switch (state) {
      case State.ERROR:
        throw reader.error;
      case State.BEGIN_SECTION:
        sectionStart = start;
        break;
      case State.END_SECTION:
        module.sections.push(wasm.subarray(sectionStart, position));
        break;
      case State.TYPE_SECTION_ENTRY:
        module.types.push({ ...result, bytes: entry(module.types.length) });
        break;
      case State.IMPORT_SECTION_ENTRY:
        if (result.kind === ExternalKind.Function) module.imported++;
        break;
      case State.FUNCTION_SECTION_ENTRY:
        module.functions.push({ type: result.typeIndex, callees: [], body: [] });
        break;
      case State.EXPORT_SECTION_ENTRY:
        module.exports.push({
          name: Buffer.from(result.field).toString(),
          callees: result.kind === ExternalKind.Function ? [result.index] : [],
          bytes: entry(module.exports.length),
        });
        break;
      case State.START_SECTION_ENTRY:
        module.roots.push(result.index);
        break;
      case State.INIT_EXPRESSION_OPERATOR:
        if (result.funcIndex !== undefined) module.roots.push(result.funcIndex);
        break;
      case State.BEGIN_FUNCTION_BODY:
        copied = position - afterLeb(entry(bodies)).length;
        current = module.functions[bodies++];
        break;
      case State.CODE_OPERATOR:
        if (result.funcIndex !== undefined) current.callees.push(result.funcIndex);
        if (result.code !== OperatorCode.call_indirect) break;
        current.body.push(wasm.subarray(copied, start));
        current.body.push(
          Object.assign(wasm.subarray(start, position), { called: module.types[result.typeIndex] }),
        );
        copied = position;
        break;
      case State.END_FUNCTION_BODY:
        current.body.push(wasm.subarray(copied, position));
    }
  }
  return module;
}

export function write({ wasm, sections, types, functions, exports }) {
  const entries = {
    [SectionCode.Type]: types.map(({ bytes }) => bytes),
    [SectionCode.Function]: functions.map(({ type }) => leb(type)),
    [SectionCode.Export]: exports.map(({ bytes }) => bytes),
    [SectionCode.Code]: functions.map(({ body }) => sized(join(body))),
  };
  const written = sections.map((section) => {
    const [id] = section;
    return id in entries ? join([[id], sized(join([leb(entries[id].length), ...entries[id]]))]) : section;
  });
  return join([wasm.subarray(0, HEADER_BYTES), ...written]);
}
