/** Making a file of what is on screen, and handing it to the reader. */

import type { App } from "../app";
import { element } from "../dom/elements";
import { attempt } from "../dom/messages";
import { withProgress } from "../dom/progress";
import { shortened } from "../format";
import type { Progress } from "../scene/engine";
import { capture, type Moment } from "./moment";

/**
 * `make` gets the moment of this call, and the reader may carry on while it works. Resolves with the file,
 * or with nothing if it failed or was cancelled.
 */
export async function download(
  app: App,
  name: string,
  type: string,
  make: (moment: Moment, progress: Progress) => Promise<BlobPart[]>,
): Promise<Blob | undefined> {
  const title = app.library.shownBy(app.store.settings)?.title;
  const doing = `Making ${name}${title ? ` from “${shortened(title, 40)}”` : ""}…`;
  let file: Blob | undefined;
  await attempt("export", async () => {
    const content = await withProgress(doing, async (progress) => make(await capture(app), progress));
    if (!content) return;
    file = new Blob(content, { type });
    const href = URL.createObjectURL(file);
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return file;
}
