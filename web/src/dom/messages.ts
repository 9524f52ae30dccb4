/** Telling the reader things. Problems stay until dismissed, and confirmations fade. */

import { reason } from "../errors";
import { element, one } from "./elements";

const CONFIRMATION_MS = 5000;
const MS_A_LETTER = 70;

/** A newer message on the same `topic` replaces the older one. */
export function warn(topic: string, text: string, ...actions: HTMLElement[]): HTMLElement {
  withdraw(topic);
  const close = element("button", { type: "button", class: "dismiss", "aria-label": "Dismiss" }, "×");
  const message = element(
    "div",
    { class: "message", "data-topic": topic },
    element("p", {}, text),
    ...actions,
    close,
  );
  close.addEventListener("click", () => message.remove());
  one("[role=alert]").append(message);
  return message;
}

/** Something to know about what has just worked. It goes by itself, unless the reader is at it. */
export function advise(topic: string, text: string, ...actions: HTMLElement[]): void {
  const message = warn(topic, text, ...actions);
  message.classList.add("advice");
  const timer = setInterval(() => {
    if (message.matches(":hover, :focus-within")) return;
    clearInterval(timer);
    message.remove();
  }, 3 * CONFIRMATION_MS);
}

export function withdraw(topic: string): void {
  document.querySelector(`.message[data-topic="${topic}"]`)?.remove();
}

/** Empty text clears the last confirmation. */
export function inform(text: string): void {
  const message = element("div", { class: "message calm" }, element("p", {}, text));
  one(".messages [role=status]").replaceChildren(...(text ? [message] : []));
  setTimeout(() => message.remove(), Math.max(CONFIRMATION_MS, MS_A_LETTER * text.length));
}

/** Confirms an edit, with the way back beside it. It stays a while, or until the next edit or undo. */
export function offerUndo(text: string): void {
  const undo = element("button", { type: "button", "data-action": "undo" }, "Undo");
  const message = element(
    "div",
    { class: "message calm offer", "data-topic": "undo" },
    element("p", {}, text),
    undo,
  );
  one(".messages [role=status]").replaceChildren(message);
  setTimeout(() => message.remove(), 2 * CONFIRMATION_MS);
}

/** Runs something that the reader asked for, and tells them if it fails. */
export async function attempt(topic: string, work: () => unknown): Promise<void> {
  withdraw(topic);
  try {
    await work();
  } catch (error) {
    warn(topic, reason(error));
  }
}
