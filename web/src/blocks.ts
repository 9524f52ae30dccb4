/** The data that the build writes into the page, as inert `<script data-block>` elements. */

import type { Rule, Settings } from "./state/schema";

export interface Demo {
  name: string;
  title: string;
  lesson: string;
  settings: Partial<Settings>;
}

/** A vocabulary that the page carries: a user's table, or a slice of the named model. */
export interface Entry {
  name: string;
  title: string;
  defaults: Partial<Settings>;
  model?: string;
}

export interface Config {
  linkVersion: number;
  schema: Record<keyof Settings, Rule>;
  palette: string[];
  ramps: { entropy: string[]; token: string[] };
  demos: Demo[];
  library: Entry[];
  models: string[];
  maxFileBytes: number;
}

const find = (name: string) => document.querySelector<HTMLScriptElement>(`script[data-block="${name}"]`);

export function blockNames(prefix: string): string[] {
  return [...document.querySelectorAll<HTMLElement>(`script[data-block^="${prefix}"]`)].map(
    (block) => block.dataset.block ?? "",
  );
}

/** A block's text, once the parser has got to its end. */
export function blockText(name: string): string | undefined {
  const block = find(name);
  return block?.nextSibling ? block.text : undefined;
}

/** Waits for a block that comes later in the file. Rejects if the file ends without it. */
export async function awaitBlock(name: string): Promise<string> {
  for (;;) {
    const text = blockText(name);
    if (text !== undefined) return text;
    if (document.readyState !== "loading") throw new Error("This file is incomplete. Load the page again.");
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

export const config: Config = JSON.parse(blockText("config") ?? "");

/** The settings to open on when the address has none, and any vocabulary that "Save page" added. */
export interface Saved {
  fragment: string;
  entry?: Entry;
}

export const saved: Saved | undefined = JSON.parse(blockText("saved") ?? "null") ?? undefined;
