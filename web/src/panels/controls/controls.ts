/** Binds every `[data-setting]` input to its setting. The templates make the inputs from the schema. */

import { type App, criterion, probePlace } from "../../app";
import { all } from "../../dom/elements";
import { warn, withdraw } from "../../dom/messages";
import { significant } from "../../format";
import { angleProblem, type Name } from "../../state/schema";

type Input = HTMLInputElement | HTMLSelectElement;

export function bindControls(app: App): void {
  for (const input of all<Input>("[data-setting]")) bind(app, input, input.dataset.setting as Name);
  // In a model's rankings, softmax mass is the calibration mass under another name.
  app.frames.watch(
    () => [app.scene.get("source")?.ranked],
    () => {
      for (const option of all("[data-setting=by] [value=mass]"))
        option.hidden = Boolean(app.scene.get("source")?.ranked);
    },
  );
}

function bind(app: App, input: Input, name: Name): void {
  const { schema, store, frames } = app;
  const current = () =>
    name === "by" ? criterion(app) : name === "probe" ? probePlace(app) : store.settings[name];
  /** For a place, which of its two angles this input holds. */
  const index = input.dataset.index === undefined ? undefined : Number(input.dataset.index);
  /** A log slider's position is the exponent, base 10. */
  const logarithmic = "log" in input.dataset;

  function read(): unknown {
    if (input.type === "checkbox") return (input as HTMLInputElement).checked;
    if (index !== undefined) return (current() as unknown[]).with(index, input.value);
    if (!logarithmic) return input.value;
    const atTop =
      Number(input.value) + Number((input as HTMLInputElement).step) >
      Number((input as HTMLInputElement).max);
    const value = atTop ? Number(input.dataset.log) : significant(10 ** Number(input.value), 2);
    return schema.rules[name].kind === "integer" ? Math.round(value) : value;
  }

  function write(): void {
    const value = index === undefined ? current() : (current() as number[])[index];
    if (input instanceof HTMLInputElement && input.type === "checkbox") input.checked = Boolean(value);
    else if (input instanceof HTMLInputElement && input.type === "radio")
      input.checked = input.value === value;
    else if (logarithmic) {
      // Several positions round to one value, and moving the thumb back would trap the arrow keys.
      if (read() !== value) input.value = String(Math.log10(Math.max(Number(value), 1e-9)));
      input.setAttribute("aria-valuetext", String(value));
    } else input.value = String(value);
  }

  input.addEventListener(input.type === "range" ? "input" : "change", () => {
    const { valid, problems } = schema.checkEntered(name, read());
    if (problems.length) {
      const angle = index !== undefined && angleProblem(input.ariaLabel ?? "", index, input.value);
      warn("control", angle || problems[0]);
      write();
      return;
    }
    withdraw("control");
    store.set(valid, input);
  });
  frames.watch(() => [current()], write);
}
