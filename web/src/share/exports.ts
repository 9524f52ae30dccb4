/** Figures as SVG and PNG, the token table as CSV, and the report as JSON. */

import type { App } from "../app";
import type { Report } from "../declarations";
import { onAction } from "../dom/elements";
import { warn } from "../dom/messages";
import type { Figure } from "../figures/figure";
import { download } from "./download";
import { figureFile } from "./figure-file";
import { capture, writeAt } from "./moment";

/** The report on the settings as they are at this call, whatever becomes of them meanwhile. */
export async function report(app: App): Promise<Report> {
  return JSON.parse((await writeAt(await capture(app), "report")).join(""));
}

export function bindExports(app: App, figures: Record<string, Figure>): void {
  onAction("export", ({ dataset: { which = "", format = "" } }) =>
    download(
      app,
      `tokenfields-${which}.${format}`,
      format === "svg" ? "image/svg+xml" : "image/png",
      async (moment, progress) => [await figureFile(moment, which, figures[which], format, progress)],
    ),
  );
  onAction("export-report", async () => {
    const file = await download(app, "tokenfields-report.json", "application/json", (moment, progress) =>
      writeAt(moment, "report", progress),
    );
    if (file && file.size > app.config.maxFileBytes)
      warn(
        "export",
        "This report is too large for the page to read back. “tokenfields analyze” reads it, and “Save page” keeps the same state.",
      );
  });
  onAction("export-table", () =>
    // The byte-order mark tells spreadsheets that the labels are UTF-8.
    download(app, "tokenfields-tokens.csv", "text/csv", async (moment, progress) => [
      "\ufeff",
      ...(await writeAt(moment, "table", progress)),
    ]),
  );
}
