import assert from "node:assert/strict";
import { test } from "node:test";

import { Conversations } from "../src/conversations.js";

const settings = () => ({ fingerprint: "same", grantsFor: (message) => ({ of: message.ctx.CommandBody }) });
const message = (text, runId) => ({ runId, ctx: { CommandBody: text } });

/** Plays a run's events as OpenClaw emits them for a channel, and returns the conversation's thread after it. */
function run(conversations, runId, threadId) {
  const observe = (event) => conversations.observe({ runId, ...event }, settings);
  if (threadId) observe({ stream: "codex_app_server.lifecycle", data: { phase: "thread_ready", threadId } });
  for (const phase of ["start", "end"]) observe({ sessionKey: "chat", stream: "lifecycle", data: { phase } });
  return conversations.get("chat").thread;
}

function onThread(threadId) {
  const conversations = new Conversations();
  conversations.expect("chat", message("hello"));
  assert.equal(run(conversations, "first", threadId).id, threadId);
  return conversations;
}

test("a background run keeps the thread and its grants only if it is on that thread", () => {
  const { id, grants } = run(onThread("A"), "heartbeat", "A");
  assert.deepEqual([id, grants], ["A", { of: "hello" }]);
  assert.equal(run(onThread("A"), "memory flush", "throwaway"), undefined);
});

test("a run on another runtime forgets the thread", () => {
  assert.equal(run(onThread("A"), "second", undefined), undefined);
});

test("a message is a prompt only once its own run has started on Codex", () => {
  const conversations = onThread("A");
  conversations.expect("chat", message("passed", "second"));
  assert.equal(conversations.freshPrompt("chat"), undefined);
  run(conversations, "second", "A");
  assert.equal(conversations.freshPrompt("chat"), "passed");
});

test("a swallowed message does not become the prompt of a later run", () => {
  for (const runId of ["its own", undefined]) {
    const conversations = onThread("A");
    conversations.expect("chat", message("swallowed", runId));
    run(conversations, "heartbeat", "A");
    assert.equal(conversations.freshPrompt("chat"), undefined);
  }
});

test("what is saved brings the thread back, marked for a check", () => {
  const saved = JSON.parse(JSON.stringify(onThread("A").threads()));
  assert.deepEqual(new Conversations(saved).get("chat").thread, { ...saved.chat, isFromDisk: true });
  assert.equal(saved.chat.id, "A");
});
