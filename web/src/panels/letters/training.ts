/** The slider through the snapshots of the letter model's training, and playing them. */

import { type App, offers } from "../../app";
import { onAction, one, show } from "../../dom/elements";
import { count, decimal, percent } from "../../format";
import { CORE } from "../../scene/parts";

const DWELL_MS = 380;

export function bindTraining(app: App): void {
  const { config, scene, store, frames } = app;
  const { snapshots } = config.letters;
  const [slider, last] = [one<HTMLInputElement>("#snapshot"), snapshots.length - 1];
  const current = () => (store.settings.snapshot < 0 ? last : Math.min(store.settings.snapshot, last));
  /** The last snapshot is of the final weights, which are the ones that can be typed to and edited. */
  const setting = (number: number) => (number < last ? number : -1);
  /** Stands for the run of play that is going on, if one is. */
  let playing: object | undefined;

  async function play(): Promise<void> {
    const run = {};
    playing = run;
    for (let snapshot = current() < last ? current() + 1 : 0; snapshot <= last; snapshot++) {
      store.set({ snapshot: setting(snapshot) });
      const dwell = new Promise((resolve) => setTimeout(resolve, DWELL_MS));
      await Promise.all([dwell, scene.until(CORE).catch(() => {})]);
      if (playing !== run) return;
      // The reader has taken over.
      if (current() !== snapshot || !offers(app, "snapshot") || app.staged().topic !== "training") break;
    }
    playing = undefined;
    frames.request();
  }

  slider.addEventListener("input", () => store.set({ snapshot: setting(slider.valueAsNumber) }));
  onAction("play", () => {
    if (playing) playing = undefined;
    else play();
    frames.request();
  });
  frames.watch(
    () => [store.settings.snapshot, playing],
    () => {
      const { step, bits, drift } = snapshots[current()];
      slider.valueAsNumber = current();
      slider.ariaValueText = `step ${count(step)}`;
      document.documentElement.toggleAttribute("data-snapshot", store.settings.snapshot >= 0);
      show("play", playing ? "Pause" : "Play");
      show("training-step", count(step));
      show("trained", `${decimal(bits)} bits`);
      show("drift", percent(drift));
    },
  );
}
