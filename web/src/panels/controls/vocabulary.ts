/** Choosing what is shown: a demo, a vocabulary, or a setting that the prose points to. */

import { type App, offers } from "../../app";
import { all, element, onAction, one, show } from "../../dom/elements";
import { precision, toPlace } from "../../draw/vectors";
import { grouped, modelOf } from "../../scene/listing";
import { demoKey, demoOf } from "../../state/demos";

const OWN_SETTINGS = "Your own settings";

const currentDemo = ({ config, schema, store }: App) => demoOf(config.demos, schema.defaults, store.settings);

/** The demo that the reader's work began as. */
const firstDemo = ({ config, store }: App) =>
  config.demos.find((demo) => demoKey(demo) === store.state.work.key);

const isAwaited = ({ library, store: { settings } }: App): boolean =>
  library.lacks(settings) && library.awaited.has(settings.vocab);

function lesson(app: App): string {
  if (offers(app, "seed"))
    return "A toy head of 4-dimensional rows, made from the settings under Vocabulary.";
  if (isAwaited(app))
    return "This vocabulary is not here. Open its file again, and these settings apply to it.";
  const source = app.scene.get("source");
  if (!source || !app.scene.isCurrent("source")) return "This vocabulary is being read.";
  const model = app.library.shownBy(app.store.settings)?.model ? `${modelOf(source.title)}: ` : "";
  return source.summary && `${model}${source.summary}.`;
}

/** Coming back to a demo brings back the work on it. Choosing the one that is being worked on starts it again. */
function choose(app: App, value: string): void {
  const { config, schema, store, address } = app;
  const demo = config.demos.find((each) => demoKey(each) === value);
  if (demo && demo === firstDemo(app)) address.present(demo.settings);
  else if (demo || value === schema.defaults.vocab) address.go(store.choosing(demo?.settings ?? {}, value));
  else address.choose(value);
}

export function bindVocabulary(app: App): void {
  const { config, schema, store, scene, frames, library, address } = app;
  const select = one<HTMLSelectElement>("#demo");
  select.addEventListener("change", () => choose(app, select.value));
  onAction("start-afresh", () => {
    const { vocab, data, section } = store.settings;
    const opening = firstDemo(app)?.settings ?? library.shownBy(store.settings)?.opening;
    address.present({ ...opening, vocab, data, section });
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
      for (const group of all("optgroup + optgroup", select)) group.remove();
      for (const { label, items } of grouped(library.entries, config.offers)) {
        const options = items.map(({ name, text }) => element("option", { value: name }, text));
        select.append(element("optgroup", { label }, ...options));
      }
    },
  );
  frames.watch(
    () => [
      ...[currentDemo(app), store.state.work.key, store.kept.length, isAwaited(app)],
      ...[library.shownBy(store.settings), library.entries, scene.get("source")],
    ],
    () => {
      const [demo, entry, { key }] = [currentDemo(app), library.shownBy(store.settings), store.state.work];
      const own = one<HTMLOptionElement>(`[value="${schema.defaults.vocab}"]`, select);
      own.hidden = own.disabled = !store.kept.some((work) => work.key === own.value);
      const changed = firstDemo(app) && `Changed: ${firstDemo(app)?.title}`;
      const linked = scene.get("source")?.title || (address.title ?? "A vocabulary from a link");
      show("custom-name", changed ?? (key === own.value ? OWN_SETTINGS : linked));
      select.value = demo ? demoKey(demo) : (entry?.name ?? (key === own.value && !own.hidden ? key : ""));
      show("lesson", demo?.lesson ?? lesson(app));
    },
  );
  frames.watch(
    () => [scene.get("source"), scene.isBlank],
    () => {
      const [source, root] = [scene.get("source"), document.documentElement];
      root.toggleAttribute("data-blank", scene.isBlank);
      if (!source) return;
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
