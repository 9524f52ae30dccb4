/** The letter model's text: its boxes, and the other ways of adding to it. */

import { type App, offers } from "../../app";
import { all, enable, onAction, one, show } from "../../dom/elements";
import { warn, withdraw } from "../../dom/messages";
import { count } from "../../format";

const MOST_LISTED = 6;

export function bindTextBoxes(app: App): void {
  const { config, scene, store, frames } = app;
  const { alphabet, longestText } = config.letters;
  for (const box of all<HTMLTextAreaElement>("[data-typing=text]")) bind(app, box);

  const append = (more: string) => enter(app, store.settings.text + more);
  onAction(
    "take-continuation",
    () => scene.isCurrent("continuation") && append(scene.get("continuation") ?? ""),
  );
  onAction("clear-text", () => {
    enter(app, "");
    one("#typed-text").focus();
  });
  app.onField.push((token) => {
    const isWanted =
      one<HTMLInputElement>("#click-types").checked &&
      offers(app, "write") &&
      app.staged().topic === "writing";
    if (isWanted) append([...alphabet][token]);
    return isWanted;
  });

  frames.watch(
    () => [store.settings.text],
    () => {
      const { length } = [...store.settings.text];
      show("text-length", `${length} of ${longestText}`);
      enable("take-continuation", length < longestText);
    },
  );
  frames.watch(
    () => [scene.get("typed")],
    () => {
      const typed = scene.get("typed");
      const unknown = [...(typed?.unknown ?? "")];
      const listed = unknown.slice(0, MOST_LISTED).join(" ") + (unknown.length > MOST_LISTED ? " …" : "");
      show(
        "unknown-letters",
        listed &&
          `It knows only ${alphabet.slice(2, 3)} to ${alphabet.slice(-1)}, the space and the full stop, so it cannot read ${listed}`,
      );
      if (typed) show("guessed", typed.text ? `${typed.guessed} of ${typed.chances.length}` : "–");
    },
  );
  store.subscribe(() => [...store.settings.text].length < longestText && withdraw("text"));
}

/** Takes as much of a text as the limit allows, and says so if that is not all. */
function enter({ config, schema, store }: App, text: string): void {
  const [characters, most] = [[...text], config.letters.longestText];
  const { valid, problems } = schema.checkEntered("text", characters.slice(0, most).join(""));
  store.set(valid);
  if (characters.length > most)
    warn(
      "text",
      `The limit is ${most} characters, and this text would have ${count(characters.length)}. The model reads only the first ${most}.`,
    );
  else if (problems.length) warn("text", problems[0]);
  else withdraw("text");
}

/** A box is rewritten only when the text changes elsewhere, so it keeps its caret and what is past the limit. */
function bind(app: App, box: HTMLTextAreaElement): void {
  const { store, frames } = app;
  let known: string | undefined;
  box.addEventListener("input", () => {
    enter(app, box.value);
    known = store.settings.text;
  });
  frames.watch(
    () => [store.settings.text],
    () => {
      if (known !== store.settings.text) box.value = store.settings.text;
      known = store.settings.text;
    },
  );
}
