/** Showing that long work is going on, with a way to cancel it. */

import type { Progress } from "../scene/engine";
import { element, one } from "./elements";

/** Work that is done sooner than this shows nothing. */
const PATIENCE_MS = 400;

/** Resolves with the work's result, or with nothing as soon as the reader cancels it. */
export async function withProgress<Result>(
  doing: string,
  work: (progress: Progress) => Promise<Result>,
): Promise<Result | undefined> {
  const controller = new AbortController();
  const bar = element("progress", { "aria-label": doing });
  const cancel = element("button", { type: "button" }, "Cancel");
  const message = element("div", { class: "message working" }, element("p", {}, doing), bar, cancel);
  const cancelled = new Promise<undefined>((resolve) =>
    cancel.addEventListener("click", () => {
      resolve(undefined);
      controller.abort();
    }),
  );
  function advance(share: number | null): void {
    if (share === null) bar.removeAttribute("value");
    else bar.value = share;
  }
  // It has a live region of its own, because each confirmation empties the one that they share.
  const region = one(".messages").appendChild(element("div", { "aria-live": "polite" }));
  const timer = setTimeout(() => region.append(message), PATIENCE_MS);
  try {
    return await Promise.race([cancelled, work({ signal: controller.signal, advance })]);
  } finally {
    clearTimeout(timer);
    region.remove();
  }
}
