/** "Save page": a copy of this file that opens on the current vocabulary and settings. */

import type { App } from "../app";
import type { Saved } from "../blocks";
import { all, element, onAction, one } from "../dom";
import { attempt } from "../messages";
import { FOLLOWING, PICTURE } from "../scene/parts";
import { writeFragment } from "../state/link";
import { download } from "./download";

/** A larger vocabulary's first picture is not worth its bytes, and waits for Python. */
const MOST_PRECOMPUTED = 5000;

/** The page as far as this script, before anything has touched it. */
const shell = document.documentElement.cloneNode(true) as HTMLElement;

function block(name: string, text: string): string {
  return element("script", { type: "text/plain", "data-block": name, "data-saved": "" }, text).outerHTML;
}

async function savedPage({ store, library, scene, engine }: App): Promise<string[]> {
  if (document.readyState === "loading")
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  if (engine.state === "ready") await scene.until(PICTURE);
  const { settings } = store;
  const entry = library.isBuiltIn(settings.vocab) ? undefined : library.find(settings.vocab);
  const added = entry ? [block(`vocabulary:${entry.name}`, await library.packed(entry.name))] : [];
  if (engine.state === "ready" && (scene.get("tokens")?.scale.length ?? 0) <= MOST_PRECOMPUTED) {
    await scene.until(FOLLOWING);
    added.unshift(block("scene:saved", (await engine.ask<{ text: string }>("scene", { settings })).text));
  }

  const copy = shell.cloneNode(true) as HTMLElement;
  const saved: Saved = { fragment: writeFragment(settings, library.defaultsFor), entry };
  one("[data-block=saved]", copy).textContent = JSON.stringify(saved).replaceAll("<", "\\u003c");
  one("meta[name=generator]", copy).removeAttribute("data-inputs");
  const later = all("#application ~ script:not([data-saved])").map((script) => script.outerHTML);
  const start = copy.outerHTML.slice(0, copy.outerHTML.lastIndexOf("</body>"));
  return ["<!doctype html>", start, ...added, ...later, "</body></html>"].flatMap((part) => [part, "\n"]);
}

export function bindSavePage(app: App): void {
  onAction("save-page", () =>
    attempt("export", async () => download("tokenfields.html", "text/html", ...(await savedPage(app)))),
  );
}
