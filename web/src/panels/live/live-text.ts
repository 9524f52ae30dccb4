/** The words that the reader gives a live model: the text and the rivals. The globe follows the state. */

import { type App, stateView } from "../../app";
import { one, show } from "../../dom/elements";
import { warn, withdraw } from "../../dom/messages";
import { differing, type Name } from "../../state/schema";

/** A change of any of these puts another state, or other borders, on the globe. */
const MOVING: Name[] = ["vocab", "model", "revision", "text", "chat", "reply", "at", "prune", "by", "edits"];
const SPACE = "␣";
const PAUSE_MS = 1500;

export function bindLiveText(app: App): void {
  bindBox(app);
  bindRival(app);
  followState(app);
}

/** A text that is refused stays in the box, so the reader can shorten it. */
function bindBox({ store, schema, scene, library, frames }: App): void {
  const box = one<HTMLTextAreaElement>("#live-text");
  /** The texts that have come from the box since it was last written to. A refusal goes back to one of them. */
  const typed = new Set<string>();
  box.addEventListener("input", () => {
    const { valid, problems } = schema.checkEntered("text", box.value);
    typed.add(store.settings.text).add(box.value);
    if (problems.length) warn("text", problems[0]);
    else withdraw("text");
    store.set(valid);
  });
  frames.watch(
    () => [store.settings.text, store.settings.vocab],
    () => {
      const { text } = store.settings;
      if (typed.has(text) && document.activeElement === box) return;
      typed.clear();
      box.value = text;
      box.scrollTop = box.scrollHeight;
    },
  );
  // Between two words there is a space too, so the note waits for a pause.
  let timer: number | undefined;
  frames.watch(
    () => [store.settings.text, store.settings.chat],
    () => {
      const note = one("#live-space");
      note.hidden = true;
      clearTimeout(timer);
      if (/\S $/.test(store.settings.text) && !store.settings.chat)
        timer = setTimeout(() => note.removeAttribute("hidden"), PAUSE_MS);
    },
  );
  frames.watch(
    () => [scene.get("passage"), library.live],
    () => {
      const [passage, model] = [scene.get("passage"), library.live];
      one("#live-chat").hidden = !model?.has_chat;
      show("live-length", passage && model && `${passage.winners.length} of ${model.context} tokens`);
    },
  );
}

/** Most words are tokens with a leading space, so the box starts with one, and shows it. */
function bindRival({ store, frames }: App): void {
  const box = one<HTMLInputElement>("#live-rival input");
  const named = () => store.settings.versus.split("\n").filter(Boolean);
  box.addEventListener("focus", () => {
    box.value ||= SPACE;
  });
  box.addEventListener("blur", () => {
    if (box.value === SPACE) box.value = "";
  });
  box.addEventListener("input", () => {
    if (/^␣? /.test(box.value)) box.value = box.value.replace(/^␣? /, SPACE);
  });
  one("#live-rival").addEventListener("submit", (event) => {
    event.preventDefault();
    const rival = box.value === SPACE ? "" : box.value.replaceAll(SPACE, " ");
    // A new rival goes before the last one, and an empty box goes back to the likeliest.
    const rivals = rival ? [...new Set([rival, ...named()])].slice(0, 2) : [];
    store.set({ versus: rivals.join("\n"), against: "first" });
  });
  frames.watch(
    () => [store.settings.versus],
    () => {
      if (document.activeElement !== box) box.value = (named()[0] ?? "").replaceAll(" ", SPACE);
    },
  );
}

/** Each new state gets the zoom that shows its flip angle, unless the change that led to it names a zoom. */
function followState(app: App): void {
  const { store, scene, library, schema, frames } = app;
  let [before, isDue] = [store.settings, store.settings.zoom === schema.defaults.zoom];
  store.subscribe(() => {
    const now = store.settings;
    if (now.zoom !== before.zoom) isDue = now.zoom === schema.defaults.zoom && now.vocab !== before.vocab;
    else if (library.isLive(before) && !library.lacks(before) && differing(before, now, MOVING).length)
      isDue = true;
    else isDue ||= now.vocab !== before.vocab && now.zoom === schema.defaults.zoom;
    before = now;
  });
  frames.around((paint) => {
    if (
      isDue &&
      library.isLive(store.settings) &&
      scene.isCurrent("position") &&
      scene.isCurrent("passage")
    ) {
      const view = stateView(app);
      isDue = !view;
      if (view) store.restore(view);
    }
    paint();
  });
}
