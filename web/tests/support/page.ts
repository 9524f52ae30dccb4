/** The page's state, built from Python's real configuration and with no document. */

import { inject } from "vitest";
import { Library } from "../../src/scene/library";
import { Links } from "../../src/state/link";
import { Schema } from "../../src/state/schema";
import { Store } from "../../src/state/store";

export const python = inject("python");
export const { config } = python;
export const schema = new Schema(config.schema);
/** A real model's slice, which has defaults of its own. */
export const slice = config.library[0];

export class FakeHost {
  loading = false;
  blocks = new Map();
  /** The problems on screen, by topic. */
  warnings = new Map();

  isLoading = () => this.loading;
  blockNames = (prefix) => [...this.blocks.keys()].filter((name) => name.startsWith(prefix));
  blockText = (name) => this.blocks.get(name);
  awaitBlock = async (name) => this.blocks.get(name);
  warn = (topic, text) => this.warnings.set(topic, text);
  withdraw = (topic) => this.warnings.delete(topic);
}

export function pageState(settings = {}, host = new FakeHost()) {
  const library = new Library(schema.defaults, config, undefined, host);
  const opening = { ...library.defaultsFor(settings.vocab ?? "toy"), ...settings };
  return {
    library,
    links: new Links(config.linkVersion, schema, library.defaultsFor, config.tour),
    store: new Store(opening, schema, library),
  };
}
