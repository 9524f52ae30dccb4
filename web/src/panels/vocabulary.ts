/** Choosing what is shown: a demo, a vocabulary, or a setting that the prose points to. */

import { type App, isExplained, letterHead } from "../app";
import type { DemoEntry } from "../declarations";
import { all, element, fill, onAction, one, show } from "../dom/elements";
import { precision, toPlace } from "../draw/vectors";
import { type Listed, modelOf, ownVocabularies, slicesByModel } from "../scene/listing";
import { type Name, same } from "../state/schema";

const DEFINING: Name[] = ["vocab", "data", "n", "sigma", "layout", "seed", "bias", "edits"];

/** The most particular demo that the settings still amount to. */
function currentDemo({ config, schema, store: { settings } }: App): DemoEntry | undefined {
  const matches = config.demos.filter((demo) => {
    const wanted = { ...schema.defaults, ...demo.settings };
    const names = [...DEFINING, ...(Object.keys(demo.settings) as Name[])].filter(
      (name) => !["token", "view", "probe"].includes(name),
    );
    return names.every((name) => same(settings[name], wanted[name]));
  });
  return matches.sort((a, b) => Object.keys(b.settings).length - Object.keys(a.settings).length)[0];
}

const isToy = ({ schema, store: { settings } }: App): boolean =>
  settings.vocab === schema.defaults.vocab && !settings.data;

const isAwaited = ({ library, store: { settings } }: App): boolean =>
  library.lacks(settings) && library.awaited.has(settings.vocab);

function lesson(app: App): string {
  if (isToy(app)) return "A toy head of 4-dimensional rows, made from the settings below.";
  if (isAwaited(app))
    return "This vocabulary is not here. Open its file again, and these settings apply to it.";
  const source = app.scene.get("source");
  if (!source || source.kind === "toy") return "This vocabulary is being read.";
  const model = app.library.shownBy(app.store.settings)?.model ? `${modelOf(source.title)}: ` : "";
  return source.summary && `${model}${source.summary}.`;
}

const option = ({ name, text }: Listed) => element("option", { value: name }, text);

/** Each model has a group of its own, and the template's is the first. */
function listSlices({ library }: App): void {
  const first = one<HTMLOptGroupElement>("#model-options");
  const groups = slicesByModel(library.entries).map(({ model, whole, slices }, index) => {
    const group = index ? element("optgroup") : first;
    group.label = whole ? model : `Slices of ${model}`;
    fill(group, ...slices.map(option));
    return group;
  });
  first.hidden = !groups.length;
  first.after(...groups.slice(1));
}

export function bindVocabulary(app: App): void {
  const { config, schema, store, scene, frames, library } = app;
  const select = one<HTMLSelectElement>("#demo");

  listSlices(app);
  const heads = library.entries.filter(({ head }) => head);
  fill(one("#letter-options"), ...heads.map(({ name, title }) => option({ name, text: title })));
  select.addEventListener("change", () => {
    const demo = config.demos.find(({ name }) => `demo:${name}` === select.value);
    if (letterHead(app) && library.find(select.value)?.head) store.set({ vocab: select.value });
    else app.address.present(demo?.settings ?? library.choice(select.value));
  });
  onAction("set", (button) => store.set(JSON.parse(button.dataset.settings ?? "{}")));
  onAction("resample", () => store.set({ seed: (store.settings.seed + 1) % 2 ** 32 }));
  onAction("visit-state", (button) => {
    const mark = scene.get("source")?.marks[Number(button.dataset.index)];
    if (mark)
      store.set({
        probe: toPlace(mark.point, 7),
        view: toPlace(mark.point, precision(schema.rules.zoom.high)),
      });
  });

  frames.watch(
    () => [library.entries],
    () => {
      const own = ownVocabularies(library.entries);
      fill(one("#own-options"), ...own.map(option));
      one("#own-options").hidden = !own.length;
      const texts = library.entries.filter(({ explained }) => explained);
      fill(one("#text-options"), ...texts.map(({ name, title }) => option({ name, text: title })));
    },
  );
  frames.watch(
    () => [
      currentDemo(app),
      library.shownBy(store.settings),
      isToy(app),
      isAwaited(app),
      scene.get("source"),
      library.entries,
    ],
    () => {
      const [demo, entry] = [currentDemo(app), library.shownBy(store.settings)];
      select.value = demo ? `demo:${demo.name}` : (entry?.name ?? "");
      const name = scene.get("source")?.title || (app.address.title ?? "A vocabulary from a link");
      show("custom-name", isToy(app) ? "Your own settings" : name);
      show("lesson", demo?.lesson ?? lesson(app));
    },
  );
  frames.watch(
    () => [scene.get("source"), scene.isBlank && store.settings.vocab],
    () => {
      const [source, root] = [scene.get("source"), document.documentElement];
      root.toggleAttribute("data-blank", scene.isBlank);
      const entry = library.shownBy(store.settings);
      if (scene.isBlank && !isToy(app))
        root.dataset.kind = (entry?.model && !entry.whole) || isExplained(app) ? "slice" : "table";
      one("[data-action=pick-states]").hidden =
        isToy(app) || isExplained(app) || Boolean(entry?.model || entry?.head);
      if (!source) return;
      root.dataset.kind = source.kind;
      root.toggleAttribute("data-real", source.states > 0);
      for (const choice of all<HTMLOptionElement>("[data-setting=by] option"))
        choice.disabled = !source.criteria.some((by) => by === choice.value);
      const button = (prompt: string, index: number) =>
        element(
          "button",
          { type: "button", class: "prompt", "data-action": "visit-state", "data-index": index },
          element("b", {}, "ABC"[index]),
          prompt,
        );
      show("prompts", ...source.marks.map(({ prompt }, index) => button(prompt, index)));
    },
  );
}
