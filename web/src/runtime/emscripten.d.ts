declare module "pyodide/pyodide.asm.mjs" {
  const createPyodideModule: NonNullable<import("pyodide").PyodideConfig["createPyodideModule"]>;
  export default createPyodideModule;
}

/** `scripts/wasm/product.mjs` makes this while the worker is bundled. */
declare module "product.wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}
