// One question put to btw, and the decision to hand it over to the built-in after all.

/** @import { Serve, SideEvent, SideResult } from "./serve.js" */

/** The built-in may well do better after one of these. */
const NOT_THE_MODELS_FAULT = ["no_thread", "too_large", "busy", "unavailable", "unsafe_fork"];

/**
 * Asks, and throws if the built-in should answer instead: when btw fails, or when the child needs what only OpenClaw
 * has, such as its own tools. Once the child may have changed something it is never handed over, since the built-in
 * would do that again.
 * @param {Serve} serve
 * @param {{ runId: string } & Record<string, unknown>} params
 * @param {AbortSignal | undefined} signal
 * @param {(update: { delta: string } | { voidsText: true }) => void} stream
 * @returns {Promise<SideResult>}
 */
export async function ask(serve, params, signal, stream) {
  const { runId } = params;
  /** @type {(method: string, more?: object) => void} A dead server shows in the result. */
  const tell = (method, more) => void serve.call(method, { runId, ...more }).catch(() => {});
  const cancel = () => tell("side.cancel");
  let [mayHaveWritten, handOver] = [false, ""];

  /** @param {SideEvent} event */
  const onEvent = ({ event, payload }) => {
    if (event === "chat.side_delta") stream({ delta: payload.delta });
    if (payload.voidsText) stream({ voidsText: true });
    mayHaveWritten ||= payload.mayWrite === true;
    if (event !== "chat.side_request") return;
    if (mayHaveWritten) return tell("side.respond", { requestId: payload.requestId, result: false });
    handOver = `the answer needs OpenClaw for a ${payload.kind} request`;
    cancel();
  };

  signal?.throwIfAborted();
  signal?.addEventListener("abort", cancel);
  const result = await serve
    .ask({ ...params, forwardRequests: true }, onEvent)
    .catch((error) => ({ text: error.message, isError: true, error: { code: "unavailable" } }))
    .finally(() => signal?.removeEventListener("abort", cancel));

  if (NOT_THE_MODELS_FAULT.includes(result.error?.code ?? "")) handOver ||= result.text;
  if (!handOver || mayHaveWritten) return result;
  stream({ voidsText: true });
  throw new Error(handOver);
}
