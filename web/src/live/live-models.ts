/** Loading a live model and showing it. Only `open` and `lookUp` ever reach the network, and no link calls them. */

import type { Config, LoadedModel, Settings } from "../declarations";
import type { Address } from "../dom/address";
import type { Frames } from "../dom/frames";
import { advise, attempt } from "../dom/messages";
import { Refused, reason } from "../errors";
import type { Engine } from "../scene/engine";
import type { Library } from "../scene/library";
import type { Scene } from "../scene/scene";
import { picked } from "../state/schema";
import type { Store } from "../state/store";
import { type HubName, hubName, listedSize, onHub } from "./hub";
import { forget, fromStorage, Keeping, type KeptModel, keptModels } from "./kept-models";
import { fromDisk, isFromDisk, type ModelFiles } from "./model-files";
import { planOf, transfer } from "./transfer";

interface Page {
  config: Config;
  store: Store;
  address: Address;
  library: Library;
  engine: Engine;
  scene: Scene;
  frames: Frames;
}

export interface Loading {
  name: string;
  /** Bytes of the weights. Both are 0 until the first have come. */
  done: number;
  total: number;
}

const LOOK_UP_MS = 60_000;

export class LiveModels {
  loading: Loading | undefined;
  /** It is read from storage when a live model is first asked for. */
  kept: KeptModel[] = [];
  readonly #page: Page;
  #work: Promise<unknown> = Promise.resolve();
  #controller = new AbortController();
  /** The model that storage was last searched for. */
  #sought: string | undefined;

  constructor(page: Page) {
    this.#page = page;
    page.store.subscribe(() => this.#follow());
    this.#follow();
  }

  /** Resolves once no model is being loaded, whatever came of it. */
  async idle(): Promise<void> {
    for (let work: unknown; work !== this.#work; ) {
      work = this.#work;
      await work;
    }
  }

  /** Loads a model and shows it. A kept copy is used if there is one. Any other loading is cancelled. */
  open(source: string | File[]): Promise<void> {
    this.cancel();
    return this.#next(async (signal) => {
      if (typeof source !== "string") return this.#show(await this.#load(fromDisk(source), signal));
      const wanted = this.#named(source);
      const kept = await this.#keptCopy(wanted);
      this.#show(kept ? await this.#loadKept(kept, signal) : await this.#download(wanted, signal));
    });
  }

  cancel(): void {
    this.#controller.abort(new DOMException("Loading the model was cancelled.", "AbortError"));
  }

  /** Reads a Hub model's configuration, and finds how large the download would be. */
  async lookUp(text: string): Promise<{ bytes: number; isExact: boolean }> {
    const [hub, signal] = [this.#hub(), AbortSignal.timeout(LOOK_UP_MS)];
    const files = onHub(hub, this.#named(text), signal);
    const [plan] = await planOf(this.#page.engine, files);
    const listed = await listedSize(hub, files, signal);
    return { bytes: listed ?? plan.bytes, isExact: listed !== undefined };
  }

  /** The kept copy that `open` would use for this name. */
  keptFor(text: string): KeptModel | undefined {
    const { model, revision } = this.#page.store.settings;
    return matching(this.kept, { name: text, revision: text === model ? revision : "" });
  }

  async remove(model: KeptModel): Promise<void> {
    await forget(model);
    await this.#list();
  }

  /** The link's own model is fetched at the link's revision. */
  #named(text: string): HubName {
    const { settings } = this.#page.store;
    return hubName(text, text === settings.model && !isFromDisk(settings) ? settings.revision : "");
  }

  #hub(): string {
    const { hub } = this.#page.config.live;
    if (!hub) throw new Error("This page was built to stay offline. Choose a model’s files from your disk.");
    return hub;
  }

  /** Runs some loading once the last has ended, since Python takes one model at a time. */
  #next(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    const result = this.#work.then(async () => {
      try {
        signal.throwIfAborted();
        await work(signal);
      } finally {
        this.loading = undefined;
        this.#page.scene.update();
      }
    });
    const settled: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#work === settled && this.#follow());
    this.#work = settled;
    return result;
  }

  /** A link, Back or a failed load may name a model that is not in memory. If it is kept, it is loaded again. */
  #follow(): void {
    const { store, library } = this.#page;
    const { model: name, revision } = store.settings;
    if (!library.isLive(store.settings) || this.loading) return;
    if (!library.lacks(store.settings)) this.#sought = undefined;
    else if (library.live && !revision && [library.live.name, ""].includes(name)) this.#adopt(library.live);
    else if (this.#sought !== `${name} ${revision}`) {
      this.#sought = `${name} ${revision}`;
      const isStillWanted = () => library.isLive(store.settings) && store.settings.model === name;
      const work = async (signal: AbortSignal) => {
        const kept = await this.#keptCopy({ name, revision });
        if (!kept || !isStillWanted() || !library.lacks(store.settings)) return;
        const loaded = await this.#loadKept(kept, signal);
        if (isStillWanted()) this.#adopt(loaded);
        else library.live = loaded;
      };
      attempt("kept-model", () => this.#next(work).catch(unlessCancelled));
    }
  }

  async #keptCopy(wanted: HubName): Promise<KeptModel | undefined> {
    return matching(await this.#list(), wanted);
  }

  async #list(): Promise<KeptModel[]> {
    this.kept = await keptModels();
    this.#page.frames.request();
    return this.kept;
  }

  async #download(wanted: HubName, signal: AbortSignal): Promise<LoadedModel> {
    // Ending this stops whatever is still on its way after a fault.
    const requests = new AbortController();
    signal.addEventListener("abort", () => requests.abort(signal.reason));
    const files = new Keeping(onHub(this.#hub(), wanted, requests.signal));
    try {
      const loaded = await this.#load(files, signal);
      if (!(await files.commit(loaded.checksum)))
        advise(
          "model",
          "This browser cannot store the model, so it will have to be downloaded again next time.",
        );
      await this.#list();
      return loaded;
    } catch (error) {
      requests.abort();
      await files.discard();
      throw error;
    }
  }

  async #loadKept(kept: KeptModel, signal: AbortSignal): Promise<LoadedModel> {
    await this.#page.engine.ready();
    try {
      return await this.#load(fromStorage(kept), signal);
    } catch (error) {
      // Too little memory is no fault of the copy.
      if (
        signal.aborted ||
        this.#page.engine.state !== "ready" ||
        (error instanceof Refused && error.setting === "model")
      )
        throw error;
      await this.remove(kept);
      throw new Error(
        `The kept copy of ${kept.name} was damaged, and has been removed. ${reason(error)} Download it again.`,
      );
    }
  }

  async #load(files: ModelFiles, signal: AbortSignal): Promise<LoadedModel> {
    const { engine, library, scene, frames, store } = this.#page;
    const advance = (done: number, total: number) => {
      this.loading = { name: files.name, done, total };
      frames.request();
    };
    const onUnload = () => {
      [library.live, this.#sought] = [undefined, undefined];
      if (files.checksum !== undefined) this.#sought = `${store.settings.model} ${store.settings.revision}`;
      scene.update();
    };
    advance(0, 0);
    return transfer(engine, files, { signal, advance, onUnload });
  }

  /** Shows a model that has just been loaded, with the reader's text. */
  #show(loaded: LoadedModel): void {
    const { store, address, library, config } = this.#page;
    if (!library.isLive(store.settings)) address.choose(config.live.vocab);
    const { model, revision } = store.settings;
    const isAwaited = revision ? revision === loaded.revision : [loaded.name, ""].includes(model);
    // Ids, positions and tokens mean something else to another model.
    const own = isAwaited
      ? {}
      : picked(library.defaultsFor(config.live.vocab), [
          "edits",
          "token",
          "at",
          "probe",
          "versus",
          "reply",
          "beta",
        ]);
    this.#adopt(loaded, own);
  }

  /** A sharpness that was the default becomes this model's own. */
  #adopt(loaded: LoadedModel, changes: Partial<Settings> = {}): void {
    const { store, library, scene } = this.#page;
    const { vocab, beta, chat } = { ...store.settings, ...changes };
    const isOwn = beta === library.defaultsFor(vocab).beta;
    library.live = loaded;
    const { name: model, revision } = loaded;
    store.restore({
      ...changes,
      model,
      revision,
      beta: isOwn ? loaded.beta : beta,
      chat: chat && loaded.has_chat,
    });
    scene.update();
  }
}

const matching = (kept: KeptModel[], { name, revision }: HubName): KeptModel | undefined =>
  kept.find((each) => each.name === name && [each.revision, ""].includes(revision));

export function unlessCancelled(error: unknown): void {
  if (!(error instanceof DOMException && error.name === "AbortError")) throw error;
}
