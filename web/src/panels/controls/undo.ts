/** Undoing and redoing the edits of the subject on screen. */

import type { App } from "../../app";
import { enable, onAction, one, show } from "../../dom/elements";
import { withdraw } from "../../dom/messages";
import { plural } from "../../format";
import { editCount } from "../../state/edits";

export function bindUndo({ store, frames }: App): void {
  // An offer to undo is for one edit.
  let offeredFor = store.settings.edits;
  store.subscribe(() => {
    if (store.settings.edits !== offeredFor) withdraw("undo");
    offeredFor = store.settings.edits;
  });
  onAction("undo", () => store.undo());
  onAction("redo", () => store.redo());
  onAction("reset", () => store.set({ edits: "" }));
  document.addEventListener("keydown", (event) => {
    const typing =
      event.target instanceof Element &&
      event.target.matches("textarea, input:is([type=number], [type=search], [type=text])");
    const key = event.key.toLowerCase();
    if (typing || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
    event.preventDefault();
    if (key === "y" || event.shiftKey) store.redo();
    else store.undo();
  });
  frames.watch(
    () => [store.canUndo, store.canRedo, store.settings.edits],
    () => {
      const edits = editCount(store.settings.edits);
      one("#controls .undoing").hidden = !edits && !store.canUndo && !store.canRedo;
      enable("undo", store.canUndo);
      enable("redo", store.canRedo);
      enable("reset", edits > 0);
      show("edit-count", edits ? plural(edits, "edit") : "");
    },
  );
}
