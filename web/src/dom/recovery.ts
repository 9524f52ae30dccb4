/** Finding the vocabulary that an address names: in the link, in the browser's storage, or by asking. */

import type { Engine } from "../scene/engine";
import type { Library } from "../scene/library";
import { CORE } from "../scene/parts";
import type { Scene } from "../scene/scene";
import type { Links } from "../state/link";
import type { Store } from "../state/store";
import type { Address } from "./address";
import { element, onAction } from "./elements";
import { warn, withdraw } from "./messages";
import { recall } from "./shelf";

interface Page {
  store: Store;
  links: Links;
  address: Address;
  library: Library;
  engine: Engine;
  scene: Scene;
}

export function bindRecovery({ store, links, address, library, engine, scene }: Page): void {
  const sought = new Set<string>();
  let lastData = "";

  const describe = (packed: string) => engine.ask("describe", {}, new TextEncoder().encode(packed));

  /** A vocabulary in the link joins the library, so that the reader can come back to it. */
  async function adopt(data: string): Promise<void> {
    // The picture comes first, and the scene tells the reader if the vocabulary is damaged.
    await scene.until(CORE).catch(() => {});
    const entry = await describe(data).catch(() => undefined);
    if (!entry) return;
    library.add(entry);
    scene.update();
  }

  async function seek(vocab: string): Promise<void> {
    sought.add(vocab);
    const entry = await recall(vocab, async (packed) => (await describe(packed)).kind).catch(() => undefined);
    const link = store.settings.vocab === vocab && library.lacks(store.settings) && address.spelling;
    sought.delete(vocab);
    if (entry && !library.find(vocab)) library.add(entry);
    // The link left out the vocabulary's own defaults, which are known only now.
    if (entry && link) store.replace(links.read(link).settings);
    else if (link) ask();
    scene.update();
  }

  function ask(): void {
    library.awaited.set(store.settings.vocab, address.spelling);
    if (document.querySelector(".message[data-topic=missing]")) return;
    const button = (action: string, text: string) =>
      element("button", { type: "button", "data-action": action }, text);
    warn(
      "missing",
      `This figure needs ${address.title ? `“${address.title}”` : "the file that it was made from"}, which is too large for a link and is not stored in this browser. Open it again, with any labels or hidden states that it had, and the settings, pruning and edits will apply to it.`,
      element(
        "div",
        { class: "buttons" },
        button("pick-file", "Choose the file…"),
        button("do-without-file", "Show the toy instead"),
      ),
    );
  }

  function follow(): void {
    const { vocab, data } = store.settings;
    if (data && data !== lastData && !library.shownBy(store.settings)) adopt(data);
    lastData = data;
    if (!library.lacks(store.settings) || library.isLive(store.settings)) withdraw("missing");
    else if (library.awaited.has(vocab)) ask();
    else if (!sought.has(vocab)) seek(vocab);
  }

  onAction("do-without-file", () => address.present({}));
  store.subscribe(follow);
  follow();
}
