// JSON-RPC over the page's WebSocket, which is opened when needed, also after it has closed.

/** @typedef {{ onEvent: (event: any) => void, onLost: (error: Error) => void }} Listener */
/** @typedef {{ resolve: (result: any) => void, reject: (error: Error) => void, listener?: Listener }} Call */

const LOST =
  "btw web has stopped, or is not reachable, so this page no longer follows the thread. " +
  "If it has stopped, run it again and open the address that it prints.";

/** @type {Promise<WebSocket> | undefined} */
let connection;
let lastId = 0;
/** @type {Map<number, Call>} */
const calls = new Map();
/** @type {Map<number, Listener>} */
const subscriptions = new Map();

/** @returns {Promise<WebSocket>} */
function connect() {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(`ws://${location.host}/rpc${location.search}`);
    socket.onopen = () => resolve(socket);
    socket.onmessage = ({ data }) => receive(JSON.parse(data));
    socket.onclose = () => {
      const lost = new Error(LOST);
      connection = undefined;
      reject(lost);
      calls.forEach((call) => call.reject(lost));
      const listeners = [...subscriptions.values()];
      calls.clear();
      subscriptions.clear();
      listeners.forEach((listener) => listener.onLost(lost));
    };
  });
}

/** @param {any} message */
function receive({ id, result, error, params }) {
  const call = calls.get(id);
  calls.delete(id);
  if (error) return call?.reject(new Error(error.message));
  if (call) {
    // Registered here and not after the promise, so that no event can come first.
    if (call.listener) subscriptions.set(result, call.listener);
    return call.resolve(result);
  }
  subscriptions.get(params?.subscription)?.onEvent(params.result);
  if (params?.result?.event === "chat.side_result") subscriptions.delete(params.subscription);
}

/**
 * Calls `method`. With a `listener` it is a subscription, and the result is its id.
 * @param {string} method
 * @param {object} params
 * @param {Listener} [listener]
 * @returns {Promise<any>}
 */
export async function call(method, params, listener) {
  const socket = await (connection ??= connect());
  return new Promise((resolve, reject) => {
    calls.set(++lastId, { resolve, reject, listener });
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }));
  });
}

/**
 * Calls `method` where a failure changes nothing, or shows elsewhere.
 * @param {string} method
 * @param {object} params
 */
export function tell(method, params) {
  call(method, params).catch(() => {});
}

/**
 * @param {string} method
 * @param {number} subscription
 */
export function unsubscribe(method, subscription) {
  if (subscriptions.delete(subscription)) tell(method, [subscription]);
}
