/** A store in the browser's IndexedDB, which may be denied or full at any time. */

/** Some browsers neither open the database nor refuse to. */
const PATIENCE_MS = 5000;

/** Gives the result of a request, once its transaction has ended. There is none if storage is denied or full. */
export type Transact = <Result>(
  mode: IDBTransactionMode,
  work: (store: IDBObjectStore) => IDBRequest<Result>,
) => Promise<Result | undefined>;

export function database(
  name: string,
  storeName: string,
  prepare?: (store: IDBObjectStore) => void,
): Transact {
  const connect = () =>
    new Promise<IDBDatabase>((resolve, reject) => {
      const request = indexedDB.open(name, 1);
      request.onupgradeneeded = () => {
        const store = request.result.createObjectStore(storeName);
        prepare?.(store);
      };
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
      setTimeout(reject, PATIENCE_MS);
    });
  return async (mode, work) => {
    let connection: IDBDatabase | undefined;
    try {
      connection = await connect();
      const transaction = connection.transaction(storeName, mode);
      const request = work(transaction.objectStore(storeName));
      await new Promise((resolve, reject) => {
        transaction.oncomplete = resolve;
        transaction.onabort = reject;
      });
      return request.result;
    } catch {
      return undefined;
    } finally {
      connection?.close();
    }
  };
}
