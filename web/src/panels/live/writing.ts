/** Adding to a live model's text: a likely token, a field that is clicked, or the model's own continuation. */

import { type App, labelOf, positionAsked } from "../../app";
import { element, onAction, one, show } from "../../dom/elements";
import { attempt, inform } from "../../dom/messages";
import { percent, shortened } from "../../format";
import { PICTURE } from "../../scene/parts";
import { differing, type Name } from "../../state/schema";

const MOST_AT_ONCE = 30;
/** A token is written only onto the text that it was chosen for. */
const TEXT: Name[] = ["vocab", "model", "revision", "text", "chat", "reply"];

export function bindWriting(app: App): void {
  const { store, scene, engine, library, frames, config } = app;
  const button = one("[data-action=continue-text]");
  const isAtEnd = () => positionAsked(app) === (scene.get("passage")?.winners.length ?? 0) - 1;
  const canWrite = () => library.isLive(store.settings) && scene.isCurrent("position") && isAtEnd();

  /** Says whether the token was written. Without one, the model chooses. */
  async function write(token: number | null, isWanted = () => true): Promise<boolean> {
    const { settings } = store;
    const { text, ending } = await engine.ask("write_token", { settings, token });
    if (!isWanted() || differing(settings, store.settings, TEXT).length) return false;
    if (ending) inform(ending);
    else store.set(settings.chat ? { reply: settings.reply + text } : { text: settings.text + text });
    return !ending;
  }

  let running: object | undefined;
  function run(now: object | undefined): void {
    running = now;
    button.textContent = now ? "Stop" : "Let it continue";
  }
  async function continueText(): Promise<void> {
    const own = {};
    run(own);
    try {
      await scene.until(PICTURE);
      for (let count = 0; count < MOST_AT_ONCE && (await write(null, () => running === own)); count++) {
        const { settings } = store;
        await scene.until(PICTURE);
        if (differing(settings, store.settings, TEXT).length) return;
      }
    } finally {
      if (running === own) run(undefined);
    }
  }

  onAction("continue-text", () => (running ? run(undefined) : attempt("writing", continueText)));
  onAction(
    "write-token",
    ({ dataset }) => canWrite() && attempt("writing", () => write(Number(dataset.row))),
  );
  app.onField.push((token) => {
    const isWanted =
      one<HTMLInputElement>("#click-writes").checked && store.settings.section === "explain" && canWrite();
    if (isWanted) attempt("writing", () => write(token));
    return isWanted;
  });

  frames.watch(
    () => [scene.get("position"), scene.get("fields")],
    () => {
      const [position, fields] = [scene.get("position"), scene.get("fields")];
      if (!position || !fields || !library.isLive(scene.shown)) return;
      const buttons = position.top.map((row, place) => {
        const swatch = element("i", { class: `swatch ${fields.area[row] ? "" : "elsewhere"}` });
        if (fields.area[row]) swatch.style.background = config.palette[fields.colour[row]];
        return element(
          "button",
          {
            type: "button",
            "data-action": "write-token",
            "data-row": row,
            "aria-disabled": String(!isAtEnd()),
          },
          swatch,
          element("bdi", {}, shortened(labelOf(app, row), 16)),
          element("span", { class: "hint" }, percent(position.top_probabilities[place])),
        );
      });
      const held = [...one("[data-out=live-top]").children].indexOf(document.activeElement as Element);
      show("live-top", ...buttons);
      (one("[data-out=live-top]").children[held] as HTMLElement | undefined)?.focus({ preventScroll: true });
    },
  );
}
