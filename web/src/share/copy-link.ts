/** Copying the link and the embed code, and saying so when it will not work for someone else. */

import type { App } from "../app";
import type { EmbeddedView, Settings } from "../declarations";
import { all, element, onAction, one } from "../dom/elements";
import { advise, inform, warn, withdraw } from "../dom/messages";
import { count } from "../format";

/** Chat apps cut links at about this length. */
const LONGEST_LINK = 2000;
/** In pixels: a view with its key and readings, and each control below it. */
const EMBED_HEIGHT = 560;
const CONTROL_HEIGHT = 40;

export function linkTo({ store, links }: App, changes: Partial<Settings> = {}): string {
  return location.href.split("#")[0] + links.write({ ...store.settings, ...changes });
}

const isLocal = (): boolean =>
  location.protocol === "file:" ||
  /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(location.hostname);

const tooLarge = ({ store: { settings }, library }: App): string | false =>
  !library.isBuiltIn(settings.vocab) &&
  !settings.data &&
  "This vocabulary is too large for a link, which holds only the settings.";

const tooLong = ({ length }: string): string | false =>
  length > LONGEST_LINK &&
  `This link has ${count(length)} characters, and chat apps cut links at about ${count(LONGEST_LINK)}.`;

function offerFile(shortcomings: (string | false)[], advice: string): void {
  withdraw("share");
  if (!shortcomings.some(Boolean)) return;
  const button = element("button", { type: "button", "data-action": "save-page" }, "Save page");
  advise("share", [...shortcomings.filter(Boolean), advice].join(" "), button);
}

async function copy(text: string, what: string): Promise<void> {
  withdraw("copy");
  try {
    await navigator.clipboard.writeText(text);
    inform(`${what} copied.`);
  } catch {
    const field = element("input", { type: "text", readonly: "", value: text, "aria-label": what });
    warn("copy", "The browser would not let the page copy. Copy it from here:", field);
    field.select();
  }
}

function embedCode(app: App): string {
  const controls = all<HTMLInputElement>("[name=embed-control]:checked:enabled").map((box) => box.value);
  const src = linkTo(app, {
    embed: one<HTMLSelectElement>("#embed-view").value as EmbeddedView,
    controls: controls.join(),
    section: app.schema.defaults.section,
    step: 0,
  });
  return element("iframe", {
    src,
    title: document.title,
    width: "100%",
    height: EMBED_HEIGHT + CONTROL_HEIGHT * controls.length,
    style: "border: 0",
    loading: "lazy",
  }).outerHTML;
}

export function bindLinks(app: App): void {
  onAction("copy-link", () => {
    const link = linkTo(app);
    offerFile(
      [isLocal() && "This link works only on this computer.", tooLarge(app), tooLong(link)],
      "To share the figure, save the page and send the file.",
    );
    copy(link, "Link");
  });
  onAction("copy-position", () => {
    const stored = app.scene.get("position")?.link ?? "";
    const isBare = stored.startsWith("#");
    withdraw("share");
    if (isBare && isLocal())
      advise(
        "share",
        "This address works only on this computer. The part from # on opens on any copy of the page.",
      );
    copy((isBare ? location.href.split("#")[0] : "") + stored, "Link");
  });
  onAction("copy-embed", () => {
    offerFile(
      [isLocal() && "This embed code works only on this computer.", tooLarge(app)],
      "To embed the figure, save the page, put the file on your site, and copy the code from there.",
    );
    copy(embedCode(app), "Embed code");
  });
  // The offer was about the link as it was copied.
  onAction("save-page", () => withdraw("share"));
  app.frames.watch(
    () => [app.store.settings.vocab, app.store.settings.edits],
    () => withdraw("share"),
  );
}
