/**
 * Keeping the computed parts up with the settings.
 *
 * One request is in flight at a time, always for the newest settings, so answers arrive in order and a
 * burst of changes costs one computation. The picture comes first. Slower numbers follow, and wait for a
 * pause unless they were quick last time. Until Python is ready, parts come from the precomputed demos.
 */

import type { Offer, Parts, Settings } from "../declarations";
import { Refused, reason } from "../errors";
import { fromBase64 } from "../runtime/base64";
import { type Name, type Schema, same } from "../state/schema";
import type { Store } from "../state/store";
import type { Engine } from "./engine";
import type { Host } from "./host";
import type { Library } from "./library";
import { CORE, type Computed, FOLLOWING, type PartName, PICTURE } from "./parts";
import { isEqual, unpack } from "./wire";

const FRAME_MS = 16;
const QUICK_MS = 8;
const PAUSE_MS = 140;
const PATIENCE_MS = 40;
/** These choose a vocabulary. If it cannot be had, what was done to its tokens and how it was framed go too. */
const VOCABULARY: Name[] = ["data", "vocab"];
const LIVE_MODEL: Name[] = ["model", "revision"];
const BELONGING: Name[] = ["prune", "cull", "token", "edits", "at", "probe", "view", "roll", "zoom"];

interface Waiter {
  names: PartName[];
  resolve(): void;
  reject(error: unknown): void;
}

function fits(part: { depends: Partial<Settings> } | undefined, settings: Settings): boolean {
  if (!part) return false;
  for (const name in part.depends)
    if (!same(part.depends[name as Name], settings[name as Name])) return false;
  return true;
}

export class Scene {
  /** The settings that the picture on screen was computed from. */
  #shown: Settings;
  /** The parts are of another vocabulary than the one that the page now names, and none is on its way. */
  #isBlank = false;
  readonly #parts: Computed = {};
  readonly #demos = new Map<string, Computed>();
  readonly #quick = new Set<PartName>();
  /** The following parts that something in sight needs. */
  #needed: PartName[] = FOLLOWING;
  #waiters: Waiter[] = [];
  #busy = false;
  #share: number | null = null;
  #changedAt = 0;
  /** A pause starts when the picture has caught up, since the reader's next move may have waited for it. */
  #picturedAt = 0;
  #timer: number | undefined;
  #patience: number | undefined;
  /** The settings that the last refusal left. Its message stays until the reader moves on from them. */
  #warnedAt: Settings | undefined;
  /** Following parts that failed, so that they are not asked for again until the settings change. */
  readonly #failed = new Set<PartName>();

  constructor(
    readonly schema: Schema,
    readonly store: Store,
    readonly engine: Engine,
    readonly library: Library,
    readonly host: Host,
    readonly onChange: (isLate?: boolean) => void,
  ) {
    this.#shown = schema.defaults;
    Object.assign(this.#parts, this.#precomputed()[0]);
    store.subscribe(() => {
      this.#changedAt = performance.now();
      this.#failed.clear();
      this.update(true);
    });
    this.update();
    // More scenes follow the script in the file, and a link may be waiting for one of them.
    const poll = setInterval(() => {
      if (!host.isLoading()) clearInterval(poll);
      if (host.blockNames("scene:").length > this.#demos.size) this.update();
    }, 30);
  }

  get shown(): Settings {
    return this.#shown;
  }

  /** What the subject of the picture on screen offers. */
  get offer(): Offer {
    return this.library.offerFor(this.#shown);
  }

  /** Whether there is no picture, because the vocabulary waits for Python or for its file. */
  get isBlank(): boolean {
    return this.#isBlank;
  }

  /** How much of the long work for the next picture is done, if there is any. */
  get share(): number | null {
    return this.#share;
  }

  /** A part, if it belongs with the picture on screen. */
  get<Name extends PartName>(name: Name): Parts[Name] | undefined {
    const part = this.#parts[name];
    return !this.#isBlank && fits(part, this.#shown) ? part?.value : undefined;
  }

  /** Whether a part is right for the newest settings. */
  isCurrent(name: PartName): boolean {
    return fits(this.#parts[name], this.store.settings);
  }

  /** Resolves when these parts are current. Rejects if Python refuses the settings or has failed. */
  until(names: PartName[]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiters.push({ names, resolve, reject });
      this.update();
    });
  }

  /** Says which parts are in sight. Of the following parts, no others are computed unless they are awaited. */
  need(names: PartName[]): void {
    this.#needed = names;
    this.update();
  }

  /** `byReader` is for a change of settings, whose new picture is worth a short wait, to paint only once. */
  update(byReader = false): void {
    if (this.engine.state !== "ready") this.#borrowFromDemos();
    const stale = PICTURE.filter((name) => !this.isCurrent(name));
    const { settings } = this.store;
    if (!stale.length) [this.#shown, this.#share] = [settings, null];
    const isStuck = this.engine.state !== "ready" || this.library.lacks(settings);
    const isOther = [...VOCABULARY, ...LIVE_MODEL].some((name) => settings[name] !== this.#shown[name]);
    this.#isBlank = isOther && (isStuck || this.#isBlank);
    this.#settle();
    const isComing = byReader && stale.length > 0 && !isStuck;
    if (isComing) this.#patience ??= setTimeout(() => this.#announce(), PATIENCE_MS);
    else this.#announce();
    if (isStuck || this.#busy) return;
    if (stale.length) {
      this.#compute(stale);
      return;
    }
    const wait = Math.max(this.#changedAt, this.#picturedAt) + PAUSE_MS - performance.now();
    const wanted = (name: PartName) => this.#waiters.some(({ names }) => names.includes(name));
    const due = FOLLOWING.filter(
      (name) =>
        (this.#needed.includes(name) || wanted(name)) && !this.isCurrent(name) && !this.#failed.has(name),
    );
    const next = due.find((name) => wait <= 0 || this.#quick.has(name) || wanted(name));
    clearTimeout(this.#timer);
    // Even a quick part waits for a turn of the event loop, in case the next change is about to come.
    if (due.length)
      this.#timer = setTimeout(
        () => (next && !this.#busy ? this.#compute([next]) : this.update()),
        next ? 0 : wait,
      );
  }

  #announce(): void {
    clearTimeout(this.#patience);
    this.#patience = undefined;
    this.onChange();
  }

  async #compute(names: PartName[]): Promise<void> {
    const settings = this.store.settings;
    const isPicture = PICTURE.includes(names[0]);
    const started = performance.now();
    this.#busy = true;
    try {
      await this.library.supply(this.engine, settings.vocab);
      const answer = await this.engine.ask("parts", { settings, names });
      if (!answer.parts || performance.now() - started > QUICK_MS) this.#quick.delete(names[0]);
      else this.#quick.add(names[0]);
      if (isPicture) this.#share = answer.share ?? null;
      if (answer.parts) {
        this.#reuseFields(answer.parts);
        Object.assign(this.#parts, answer.parts);
        if (isPicture) [this.#shown, this.#picturedAt] = [settings, performance.now()];
        if (isPicture && settings !== this.#warnedAt) this.host.withdraw("scene");
      }
    } catch (error) {
      if (settings === this.store.settings && this.engine.state === "ready")
        this.#refused(error, names, isPicture);
    }
    this.#busy = false;
    this.update();
    // A keystroke that has missed its frame is painted now, so that the next frame can show it.
    if (names.includes("typed") && performance.now() - this.#changedAt > FRAME_MS) this.onChange(true);
  }

  /**
   * What a step of pruning leaves alone stays the same object, so it is not traced or painted again. That is
   * the borders before pruning, and all of the fields if the step removes no token.
   */
  #reuseFields({ tokens, fields }: Computed): void {
    const before = this.#parts.fields?.value;
    if (!before || !fields || tokens) return;
    if (isEqual(before.former, fields.value.former)) fields.value.former = before.former;
    if (isEqual(before, fields.value)) fields.value = before;
  }

  #refused(error: unknown, names: PartName[], isPicture: boolean): void {
    for (const { reject } of this.#waiters.splice(0)) reject(error);
    const fallback = isPicture ? this.#fallback(error instanceof Refused ? error.setting : null) : {};
    const listed = (Object.keys(fallback) as Name[])
      .map((name) => (this.store.byKeys ? name : this.schema.rules[name].title))
      .join(", ");
    this.host.warn("scene", reason(error) + (listed && ` Not applied: ${listed}.`));
    this.store.restore(fallback);
    if (!isPicture) this.#failed.add(names[0]);
    this.#warnedAt = this.store.settings;
  }

  /** As few settings as may be put back after a refusal, so that the others still apply. */
  #fallback(blamed: Name | null): Partial<Settings> {
    const [now, shown] = [this.store.settings, this.#shown];
    const { defaults, names: everything } = this.schema;
    const from = (source: Settings, names: Name[]) =>
      Object.fromEntries(
        names.filter((name) => !same(now[name], source[name])).map((name) => [name, source[name]]),
      );
    const used = PICTURE.flatMap((name) => Object.keys(this.#parts[name]?.depends ?? {})) as Name[];
    const choices = [
      from(defaults, !blamed ? [] : VOCABULARY.includes(blamed) ? [...VOCABULARY, ...BELONGING] : [blamed]),
      from(shown, now.vocab === defaults.vocab && now.n > shown.n ? ["n"] : []),
      from(shown, used),
    ];
    return choices.find((choice) => Object.keys(choice).length) ?? from(defaults, everything);
  }

  #settle(): void {
    const { settings } = this.store;
    this.#waiters = this.#waiters.filter(({ names, resolve, reject }) => {
      if (names.every((name) => this.isCurrent(name))) resolve();
      else if (this.engine.state === "failed")
        reject(new Error("Python is not running, so this cannot be computed."));
      else if (this.library.lacks(settings) && this.library.isLive(settings))
        reject(new Error("This figure’s model has not been loaded."));
      else if (this.library.lacks(settings) && this.library.awaited.has(settings.vocab))
        reject(new Error("This figure’s vocabulary is not here. Open its file again."));
      else return true;
      return false;
    });
  }

  #borrowFromDemos(): void {
    const settings = this.store.settings;
    const found: Record<string, unknown> = {};
    for (const name of [...PICTURE, ...FOLLOWING]) {
      if (this.isCurrent(name)) continue;
      const demo = this.#precomputed().find((demo) => fits(demo[name], settings));
      if (demo) found[name] = demo[name];
    }
    if (!CORE.every((name) => name in found || this.isCurrent(name))) return;
    Object.assign(this.#parts, found);
    this.#shown = settings;
  }

  #precomputed(): Computed[] {
    for (const name of this.host.blockNames("scene:")) {
      const text = this.#demos.has(name) ? undefined : this.host.blockText(name);
      if (text) this.#demos.set(name, unpack(fromBase64(text)));
    }
    return [...this.#demos.values()];
  }
}
