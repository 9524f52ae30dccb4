/** "Save page": a copy of this file that opens on the current vocabulary and settings. */

import type { App } from "../app";
import type { Saved } from "../declarations";
import { blockText } from "../dom/data-blocks";
import { all, element, onAction, one } from "../dom/elements";
import type { Progress } from "../scene/engine";
import { CORE, FOLLOWING, PICTURE } from "../scene/parts";
import { download } from "./download";
import { type Moment, partsAt, writeAt } from "./moment";

/** The page as far as this script, before anything has touched it. */
const shell = document.documentElement.cloneNode(true) as HTMLElement;

const block = (name: string, text: string): HTMLElement =>
  element("script", { type: "text/plain", "data-block": name, "data-saved": "" }, text);

/** The parts that the copy draws before its Python has started. */
async function picture(moment: Moment, progress: Progress): Promise<string | undefined> {
  const { config, engine, library } = moment.app;
  // The copy holds no model, and asks for it as a link does.
  if (library.isLive(moment.settings)) return undefined;
  if (!CORE.every((name) => name in moment.parts)) await engine.ready().catch(() => {});
  // Without Python, what is on screen came from this file: from a demo, or from what it was saved with.
  if (engine.state !== "ready") return blockText("scene:saved");
  const { tokens } = await partsAt(moment, ["tokens"], progress);
  const isSmall = (tokens?.scale.length ?? 0) <= config.mostPrecomputed;
  const names = isSmall ? [...PICTURE, ...FOLLOWING] : PICTURE;
  return (await writeAt(moment, "scene", progress, names)).join("");
}

async function savedPage(moment: Moment, progress: Progress): Promise<string[]> {
  const [{ links, library }, { settings }] = [moment.app, moment];
  if (document.readyState === "loading")
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  const parts = await picture(moment, progress);
  const entry = library.isBuiltIn(settings.vocab) ? undefined : library.find(settings.vocab);
  const added = entry ? [block(`vocabulary:${entry.name}`, await library.packed(entry.name))] : [];

  const copy = shell.cloneNode(true) as HTMLElement;
  for (const earlier of all("[data-saved]", copy)) earlier.remove();
  if (parts) one("#application", copy).before(block("scene:saved", parts));
  const saved: Saved = { fragment: links.write(settings), entry };
  one("[data-block=saved]", copy).textContent = JSON.stringify(saved).replaceAll("<", "\\u003c");
  one("meta[name=generator]", copy).removeAttribute("data-inputs");
  // The copy is not at the original's address, and has no picture beside it.
  for (const tag of all('[property="og:url"], [property^="og:image"], [name^="twitter:image"]', copy))
    tag.remove();
  one('meta[name="twitter:card"]', copy).setAttribute("content", "summary");
  const later = [...added, ...all("#application ~ :is(script, style):not([data-saved])")];
  const whole = copy.outerHTML;
  return [
    "<!doctype html>",
    whole.slice(0, whole.lastIndexOf("</body>")),
    ...later.map((part) => part.outerHTML),
    "</body></html>",
  ].flatMap((part) => [part, "\n"]);
}

export function bindSavePage(app: App): void {
  onAction("save-page", () => download(app, "tokenfields.html", "text/html", savedPage));
}
