/** Which of the demos some settings amount to. */

import type { DemoEntry, Settings } from "../declarations";
import { ARRANGEMENT, differing, type Name } from "./schema";

const DEFINING: Name[] = ["vocab", "data", "n", "sigma", "layout", "seed", "bias", "edits"];
const INCIDENTAL: Name[] = [...ARRANGEMENT, "token", "view", "probe"];

export const demoKey = ({ name }: DemoEntry): string => `demo:${name}`;

/** The most particular demo that fits. */
export function demoOf(demos: DemoEntry[], defaults: Settings, settings: Settings): DemoEntry | undefined {
  const matches = demos.filter((demo) => {
    const own = (Object.keys(demo.settings) as Name[]).filter((name) => !INCIDENTAL.includes(name));
    return !differing(settings, { ...defaults, ...demo.settings }, [...DEFINING, ...own]).length;
  });
  return matches.sort((a, b) => Object.keys(b.settings).length - Object.keys(a.settings).length)[0];
}
