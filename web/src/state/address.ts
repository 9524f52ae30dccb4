/** Keeping the address bar and the settings in step. */

import { saved } from "../blocks";
import { warn, withdraw } from "../messages";
import { type DefaultsFor, readFragment, writeFragment } from "./link";
import type { Settings } from "./schema";
import type { Store } from "./store";

/** Safari throws after 100 calls of `replaceState` in 30 seconds, so bursts are followed by a slower pace. */
const BURST = 20;
const PACE_MS = 400;

/** The settings that the address asks for. The reader hears about whatever in it is not valid. */
export function addressed(defaultsFor: DefaultsFor): Settings {
  const { settings, problems } = readFragment(location.hash || (saved?.fragment ?? ""), defaultsFor);
  withdraw("link");
  if (problems.length) {
    const listed = problems.slice(0, 8).join(" ");
    warn("link", `Part of this link could not be used. ${listed} The rest of it applies.`);
  }
  return settings;
}

export function followAddress(store: Store, defaultsFor: DefaultsFor): void {
  let allowance = BURST;
  let refilled = performance.now();
  let timer: number | undefined;

  function write(): void {
    const now = performance.now();
    allowance = Math.min(BURST, allowance + (now - refilled) / PACE_MS);
    refilled = now;
    clearTimeout(timer);
    const fragment = writeFragment(store.settings, defaultsFor);
    if (fragment === location.hash) return;
    if (allowance < 1) {
      timer = setTimeout(write, PACE_MS * (1 - allowance) + 1);
      return;
    }
    allowance -= 1;
    try {
      history.replaceState(null, "", fragment);
    } catch {
      // A sandboxed frame may not touch its address. "Copy link" does not depend on it.
    }
  }

  store.subscribe(write);
  addEventListener("hashchange", () => store.set(addressed(defaultsFor)));
  if (!location.hash) write();
}
