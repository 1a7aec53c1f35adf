import assert from "node:assert/strict";
import { test } from "node:test";

import { codexOptions } from "../src/codex.js";
import { obstacle } from "../src/obstacles.js";
import { threadOverrides } from "../src/overrides.js";
import { checkVersion } from "../src/support.js";

/** As OpenClaw's onboarding leaves it. */
const plain = {
  config: { tools: { profile: "full" }, models: { providers: { openai: { baseUrl: "", models: [] } } } },
  codex: { codexDynamicToolsExclude: [] },
  agent: {},
  session: { sessionId: "s", agentHarnessId: "codex" },
  model: { provider: "openai", model: "gpt-6-astra" },
};
const everything = { native: true, webSearch: true, imageGeneration: true };

test("what the child cannot follow, or btw does not know, is an obstacle", () => {
  assert.equal(obstacle(plain), undefined);
  const changes = [
    { codex: { settingOfTheFuture: false } },
    { codex: { appServer: { settingOfTheFuture: 1 } } },
    { codex: { appServer: { transport: "unix" } } },
    { config: { models: { providers: { openai: { baseUrl: "https://proxy.example" } } } } },
    { config: { tools: { exec: { host: "node" } } } },
    { config: { plugins: { entries: { "diagnostics-otel": { enabled: true } } } } },
    { agent: { tools: { github: { profileId: "work" } } } },
    { session: { agentHarnessId: "openclaw" } },
    { session: { permissionMode: "read-only" } },
    { session: { execHost: "node" } },
    { session: { spawnedBy: "agent:main:main" } },
  ];
  for (const change of changes) assert.ok(obstacle({ ...plain, ...change }), JSON.stringify(change));
});

test("on macOS, the user's own Codex home may mean the desktop app's Codex", () => {
  const shared = { ...plain, codex: { appServer: { homeScope: "user" } } };
  assert.equal(obstacle(shared, "linux"), undefined);
  assert.match(obstacle(shared, "darwin"), /desktop/);
});

test("Codex's own web search is as OpenClaw sets it", () => {
  const under = (search, grants = everything) =>
    threadOverrides({ ...plain, config: { tools: { web: { search } } } }, grants);
  assert.equal(under(undefined).web_search, "cached");
  assert.equal(under(undefined, { ...everything, webSearch: false }).web_search, "disabled");
  for (const search of [{ enabled: false }, { provider: "brave" }, { openaiCodex: { enabled: false } }]) {
    assert.equal(under(search).web_search, "disabled");
  }
  const limited = under({ openaiCodex: { mode: "live", allowedDomains: ["example.com"] } });
  assert.deepEqual([limited.web_search, limited["tools.web_search.allowed_domains"]], ["live", ["example.com"]]);
});

test("Codex's options are passed on in every spelling, and any other argument is refused", () => {
  const args = ["-c", "a=1", "app-server", "--listen=stdio://", "--config=b=2", "-cc=3", "--disable", "apps"];
  assert.equal(codexOptions(args).join(" "), "--config a=1 --config b=2 --config c=3 --disable apps");
  assert.deepEqual(codexOptions(" app-server  -c a=1"), ["--config", "a=1"]);
  for (const refused of [["app-server", "proxy"], ["--listen", "unix://"], ["-p", "work"], ["-c"], "-c 'a b'"]) {
    assert.throws(() => codexOptions(refused), /appServer\.args/);
  }
});

test("only the series that the plugin knows is served", () => {
  for (const known of ["2026.9.5", "2026.9.6-1", "2026.9.12"]) checkVersion("OpenClaw", known);
  for (const other of ["2026.9.4", "2026.10.1", "2027.9.5", "2026.9.7-beta.1", "unknown"]) {
    assert.throws(() => checkVersion("OpenClaw", other), new RegExp(`OpenClaw is ${other}`));
  }
});
