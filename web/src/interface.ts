/** `window.tokenfields`: the page's interface for scripts. */

import { type App, stateView } from "./app";
import type { Report, Settings } from "./declarations";
import { warn } from "./dom/messages";
import type { Sphere } from "./figures/sphere/sphere";
import { FOLLOWING, PICTURE } from "./scene/parts";
import { linkTo } from "./share/copy-link";
import { report } from "./share/exports";
import { openFiles } from "./share/files";
import { isSameSubject } from "./state/work";

const nameOf = (file: Blob | string): string => (file instanceof File ? file.name : "");

export function pageInterface(app: App, spheres: Sphere[]) {
  const { store, scene, engine, frames, library, models } = app;
  const needsModel = () => library.isLive(store.settings) && library.lacks(store.settings);

  async function drawn(): Promise<void> {
    await engine.ready();
    await models.idle();
    if (!needsModel()) await scene.until(PICTURE);
    await frames.request();
    const versions = () => spheres.map(({ shader }) => shader.version).join();
    const painted = versions();
    await Promise.all(spheres.map(({ shader }) => shader.drafted));
    if (versions() !== painted) await frames.request();
  }

  return {
    /** Takes the link's keys. Resolves once the result is drawn, and rejects if any value is refused. */
    async set(values: Record<string, unknown>): Promise<void> {
      const given = Array.isArray(values.versus) ? { ...values, versus: values.versus.join("\n") } : values;
      const { valid, problems } = app.schema.check(Object.entries(given).filter(([name]) => name !== "v"));
      if (problems.length) {
        warn("control", problems.join(" "));
        throw new Error(problems.join(" "));
      }
      // As with a click, another position of the text on screen brings its own zoom.
      const isStep =
        valid.at !== undefined &&
        !library.isLive(store.settings) &&
        isSameSubject({ ...store.settings, ...valid }, store.settings);
      store.setByKeys({ ...(isStep && stateView(app, valid.at)), ...valid });
      await drawn();
    },
    /** Forgets the work on every subject, and shows the page as it opens with no link. */
    async reset(): Promise<void> {
      store.replace(app.schema.defaults);
      store.forget();
      await drawn();
    },
    report: (): Promise<Report> => (needsModel() ? models.idle().then(() => report(app)) : report(app)),
    settings: (): Settings => structuredClone(store.settings),
    link: (): string => linkTo(app),
    /** Shows a vocabulary file, or its text. `labels` is a file of labels, its text, or a list of them. */
    async open(file: Blob | string, name = nameOf(file), labels?: Blob | string | string[]): Promise<void> {
      const files = [new File([file], name)];
      if (Array.isArray(labels)) files.push(new File([JSON.stringify(labels)], "a list"));
      else if (labels !== undefined) files.push(new File([labels], nameOf(labels)));
      await openFiles(app, files, true);
      await drawn();
    },
    /** Loads a live model from a name on the Hub, or from a list of files, and shows it. */
    async openModel(nameOrFiles: string | Iterable<File>): Promise<void> {
      await models.open(typeof nameOrFiles === "string" ? nameOrFiles : [...nameOrFiles]);
      await drawn();
    },
    /** Resolves once the slow numbers are in too, and the shading is exact. */
    async settled(): Promise<void> {
      await drawn();
      if (!needsModel()) await scene.until([...PICTURE, ...FOLLOWING]);
      await frames.request();
      await Promise.all(spheres.map(({ shader }) => shader.finished));
      await frames.request();
    },
    /** The size of Python's heap in bytes. */
    memory: (): Promise<number> => engine.memory(),
  };
}
