/** The letter model's two heads: choosing one, its letters, and what each writes. */

import type { App } from "../../app";
import { all, element, onAction, one, show } from "../../dom/elements";
import { inform } from "../../dom/messages";
import { decimal, plural, shortened } from "../../format";
import { editCount } from "../../state/edits";
import { chip } from "../tokens";

/** A readout on the stage has room for this many letters. */
const ON_STAGE = 22;
/** Of the typed text, what stands before the continuation. */
const LEAD = 24;

const lead = (text: string): string => ([...text].length > LEAD ? "…" : "") + [...text].slice(-LEAD).join("");

export function bindLetterHeads(app: App): void {
  const { scene, store, frames, address } = app;
  const choices = all<HTMLInputElement>("[data-typing=head]");
  function switchTo(vocab: string): void {
    const [edits, topic] = [editCount(store.settings.edits), app.staged().topic];
    address.choose(vocab);
    if (app.staged().topic !== topic) store.restore({ topic });
    if (edits)
      inform(
        `Each head has its own edits. The other keeps its ${plural(edits, "edit")} for when you go back.`,
      );
  }
  for (const choice of choices) choice.addEventListener("change", () => switchTo(choice.value));
  onAction("switch-head", ({ dataset }) => switchTo(dataset.which ?? ""));
  frames.watch(
    () => [store.settings.vocab],
    () => {
      for (const choice of choices) choice.checked = choice.value === store.settings.vocab;
    },
  );
  onAction("sample", () => {
    const { write, seed } = store.settings;
    store.set(write === "sample" ? { seed: (seed + 1) % 2 ** 32 } : { write: "sample" });
  });

  frames.watch(
    () => [scene.get("typed") && scene.get("fields")],
    () => {
      const [source, list] = [scene.get("source"), one("#alphabet-panel .chips")];
      // Each keystroke cuts the wide head anew, and changes only a few of these.
      for (const letter of source && scene.get("typed") ? source.labels.keys() : []) {
        const [old, made] = [list.children[letter], chip(app, letter)];
        if (!old) list.append(made);
        else if (!old.isEqualNode(made)) old.replaceWith(made);
      }
    },
  );
  frames.watch(
    () => [scene.get("continuation"), scene.get("typed")],
    () => {
      const [written, typed] = [scene.get("continuation"), scene.get("typed")];
      if (!written || !typed) return;
      show("writes", shortened(written, ON_STAGE).replace(/^ /, "␣"));
      show("writing", lead(typed.text), element("mark", {}, written));
    },
  );
  frames.watch(
    () => [scene.get("heads")],
    () => {
      for (const [head, { bits, continuation }] of Object.entries(scene.get("heads") ?? {})) {
        show(`${head}-bits`, decimal(bits));
        show(`${head}-writing`, lead(scene.get("typed")?.text ?? ""), element("mark", {}, continuation));
      }
    },
  );
}
