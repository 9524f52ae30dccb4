/** Hands a model's files to Python: the configuration first, then the tokenizer, and last the weights. */

import type { LoadedModel, ModelPlan } from "../declarations";
import type { Engine } from "../scene/engine";
import { bytesOf, type ModelFiles, readSmall } from "./model-files";

const [WEIGHTS, INDEX] = ["model.safetensors", "model.safetensors.index.json"];
const OPTIONAL = ["tokenizer_config.json", "generation_config.json", "chat_template.jinja"];

export interface Transfer {
  signal: AbortSignal;
  /** Hears how many bytes of the weights have come, and of how many. */
  advance(done: number, total: number): void;
  /** The model that Python holds is about to be freed. */
  onUnload(): void;
}

/** Reads only the configuration, and rejects with the cause if the page cannot run such a model. */
export async function planOf(engine: Engine, files: ModelFiles): Promise<[ModelPlan, Blob]> {
  const config = await readSmall(files, "config.json");
  if (!config)
    throw new Error(
      "A model needs its config.json, its tokenizer.json and its .safetensors files. There is no config.json here.",
    );
  return [await engine.ask("plan_model", {}, await bytesOf(config)), config];
}

export async function transfer(
  engine: Engine,
  files: ModelFiles,
  { signal, advance, onUnload }: Transfer,
): Promise<LoadedModel> {
  const [plan, config] = await planOf(engine, files);
  const small = new Map([["config.json", config]]);
  for (const name of ["tokenizer.json", ...OPTIONAL]) {
    const file = await readSmall(files, name);
    if (file) small.set(name, file);
    else if (!OPTIONAL.includes(name))
      throw new Error(`${files.name} has no ${name}, which the page needs to read a text.`);
  }
  await engine.equip();
  try {
    const sizes = [...small].map(([name, { size }]) => [name, size]);
    await engine.ask("begin_model", { files: sizes }, await bytesOf(...small.values()));
    const single = await files.open(WEIGHTS);
    const [shards, total] = single ? [[WEIGHTS], single.size] : await shardsOf(files);
    let done = 0;
    for (const name of shards) {
      const file = single ?? (await files.open(name));
      if (!file) throw new Error(`${files.name} lacks ${name}, which ${INDEX} lists.`);
      for await (const piece of file.pieces) {
        signal.throwIfAborted();
        if (!done) {
          onUnload();
          await engine.ask("unload_model", {});
        }
        done += piece.length;
        await engine.ask("feed_model", { file: name }, piece);
        advance(done, Math.max(total || plan.bytes, done));
      }
      await engine.ask("feed_model", { file: name });
    }
    signal.throwIfAborted();
    return await engine.ask("finish_model", {
      name: files.name,
      revision: files.revision,
      checksum: files.checksum,
    });
  } finally {
    await engine.ask("abandon_model", {});
  }
}

async function shardsOf(files: ModelFiles): Promise<[string[], number | undefined]> {
  const index = await readSmall(files, INDEX);
  if (!index)
    throw new Error(
      `${files.name} has no ${WEIGHTS} and no ${INDEX}. The page reads only safetensors, and no other kind of weights.`,
    );
  const listed = await new Response(index).json().catch(() => undefined);
  const shards = [...new Set(Object.values(listed?.weight_map ?? {}).map(String))].sort();
  if (!shards.length || !shards.every((name) => /^\w[\w.-]*\.safetensors$/.test(name)))
    throw new Error(`${INDEX} is damaged: it must list .safetensors files that lie beside it.`);
  return [shards, Number(listed.metadata?.total_size)];
}
