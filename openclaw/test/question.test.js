import assert from "node:assert/strict";
import { test } from "node:test";

import { ask } from "../src/question.js";

/** Asks a server that sends `events` and then fails with `code`. Every request is declined. */
function failAfter(events, code) {
  const serve = {
    call: async () => ({}),
    async ask(_params, onEvent) {
      for (const event of events) await onEvent(event);
      return { text: "It failed", isError: true, error: { code } };
    },
  };
  const host = { signal: new AbortController().signal, respond: async () => false, stream() {} };
  return ask(serve, { runId: "run" }, host);
}

const request = (kind) => ({ event: "chat.side_request", payload: { kind, requestId: 1 } });

test("the built-in takes over if btw or its token fails before the child has done anything", async () => {
  await assert.rejects(failAfter([], "unavailable"), /It failed/);
  await assert.rejects(failAfter([request("token_refresh")], "model_error"), /It failed/);
  assert.equal((await failAfter([], "model_error")).isError, true);
});

test("an answer that has begun is never handed over", async () => {
  const delta = { event: "chat.side_delta", payload: { delta: "So" } };
  const command = { event: "chat.side_activity", payload: { kind: "tool" } };
  for (const event of [delta, command, request("tool_call"), request("approval")]) {
    assert.equal((await failAfter([event], "unavailable")).text, "It failed");
  }
});
