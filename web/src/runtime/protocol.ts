/** What the page and the Python worker say to each other. */

/** The archives in the page, in the order in which they arrive. */
export const ARCHIVES = ["interpreter", "library", "imports", "application"] as const;
export type ArchiveName = (typeof ARCHIVES)[number];

export type Question =
  | { kind: "start" }
  | { kind: "call"; request: string; payload: Uint8Array | undefined }
  | { kind: "memory" }
  | { kind: "equip" };

export type ToWorker = { kind: "archive"; name: ArchiveName; base64: string } | (Question & { id: number });

/** `fatal` means that the worker can answer nothing more. */
export type FromWorker = { id: number; value: unknown } | { id: number; error: string } | { fatal: string };

export const DAMAGED = "The copy of Python in this file is damaged. Download or save the page again.";

export function cannotRun(cause: unknown): Error {
  return new Error(`This browser cannot run Python's WebAssembly (${String(cause).split("\n")[0]}).`);
}
