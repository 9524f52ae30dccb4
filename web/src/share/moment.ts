/** What was on screen when an export was asked for. All that it still needs is computed for that. */

import type { App } from "../app";
import type { Parts, Settings } from "../declarations";
import { fromBase64 } from "../runtime/base64";
import type { Progress } from "../scene/engine";
import { CORE, type Computed, FOLLOWING, type PartName, PICTURE } from "../scene/parts";
import { unpack } from "../scene/wire";

export interface Moment {
  /** A copy of the app's own fields, such as its theme. */
  app: App;
  settings: Settings;
  /** The settings of the parts. These lag behind only if Python has failed, and so cannot catch up. */
  shown: Settings;
  /** These had been computed already. */
  parts: Partial<Parts>;
}

/** Takes the moment at once, unless the vocabulary is still being sought and nothing is on screen yet. */
export async function capture(app: App): Promise<Moment> {
  const { store, scene, library, engine } = app;
  if (library.lacks(store.settings)) await scene.until(CORE);
  const isStuck = engine.state === "failed";
  const names = [...PICTURE, ...FOLLOWING].filter(
    (name) => (isStuck || scene.isCurrent(name)) && scene.get(name) !== undefined,
  );
  const parts = Object.fromEntries(names.map((name) => [name, scene.get(name)]));
  const { settings } = store;
  const staged = app.staged();
  return {
    app: { ...app, hovered: -1, staged: () => staged },
    settings,
    shown: isStuck ? scene.shown : settings,
    parts,
  };
}

/** Has Python write a file of the moment, and returns its text in pieces. */
export async function writeAt(
  { app: { engine, library }, settings }: Moment,
  op: "report" | "table" | "scene",
  progress?: Progress,
  names?: PartName[],
): Promise<string[]> {
  await engine.ready();
  await library.supply(engine, settings.vocab);
  return engine.write(op, { settings, names }, progress);
}

/** The moment's parts, with these among them. */
export async function partsAt(
  moment: Moment,
  names: PartName[],
  progress: Progress,
): Promise<Partial<Parts>> {
  const missing = names.filter((name) => !(name in moment.parts));
  if (!missing.length) return moment.parts;
  const computed = unpack<Computed>(fromBase64((await writeAt(moment, "scene", progress, missing)).join("")));
  return { ...moment.parts, ...Object.fromEntries(missing.map((name) => [name, computed[name]?.value])) };
}

/** An app that stands still at the moment, with these parts, for a figure to be painted from. */
export function stillApp({ app, settings, shown }: Moment, parts: Partial<Parts>): App {
  const scene = overlaid(app.scene, {
    shown,
    offer: app.library.offerFor(shown),
    get: (name) => parts[name],
  });
  return { ...app, scene, store: overlaid(app.store, { settings, offer: app.library.offerFor(settings) }) };
}

/** An object that answers with these members, and as the original does for any other. */
function overlaid<Original extends object>(original: Original, members: Partial<Original>): Original {
  return new Proxy(original, {
    get(_, key) {
      const value = Reflect.get(Object.hasOwn(members, key) ? members : original, key);
      return typeof value === "function" ? value.bind(original) : value;
    },
  });
}
