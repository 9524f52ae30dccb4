/** A reader's own vocabulary, by drop, pick or paste. Python reads it, and a bad one changes nothing. */

import type { App } from "../app";
import type { OpenedFile, Settings } from "../declarations";
import { closest, onAction, one } from "../dom/elements";
import { attempt, inform, warn, withdraw } from "../dom/messages";
import { keep } from "../dom/shelf";
import { Refused } from "../errors";
import { isModel } from "../live/model-files";
import { answersTo, LETTERS } from "../scene/library";
import { brief } from "../state/schema";

const MEGABYTE = 2 ** 20;
const MOST_NAMED = 6;
/** Rows, labels and hidden states. */
const MOST_FILES = 3;

function check({ config: { maxFileBytes } }: App, files: File[]): void {
  if (files.length > MOST_FILES) {
    const names = files.slice(0, MOST_NAMED).map(({ name }) => brief(name));
    throw new Error(
      `These are ${files.length} files: ${names.join(", ")}${files.length > MOST_NAMED ? " and more" : ""}. None was read. Open one vocabulary, with at most one file of labels and one of hidden states.`,
    );
  }
  for (const { name, size } of files) {
    if (size <= maxFileBytes) continue;
    const sizes = `${Math.ceil(size / MEGABYTE)} MB, and the page reads up to ${maxFileBytes / MEGABYTE} MB`;
    throw new Error(`${name || "The text"} is ${sizes}. Use “tokenfields analyze” for larger files.`);
  }
}

async function read({ engine, library, store }: App, files: File[], ordered: boolean): Promise<OpenedFile> {
  await engine.ready();
  // Labels or states that come alone are for the vocabulary on screen.
  const { settings } = store;
  if (!library.find(settings.vocab)?.model) await library.supply(engine, settings.vocab);
  const details = { settings, files: files.map(({ name, size }) => [name, size]), ordered };
  const open = async () => engine.ask("open", details, new Uint8Array(await new Blob(files).arrayBuffer()));
  return open().catch(async (error) => {
    // A report of the letter model needs it, and Python is given it only then.
    if (!(error instanceof Refused && error.setting === "vocab")) throw error;
    await library.supply(engine, library.entries.find(({ model }) => model === LETTERS)?.name ?? "");
    return open();
  });
}

/** The sections that are about something else give way, so that what was opened is seen. */
function inSight(settings: Settings): Settings {
  const { section, step } = settings;
  const isElsewhere = section === "models" || section === "essay";
  return { ...settings, ...(isElsewhere && { section: "controls", topic: "" }), step: step > 0 ? -1 : step };
}

/** A file that the page had asked for gets the settings that were waiting for it. */
function show({ library, store, address, links, scene }: App, { settings, entry }: OpenedFile): void {
  const waiting = entry && [...library.awaited].findLast(([vocab]) => answersTo(entry, vocab));
  const wasAsking = library.lacks(store.settings) && !library.isLive(store.settings);
  if (entry) library.add(entry, true);
  withdraw("missing");
  if (waiting) {
    const [asked, link] = waiting;
    const resumed = inSight({ ...links.read(link).settings, vocab: entry.name, data: settings.data ?? "" });
    if (store.settings.vocab === asked) store.replace(resumed);
    else address.visit(resumed);
  } else {
    const { work } = store.arriving(inSight(store.afresh({ ...settings, embed: store.settings.embed })));
    // New labels or states make another vocabulary of the same tokens, whose edits can still be undone.
    const { past, future } =
      settings.edits && settings.edits === store.settings.edits ? store.state.work : work;
    address.go({ work: { ...work, past, future } });
    if (wasAsking)
      warn(
        "file",
        "This vocabulary differs from the one that was asked for, so it opens without that figure’s pruning and edits. If its labels or hidden states were in other files, add them too. A link from an earlier release also needs the files’ original names. Back returns to the request.",
      );
  }
  scene.update();
}

/** A vocabulary, its labels, its states, or several of them. Python tells which is which, unless `ordered`. */
export function openFiles(app: App, files: File[], ordered = false): Promise<void> {
  return take(app, files, () => read(app, files, ordered));
}

/** Real hidden states for the vocabulary on screen. */
export function openStates(app: App, file: File): Promise<void> {
  const { engine, library, store } = app;
  return take(app, [file], async () => {
    const [bytes, { settings }] = [new Uint8Array(await file.arrayBuffer()), store];
    await library.supply(engine, settings.vocab);
    return engine.ask("open_states", { settings, name: file.name }, bytes);
  });
}

async function take(app: App, files: File[], reading: () => Promise<OpenedFile>): Promise<void> {
  check(app, files);
  inform(`Reading ${files.map(({ name }) => name || "the pasted text").join(" and ")}…`);
  try {
    const opened = await reading();
    const { entry, summary, caution } = opened;
    const isSafe = !entry || entry.inLink || app.library.isBuiltIn(entry.name) || (await keep(entry));
    withdraw("table");
    show(app, opened);
    inform(`Read ${summary}.${isSafe ? "" : " This browser cannot store it, so a reload will ask for it."}`);
    if (caution) warn("table", caution);
  } catch (error) {
    inform("");
    throw error;
  }
}

export function bindFiles(app: App): void {
  const [picker, pasted] = [one<HTMLInputElement>("#file"), one<HTMLTextAreaElement>("#pasted")];
  const open = (files: File[]) =>
    files.length && attempt("file", () => (isModel(files) ? app.models.open(files) : openFiles(app, files)));
  const openText = (text: string) => open([new File([text], "")]);

  picker.multiple = true;
  onAction("pick-file", () => picker.click());
  picker.addEventListener("change", () => {
    open([...(picker.files ?? [])]);
    picker.value = "";
  });
  const statesPicker = one<HTMLInputElement>("#states-file");
  onAction("pick-states", () => statesPicker.click());
  statesPicker.addEventListener("change", () => {
    const [file] = statesPicker.files ?? [];
    if (file) attempt("file", () => openStates(app, file));
    statesPicker.value = "";
  });
  onAction("read-pasted", () => openText(pasted.value));
  document.addEventListener("paste", (event) => {
    if (closest(event, "input, textarea") || !event.clipboardData) return;
    const [text, files] = [event.clipboardData.getData("text/plain"), [...event.clipboardData.files]];
    if (text && !files.some(({ name }) => /\.(csv|tsv|txt|json|np[yz])$/i.test(name))) openText(text);
    else open(files);
  });

  const { classList } = document.documentElement;
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    classList.add("dropping");
  });
  document.addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) classList.remove("dropping");
  });
  document.addEventListener("drop", (event) => {
    classList.remove("dropping");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    open([...event.dataTransfer.files]);
  });
}
