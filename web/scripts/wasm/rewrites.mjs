// Changes to a module that leave what it computes alone. Every function keeps its index.

import { OperatorCode } from "wasmparser";
import { join, leb, sized } from "./module.mjs";

const [FUNCTION_TYPE, I32, NO_LOCALS] = [0x60, 0x7f, 0];

/** Keeps only the exports that are needed, and empties the functions that nothing can then reach. */
export function dropUnused(module, isNeeded) {
  module.exports = module.exports.filter(({ name }) => isNeeded(name));
  const reached = new Set([...module.roots, ...module.exports.flatMap(({ callees }) => callees)]);
  for (const index of reached)
    for (const callee of module.functions[index - module.imported]?.callees ?? []) reached.add(callee);
  for (const [place, each] of module.functions.entries())
    if (!reached.has(module.imported + place))
      each.body = [[NO_LOCALS, OperatorCode.unreachable, OperatorCode.end]];
}

/** Has all the indirect calls of one type made by one small function, a router. */
export function routeCalls(module) {
  const routers = new Map();
  function routed(call) {
    const key = call.join();
    if (!routers.has(key)) routers.set(key, addRouter(module, call));
    return [OperatorCode.call, ...leb(routers.get(key))];
  }
  for (const each of [...module.functions])
    each.body = each.body.map((piece) => (piece.called ? routed(piece) : piece));
}

/** A router takes what its call would take from the stack: the arguments, and then the place in the table. */
function addRouter({ types, functions, imported }, call) {
  const codes = (list) => list.map(({ kind }) => kind & 127);
  const parameters = [...codes(call.called.params), I32];
  const loads = parameters.map((_, index) => [OperatorCode.local_get, ...leb(index)]);
  types.push({ bytes: join([[FUNCTION_TYPE], sized(parameters), sized(codes(call.called.returns))]) });
  functions.push({
    type: types.length - 1,
    callees: [],
    body: [[NO_LOCALS], ...loads, call, [OperatorCode.end]],
  });
  return imported + functions.length - 1;
}
