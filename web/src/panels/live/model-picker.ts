/** Choosing a live model. A button that would fetch anything names huggingface.co and the size. */

import type { App } from "../../app";
import { element, onAction, one, show } from "../../dom/elements";
import { attempt } from "../../dom/messages";
import { count } from "../../format";
import { type KeptModel, keptSize } from "../../live/kept-models";
import { unlessCancelled } from "../../live/live-models";
import { isFromDisk } from "../../live/model-files";

const megabytes = (bytes: number): string => `${count(Math.max(Math.round(bytes / 1e6), 1))} MB`;
const shortName = (name: string): string => name.slice(name.indexOf("/") + 1);

export function bindModelPicker(app: App): void {
  const { config, store, library, models, frames, address } = app;
  const load = (source: string | File[]) =>
    attempt("model", () => models.open(source).catch(unlessCancelled));

  onAction("go-live", () => address.choose(config.live.vocab));
  onAction("cancel-model", () => models.cancel());
  for (const kind of ["files", "folder"]) {
    const input = one<HTMLInputElement>(`#model-${kind}`);
    onAction(`pick-model-${kind}`, () => input.click());
    input.addEventListener("change", () => {
      if (input.files?.length) load([...input.files]);
      input.value = "";
    });
  }
  if (config.live.hub) bindHub(app, load);

  function keptItem(model: KeptModel): HTMLElement {
    const open = element("button", { type: "button", class: "try" }, shortName(model.name));
    const remove = element(
      "button",
      { type: "button", class: "quiet", "aria-label": `Remove ${model.name}` },
      "Remove",
    );
    open.addEventListener("click", () => load(`${model.name}/tree/${model.revision}`));
    remove.addEventListener("click", () => models.remove(model));
    return element(
      "li",
      { title: `Revision ${model.revision}` },
      open,
      ` ${megabytes(keptSize(model))} `,
      remove,
    );
  }
  frames.watch(
    () => [models.kept],
    () => {
      one("#live-kept").hidden = !models.kept.length;
      one("#live-kept ul").replaceChildren(...models.kept.map(keptItem));
    },
  );

  const isWaiting = () => library.isLive(store.settings) && library.lacks(store.settings);
  frames.watch(
    () => [isWaiting(), library.live, store.settings.model, store.settings.revision],
    () => {
      const { model } = store.settings;
      document.documentElement.toggleAttribute("data-no-model", isWaiting());
      one<HTMLDetailsElement>("#live-choice").open = isWaiting();
      show("live-model", isWaiting() || !model ? "Choose a model" : `Model: ${shortName(model)}`);
      const source = isFromDisk(store.settings)
        ? "from files. Choose them again to see it"
        : "which is not loaded";
      show("live-wanted", isWaiting() && model && `This figure is of ${model}, ${source}.`);
    },
  );
  frames.watch(
    () => [models.loading],
    () => {
      const { loading } = models;
      const bar = one<HTMLProgressElement>("#live-loading progress");
      one("#live-loading").hidden = !loading;
      one("#live-choice").hidden = Boolean(loading);
      if (loading?.total) bar.value = loading.done / loading.total;
      else bar.removeAttribute("value");
      const amount = loading?.total ? `: ${megabytes(loading.done)} of ${megabytes(loading.total)}` : "…";
      show("live-loading", loading && `Loading ${shortName(loading.name)}${amount}`);
    },
  );
}

/** The list of offered models, the box for any other name, and their one button. */
function bindHub({ config, store, models, frames }: App, load: (name: string) => void): void {
  const [list, box] = [one<HTMLSelectElement>("#live-offered"), one<HTMLInputElement>("#live-name")];
  const chosen = () => list.value || box.value.trim();
  const offered = () => config.live.offered.find(({ name }) => name === chosen());
  /** The sizes of the other models that have been looked up, in words. */
  const sizes = new Map<string, string>();
  const size = () => (offered() ? `${offered()?.megabytes} MB` : sizes.get(chosen()));

  one("#live-hub").addEventListener("input", () => frames.request());
  one("#live-hub").addEventListener("submit", (event) => {
    event.preventDefault();
    const name = chosen();
    if (models.keptFor(name) || size()) {
      // Enter in the box must not start a download whose size the reader may not have seen.
      if (document.activeElement === box) one("#live-hub button").focus();
      else load(name);
      return;
    }
    attempt("model", async () => {
      const { bytes, isExact } = await models.lookUp(name);
      sizes.set(name, `${isExact ? "" : "about "}${megabytes(bytes)}`);
      frames.request();
    });
  });

  frames.watch(
    () => [store.settings.model],
    () => {
      const { model } = store.settings;
      if (!model || isFromDisk(store.settings)) return;
      const isOffered = config.live.offered.some(({ name }) => name === model);
      [list.value, box.value] = isOffered ? [model, ""] : ["", model];
    },
  );
  frames.watch(
    () => [list.value, chosen(), size(), models.keptFor(chosen())],
    () => {
      box.hidden = Boolean(list.value);
      one<HTMLButtonElement>("#live-hub button").disabled = !chosen();
      show("live-about", offered()?.about);
      show(
        "live-fetch",
        models.keptFor(chosen())
          ? "Open the kept copy"
          : size()
            ? `Download ${size()} from huggingface.co`
            : "Look it up on huggingface.co (a few kB)",
      );
    },
  );
}
