// Runs Python inside the Pyodide of a folder.
// Usage: node pyodide.mjs '{"pyodide": …, "code": …, "path": {…}, "mounts": {…}, "env": {…}}'
// `path` and `mounts` map folders in Pyodide to folders on the host. Those in `path` make up sys.path, in
// place of Pyodide's zipped standard library.

import { devNull } from "node:os";
import { loadPyodide } from "pyodide";

const { pyodide: indexURL, code, path, mounts, env } = JSON.parse(process.argv[2]);

function mountFolders(FS) {
  for (const [folder, root] of Object.entries({ ...path, ...mounts })) {
    FS.mkdirTree(folder);
    FS.mount(FS.filesystems.NODEFS, { root }, folder);
  }
}

try {
  const pyodide = await loadPyodide({
    indexURL,
    env: { ...env, PYTHONPATH: Object.keys(path).join(":") },
    stdLibURL: devNull,
    fsInit: mountFolders,
  });
  pyodide.runPython(code);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
