// One question put to btw.

/** @import { Serve, SideEvent, SideResult } from "./serve.js" */

/** @typedef {(request: { kind: string, summary: string, params: any }) => Promise<unknown>} Responder Never throws. */

/** The built-in may well do better after one of these. */
const NOT_THE_MODELS_FAULT = ["no_thread", "too_large", "busy", "unavailable", "unsafe_fork"];

/**
 * Asks. Throws if btw fails before the child has said or done anything, so that the built-in can answer instead.
 * @param {Serve} serve
 * @param {{ runId: string } & Record<string, unknown>} params
 * @param {object} host
 * @param {AbortSignal} host.signal
 * @param {Responder} host.respond
 * @param {(update: { delta: string } | { voidsText: true }) => void} host.stream
 * @returns {Promise<SideResult>}
 */
export async function ask(serve, params, { signal, respond, stream }) {
  const { runId } = params;
  /** @type {(method: string, more?: object) => void} A dead server shows in the result. */
  const tell = (method, more) => void serve.call(method, { runId, ...more }).catch(() => {});
  const cancel = () => tell("side.cancel");
  let hasBegun = false;
  let lacksToken = false;

  /** @param {SideEvent} event */
  const onEvent = async ({ event, payload }) => {
    hasBegun ||= event === "chat.side_delta" || ["tool", "tool_call", "approval"].includes(payload.kind);
    if (event === "chat.side_delta") stream({ delta: payload.delta });
    if (payload.voidsText) stream({ voidsText: true });
    if (event !== "chat.side_request") return;
    const result = await respond(payload);
    // Only the built-in can make OpenClaw refresh a token that has not expired yet.
    lacksToken ||= payload.kind === "token_refresh" && !result;
    tell("side.respond", { requestId: payload.requestId, result });
  };

  signal.throwIfAborted();
  signal.addEventListener("abort", cancel);
  const result = await serve
    .ask({ ...params, forwardRequests: true }, onEvent)
    .catch((error) => ({ text: error.message, isError: true, error: { code: "unavailable" } }))
    .finally(() => signal.removeEventListener("abort", cancel));

  const isOurFailure = result.isError && (lacksToken || NOT_THE_MODELS_FAULT.includes(result.error?.code ?? ""));
  if (isOurFailure && !hasBegun) throw new Error(result.text);
  return result;
}
