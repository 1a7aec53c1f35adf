import assert from "node:assert/strict";
import { test } from "node:test";

import { Conversations } from "../src/conversations.js";

/** Plays a run's events as OpenClaw emits them for a channel, and returns the conversation's thread after it. */
function run(conversations, runId, threadId) {
  const observe = (event) => conversations.observe({ runId, ...event }, () => "setting");
  if (threadId) observe({ stream: "codex_app_server.lifecycle", data: { phase: "thread_ready", threadId } });
  for (const phase of ["start", "end"]) observe({ sessionKey: "chat", stream: "lifecycle", data: { phase } });
  return conversations.get("chat").thread?.id;
}

function onThread(threadId) {
  const conversations = new Conversations();
  conversations.expect("chat", "hello", undefined);
  assert.equal(conversations.pendingPrompt("chat"), "hello");
  assert.equal(run(conversations, "first", threadId), threadId);
  assert.equal(conversations.pendingPrompt("chat"), undefined);
  return conversations;
}

test("a background run keeps the thread only if it is on that thread", () => {
  assert.equal(run(onThread("A"), "heartbeat", "A"), "A");
  assert.equal(run(onThread("A"), "memory flush", "throwaway"), undefined);
});

test("a run on another runtime forgets the thread", () => {
  assert.equal(run(onThread("A"), "second", undefined), undefined);
});
