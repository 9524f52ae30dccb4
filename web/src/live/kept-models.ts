/** Downloaded models, kept in the browser's storage for the next visit. */

import { database } from "../dom/database";
import type { Bytes, ModelFiles } from "./model-files";

const FORMAT = 1;
/** A download that has not ended after this long was in a tab that has been closed. */
const ABANDONED_MS = 6 * 3600 * 1000;

/** Its key is ["model", id], and those of its files' pieces are ["piece", id, file, number]. */
export interface KeptModel {
  format: number;
  id: string;
  name: string;
  revision: string;
  started: number;
  /** The size of each file, and how many pieces it has. */
  files: Record<string, { size: number; pieces: number }>;
  /** A download has none until Python has taken all of it. */
  checksum?: number;
}

const transact = database("tokenfields-models", "models");
/** An array sorts after every string and number. */
const under = (...key: string[]) => IDBKeyRange.bound(key, [...key, []]);

export const keptSize = ({ files }: KeptModel): number =>
  Object.values(files).reduce((sum, { size }) => sum + size, 0);

/** The whole ones, with the newest first. */
export async function keptModels(): Promise<KeptModel[]> {
  const all = (await transact<KeptModel[]>("readonly", (store) => store.getAll(under("model")))) ?? [];
  const known = all.filter(({ format }) => format <= FORMAT);
  for (const model of known)
    if (model.checksum === undefined && Date.now() - model.started > ABANDONED_MS) await forget(model);
  return known.filter(({ checksum }) => checksum !== undefined).sort((a, b) => b.started - a.started);
}

export async function forget({ id }: KeptModel): Promise<void> {
  await transact("readwrite", (store) => {
    store.delete(under("piece", id));
    return store.delete(["model", id]);
  });
}

export function fromStorage({ id, name, revision, files, checksum }: KeptModel): ModelFiles {
  async function* pieces(file: string): AsyncIterable<Bytes> {
    for (let number = 0; number < files[file].pieces; number++) {
      const piece = await transact<Bytes>("readonly", (store) => store.get(["piece", id, file, number]));
      if (!piece) throw new Error(`A part of ${file} is missing.`);
      yield piece;
    }
  }
  return {
    name,
    revision,
    checksum,
    open: async (file) =>
      Object.hasOwn(files, file) ? { size: files[file].size, pieces: pieces(file) } : undefined,
  };
}

/** Files that are stored as they are read. If storage fails, they are still read. */
export class Keeping implements ModelFiles {
  readonly #record: KeptModel;
  #isStoring = true;

  constructor(readonly source: ModelFiles) {
    const [id, started] = [Math.random().toString(36).slice(2), Date.now()];
    this.#record = { format: FORMAT, id, name: source.name, revision: "", started, files: {} };
  }

  get name(): string {
    return this.source.name;
  }

  get revision(): string {
    return this.source.revision;
  }

  async open(name: string) {
    const file = await this.source.open(name);
    return file && { ...file, pieces: this.#stored(name, file.pieces) };
  }

  /** Marks the copy as whole, in place of any other of the same revision. Says whether it is kept. */
  async commit(checksum: number): Promise<boolean> {
    const { name, revision } = this;
    const others = (await keptModels()).filter((each) => each.name === name && each.revision === revision);
    await this.#put(["model", this.#record.id], { ...this.#record, revision, checksum });
    if (this.#isStoring) for (const other of others) await forget(other);
    return this.#isStoring;
  }

  async discard(): Promise<void> {
    this.#isStoring = false;
    await forget(this.#record);
  }

  async *#stored(name: string, pieces: AsyncIterable<Bytes>): AsyncIterable<Bytes> {
    const { id, files } = this.#record;
    if (!Object.keys(files).length) await this.#put(["model", id], this.#record);
    files[name] = { size: 0, pieces: 0 };
    for await (const piece of pieces) {
      await this.#put(["piece", id, name, files[name].pieces++], piece);
      files[name].size += piece.length;
      yield piece;
    }
  }

  async #put(key: IDBValidKey, value: unknown): Promise<void> {
    if (this.#isStoring && !(await transact("readwrite", (store) => store.put(value, key))))
      await this.discard();
  }
}
