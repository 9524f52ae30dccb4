/** Writing the `edits` setting. Its grammar is in `explorer/edits.py`, which applies it. */

import { significant } from "../format";
import type { Place } from "./schema";

const split = (edits: string) => edits.split(";").filter(Boolean);
const target = (edit: string) => Number.parseInt(edit.slice(1), 10);
const point = (place: Place, scale: number) => `${place},${significant(scale, 4)}`.replace("+", "");

/** A move replaces the token's earlier one when no other token has moved since. */
export function moved(edits: string, token: number, place: Place, scale: number): string {
  const list = split(edits);
  const last = list.findLastIndex((edit) => /^[ma]/.test(edit));
  if (list[last]?.startsWith(`m${token}:`)) list.splice(last, 1);
  return [...list, `m${token}:${point(place, scale)}`].join(";");
}

export function added(edits: string, place: Place, scale: number): string {
  return [...split(edits), `a:${point(place, scale)}`].join(";");
}

/** Removing and restoring cancel out. On its own, restoring overrules the pruning criterion. */
export function toggled(edits: string, token: number, remove: boolean): string {
  const [wanted, opposite] = remove ? [`r${token}`, `k${token}`] : [`k${token}`, `r${token}`];
  const list = split(edits);
  const others = list.filter((edit) => edit !== wanted && edit !== opposite);
  return (list.includes(opposite) ? others : [...others, wanted]).join(";");
}

/** Added tokens are numbered after the toy's N, so their edits follow when N changes. */
export function resized(edits: string, before: number, after: number): string {
  return split(edits)
    .filter((edit) => edit[0] === "a" || target(edit) < after || target(edit) >= before)
    .map((edit) =>
      edit.replace(/^[mrk]\d+/, (head) =>
        target(head) < before ? head : head[0] + (target(head) + after - before),
      ),
    )
    .join(";");
}

export const editCount = (edits: string): number => split(edits).length;
