// The script of a page with the shipped Python alone. `ask` sends the bridge one request.

import { startPython } from "../../web/src/runtime/python";
import { unpack } from "../../web/src/scene/wire";

const python = startPython();
const bytes = async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer());

async function ask(request, payload) {
  const answer = unpack(await (await python).call(JSON.stringify(request), payload));
  if (answer?.error) throw new Error(answer.error);
  return answer;
}

async function load() {
  await (await python).equip();
  const names = ["config.json", "tokenizer.json"];
  const small = await Promise.all(names.map(bytes));
  const files = names.map((name, index) => [name, small[index].length]);
  await ask({ op: "begin_model", files }, new Uint8Array(await new Blob(small).arrayBuffer()));
  const weights = await bytes("model.safetensors");
  for (let start = 0; start < weights.length; start += 2 ** 22)
    await ask({ op: "feed_model", file: "weights" }, weights.slice(start, start + 2 ** 22));
  await ask({ op: "feed_model", file: "weights" });
  return ask({ op: "finish_model", name: "model", revision: "main" });
}

/** The milliseconds until these parts are computed, and the last position's winner. */
async function timed(settings, names) {
  const start = performance.now();
  let parts = null;
  while (!parts) ({ parts } = await ask({ op: "parts", settings, names }));
  return [performance.now() - start, parts.passage.value.winners.at(-1)];
}

Object.assign(globalThis, { load, timed });
