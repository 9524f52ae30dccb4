/** Copying the link and the embed code, and saying so when it will not work for someone else. */

import type { App } from "../app";
import type { EmbeddedView, Settings } from "../declarations";
import { readSaved } from "../dom/data-blocks";
import { all, element, onAction, one } from "../dom/elements";
import { advise, inform, warn, withdraw } from "../dom/messages";
import { count } from "../format";
import { isFromDisk } from "../live/model-files";

/** Chat apps cut links at about this length. */
const LONGEST_LINK = 2000;
/** In pixels: a view with its key and readings, and each control below it. */
const EMBED_HEIGHT = 560;
const CONTROL_HEIGHT = 40;

/** A page in a notebook's frame has none. */
const hasAddress = (): boolean => location.protocol !== "about:";
const address = (): string => (hasAddress() ? location.href.split("#")[0] : "");

export function linkTo({ store, links }: App, changes: Partial<Settings> = {}): string {
  return address() + links.write({ ...store.settings, ...changes });
}

const isLocal = (): boolean =>
  location.protocol === "file:" ||
  /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(location.hostname);

const staysHere = (what: string): string | false =>
  hasAddress()
    ? isLocal() && `This ${what} works only on this computer.`
    : `This page has no address, so the ${what} has only the part from # on.`;

/** A saved page holds the vocabulary that it was saved with, for everyone who opens its address. */
const isAtAddress = (vocab: string): boolean => hasAddress() && readSaved()?.entry?.name === vocab;

const tooLarge = ({ store: { settings }, library }: App): string | false =>
  !library.isBuiltIn(settings.vocab) &&
  !isAtAddress(settings.vocab) &&
  !settings.data &&
  "This vocabulary is too large for a link, which holds only the settings.";

const fromDisk = ({ store: { settings }, library }: App): string | false =>
  library.isLive(settings) &&
  isFromDisk(settings) &&
  "This model came from files, so whoever opens the link needs the same files.";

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
      [staysHere("link"), tooLarge(app), tooLong(link)],
      "To share the figure, save the page and send the file.",
    );
    const caveat = fromDisk(app);
    if (caveat) advise("share", caveat);
    copy(link, "Link");
  });
  onAction("copy-position", () => {
    const stored = app.scene.get("position")?.link ?? "";
    const isBare = stored.startsWith("#");
    withdraw("share");
    const caveat = isBare && staysHere("link");
    if (caveat) advise("share", `${caveat} What follows its # opens on any copy of the page.`);
    copy((isBare ? address() : "") + stored, "Link");
  });
  onAction("copy-embed", () => {
    offerFile(
      [staysHere("embed code"), tooLarge(app)],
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
