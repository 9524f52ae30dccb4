/** Starts the page. The script runs before the rest of the file has arrived, and draws at once. */

import { type App, stagedBy } from "./app";
import { assemble } from "./assemble";
import { Address, addressed, ownBefore } from "./dom/address";
import { awaitBlock, blockNames, blockText, isLoading, readConfig, readSaved } from "./dom/data-blocks";
import { Frames } from "./dom/frames";
import { warn, withdraw } from "./dom/messages";
import { bindRecovery } from "./dom/recovery";
import { readTheme } from "./draw/theme";
import { restoreTheme } from "./frame/appearance";
import { pageInterface } from "./interface";
import { LiveModels } from "./live/live-models";
import { startPython } from "./runtime/python";
import { Engine } from "./scene/engine";
import type { Host } from "./scene/host";
import { Library } from "./scene/library";
import { Scene } from "./scene/scene";
import { bindLinks } from "./share/copy-link";
import { bindFiles } from "./share/files";
import { bindMenu } from "./share/menu";
import { bindNotices } from "./share/notices";
import { bindSavePage } from "./share/save-page";
import { bindTableNotice } from "./share/table-notice";
import { Links } from "./state/link";
import { Schema } from "./state/schema";
import { Store } from "./state/store";

restoreTheme();
const frames = new Frames();
const host: Host = { isLoading, blockNames, blockText, awaitBlock, warn, withdraw };
const [config, saved] = [readConfig(), readSaved()];
const opening = saved?.fragment ?? "";
const schema = new Schema(config.schema);
const library = new Library(schema.defaults, config, saved?.entry, host);
const links = new Links(config.linkVersion, schema, library.defaultsFor, config.tour);
const store = new Store(addressed(links, opening), schema, library, ownBefore(links));
const engine: Engine = new Engine(startPython(), host, () => {
  document.documentElement.dataset.engine = engine.state;
  scene.update();
});
const scene: Scene = new Scene(schema, store, engine, library, host, (isLate) =>
  isLate ? frames.flush() : frames.request(),
);
engine.warmUp();
const address = new Address(store, links, library, opening);
const app: App = {
  config,
  schema,
  links,
  store,
  address,
  scene,
  engine,
  library,
  models: new LiveModels({ config, store, address, library, engine, scene, frames }),
  onField: [],
  frames,
  theme: readTheme(),
  hovered: -1,
  staged: stagedBy(config, store, library),
};

const spheres = assemble(app);
for (const bind of [bindFiles, bindRecovery, bindLinks, bindMenu, bindSavePage, bindTableNotice, bindNotices])
  bind(app);

Object.assign(window, { tokenfields: pageInterface(app, spheres) });
frames.flush();
requestAnimationFrame(() => performance.mark("first-view"));
