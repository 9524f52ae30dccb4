/** The work on screen, and the reader's work on every other subject, which is there when they come back. */

import type { Offer, Settings } from "../declarations";
import { ARRANGEMENT, type Changes, differing, type Name, picked, type Schema } from "./schema";
import { isGuided } from "./staging";
import { begun, type Catalogue, consequences, isSameSubject, leadsTo, numbering, type Work } from "./work";

export interface State {
  readonly work: Work;
  /** While the tour or the essay shows a figure, the reader's own waits here. */
  readonly own?: Work;
}

/** These mean nothing for another subject. */
const PERSONAL: Name[] = ["edits", "data", "token", "snapshot", "at", "topic", "figures", "versus", "reply"];

export class Store {
  #state: State;
  /** The reader's own work by its key, with the most recent last. */
  readonly #kept = new Map<string, Work>();
  readonly #schema: Schema;
  readonly #catalogue: Catalogue;
  readonly #listeners: (() => void)[] = [];
  #gesture: unknown;
  #byKeys = true;

  /** `own` is the reader's own figure, in case `settings` are those of the tour or the essay. */
  constructor(settings: Settings, schema: Schema, catalogue: Catalogue, own = schema.defaults) {
    this.#schema = schema;
    this.#catalogue = catalogue;
    this.#state = { work: this.#begun(settings), own: isGuided(settings) ? this.#begun(own) : undefined };
    this.#keep();
  }

  get state(): State {
    return this.#state;
  }

  get settings(): Settings {
    return this.#state.work.settings;
  }

  /** What the subject that the settings name offers. */
  get offer(): Offer {
    return this.#catalogue.offerFor(this.settings);
  }

  /** The reader's own work on each subject, with the most recent last. */
  get kept(): Work[] {
    return [...this.#kept.values()];
  }

  /** Whether the last change came from a link or a script, whose author knows the settings by their keys. */
  get byKeys(): boolean {
    return this.#byKeys;
  }

  get canUndo(): boolean {
    return this.#state.work.past.length > 0;
  }

  get canRedo(): boolean {
    return this.#state.work.future.length > 0;
  }

  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Changes some settings and whatever must follow. Changes that share a `gesture` undo as one. */
  set(changes: Changes, gesture?: unknown): void {
    this.#byKeys = false;
    const isSwitch = !isSameSubject({ ...this.settings, ...changes }, this.settings);
    const work = isSwitch ? this.#switched(changes) : this.#changed(this.#state.work, changes, gesture);
    if (work.past !== this.#state.work.past) this.#gesture = gesture;
    this.#commit(this.#showing(work));
  }

  /** Like `set`, for a script. */
  setByKeys(changes: Changes): void {
    this.set(changes);
    this.#byKeys = true;
  }

  /** Changes settings with no consequences and no history, as when Python has refused them. */
  restore(changes: Changes): void {
    const [{ work }, settings] = [this.#state, { ...this.settings, ...changes }];
    if (isSameSubject(work.settings, settings)) {
      this.#commit(this.#showing({ ...work, settings }));
      return;
    }
    this.#kept.delete(work.key);
    this.#commit(this.arriving(settings));
  }

  undo(): void {
    const [work, past, future] = this.#travelled(this.#state.work.past, this.#state.work.future);
    this.#commit(this.#showing({ ...work, past, future }));
  }

  redo(): void {
    const [work, future, past] = this.#travelled(this.#state.work.future, this.#state.work.past);
    this.#commit(this.#showing({ ...work, past, future }));
  }

  /** Goes to another state, which is no edit. The methods below make such states. */
  open(state: State, byKeys = true): void {
    this.#byKeys = byKeys;
    this.#gesture = undefined;
    this.#commit(state);
  }

  replace(settings: Settings): void {
    this.open(this.arriving(settings));
  }

  /** Forgets the work on every subject but the one on screen. */
  forget(): void {
    this.#kept.clear();
    this.#keep();
  }

  /** The state that a link leads to. Its edits can be undone if they were made here. */
  arriving(settings: Settings): State {
    const offer = this.#catalogue.offerFor(settings);
    const known =
      settings.edits && !isGuided(settings) && this.kept.findLast((work) => leadsTo(work, settings, offer));
    return this.#showing(known ? { ...known, settings } : this.#begun(settings));
  }

  /** The reader's own figure, with some changes of arrangement. */
  returning(changes: Changes): State {
    const work = this.#state.own ?? this.#state.work;
    const step = this.settings.step > 0 ? -1 : this.settings.step;
    const fresh = changes.section && changes.section !== work.settings.section && { topic: "", figures: "" };
    return this.#showing({ ...work, settings: { ...work.settings, step, ...fresh, ...changes } });
  }

  /** The tour's or the essay's figure, as the reader's own. */
  adopting(): State {
    const { work } = this.#state;
    const changes = { section: this.offer.section, step: -1, topic: "", figures: "" };
    return this.#showing({ ...work, settings: { ...work.settings, ...changes } });
  }

  /** The reader's work on the subject that these settings make, or else that subject afresh. */
  choosing(changes: Changes, key = this.#catalogue.keyOf(this.afresh(changes))): State {
    const fresh = this.afresh(changes);
    const kept = this.#kept.get(key) ?? begun(key, fresh);
    const arrangement = picked(fresh, ["section", "step", "bare", "embed", "controls"]);
    return this.#showing(this.#sharing({ ...kept, settings: { ...kept.settings, ...arrangement } }));
  }

  /** A figure made from the defaults and `changes`, in its own section. It ends a tour. */
  afresh(changes: Changes): Settings {
    const { step } = this.settings;
    return {
      ...this.#catalogue.defaultsFor(changes.vocab ?? this.#schema.defaults.vocab),
      ...picked(this.settings, ["axis", "tint", "bare", "embed", "controls"]),
      step: step > 0 ? -1 : step,
      ...changes,
    };
  }

  #begun(settings: Settings): Work {
    return begun(this.#catalogue.keyOf(settings), settings);
  }

  #showing(work: Work): State {
    return { work, own: isGuided(work.settings) ? (this.#state.own ?? this.#state.work) : undefined };
  }

  #changed(work: Work, changes: Changes, gesture?: unknown): Work {
    const now = work.settings;
    const begunAt = gesture !== undefined && gesture === this.#gesture ? work.past.at(-1) : undefined;
    // Measured from where the gesture began, a slider dragged down and back up loses no edit.
    const origin = { ...now, ...begunAt };
    const settings = { ...now, ...consequences(this.#catalogue, now, changes, origin), ...changes };
    const offer = this.#catalogue.offerFor(now);
    const changed = differing(now, settings, this.#schema.names);
    // Once there are edits, whatever renumbers tokens is part of the history.
    const isEdited = origin.edits || work.past.length || work.future.length;
    const recorded: Name[] = ["edits", ...(isEdited ? numbering(offer) : [])];
    if (!recorded.some((name) => changed.includes(name))) return { ...work, settings };
    const undone = changed.filter(
      (name) => !ARRANGEMENT.includes(name) && !offer.resets.edits?.includes(name),
    );
    const past = [...(begunAt ? work.past.slice(0, -1) : work.past), { ...picked(now, undone), ...begunAt }];
    return { ...work, settings, past, future: [] };
  }

  /** Takes a step from one list of the history, and puts the way back on the other. */
  #travelled(from: Work["past"], to: Work["past"]): [Work, Work["past"], Work["past"]] {
    const [{ work }, changes] = [this.#state, from.at(-1)];
    [this.#byKeys, this.#gesture] = [false, undefined];
    if (!changes) return [work, from, to];
    const following = picked(this.#schema.defaults, this.offer.resets.edits ?? []);
    const back = picked(work.settings, Object.keys(changes) as Name[]);
    return [
      { ...work, settings: { ...work.settings, ...following, ...changes } },
      from.slice(0, -1),
      [...to, back],
    ];
  }

  /** A script names another subject. On a first visit, the settings that belong to neither stay. */
  #switched(changes: Changes): Work {
    const now = this.settings;
    const { vocab = now.vocab, data = "" } = changes;
    const [old, next] = [this.#catalogue.defaultsFor(now.vocab), this.#catalogue.defaultsFor(vocab)];
    const names = [...differing(old, next, this.#schema.names), ...PERSONAL];
    if (now.states === "real") names.push("states");
    if (next.text) names.push("probe");
    const first = { ...now, ...picked(next, names), data };
    const kept = isGuided(now)
      ? undefined
      : this.kept.findLast((work) => isSameSubject(work.settings, first));
    const work = kept
      ? { ...kept, settings: { ...kept.settings, ...picked(first, ARRANGEMENT) } }
      : this.#begun(first);
    const changed = this.#changed(this.#sharing(work), changes);
    return kept ? changed : this.#begun(changed.settings);
  }

  /** Brings along the settings that the reader's subject shares with another, such as the typed text. */
  #sharing(work: Work): Work {
    const from = (this.#state.own ?? this.#state.work).settings;
    const [ours, theirs] = [from, work.settings].map((settings) => this.#catalogue.offerFor(settings).shares);
    const shared = ours.filter((name) => theirs.includes(name));
    return differing(from, work.settings, shared).length ? this.#changed(work, picked(from, shared)) : work;
  }

  #keep(): void {
    const work = this.#state.own ?? this.#state.work;
    this.#kept.delete(work.key);
    this.#kept.set(work.key, work);
  }

  /** Unchanged values keep their identity, which painters compare. */
  #commit({ work, own }: State): void {
    const [before, now] = [this.#state.work, this.settings];
    const changed = differing(now, work.settings, this.#schema.names);
    const settings = changed.length ? { ...now, ...picked(work.settings, changed) } : now;
    this.#state = { work: { ...work, settings }, own };
    this.#keep();
    const isOtherWork = work.key !== before.key || work.past !== before.past || work.future !== before.future;
    if (changed.length || isOtherWork) for (const listener of this.#listeners) listener();
  }
}
