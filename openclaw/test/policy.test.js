import assert from "node:assert/strict";
import { test } from "node:test";

import { obstacle, setting, threadConfig } from "../src/policy.js";

/** As OpenClaw's onboarding leaves it. */
const plain = {
  agentId: "main",
  config: {
    tools: { profile: "full" },
    agents: { entries: { main: {} } },
    models: { providers: { openai: { baseUrl: "", models: [] } } },
    plugins: { entries: { codex: { config: { codexDynamicToolsExclude: [] } } } },
  },
  session: { sessionId: "s", lifecycleRevision: "1", agentHarnessId: "codex" },
  approvals: { defaults: { security: undefined }, agents: {} },
};
const configured = (config) => ({ ...plain, config: { ...plain.config, ...config } });
const inSession = (session) => ({ ...plain, session: { ...plain.session, ...session } });

test("a default set-up is served, also with settings for OpenClaw's own tools", () => {
  assert.equal(obstacle(plain), undefined);
  assert.equal(
    obstacle(configured({ tools: { web: { search: { provider: "brave" } }, media: { image: {} } } })),
    undefined,
  );
});

test("every policy, and every setting that is not known, leaves the conversation to the built-in", () => {
  const restricted = [
    configured({ tools: { deny: ["exec"] } }),
    configured({ tools: { profile: "messaging" } }),
    configured({ tools: { exec: { mode: "ask" } } }),
    configured({ tools: { settingOfTheFuture: false } }),
    configured({ tools: { web: { search: { openaiCodex: { allowedDomains: ["example.com"] } } } } }),
    configured({ agents: { entries: { main: { tools: { allow: ["read"] } } } } }),
    configured({ agents: { defaults: { sandbox: { mode: "non-main" } } } }),
    configured({ channels: { telegram: { groups: { "*": { toolsBySender: { "*": { deny: ["exec"] } } } } } } }),
    configured({ mcp: { servers: { files: { command: "files" } } } }),
    configured({ models: { providers: { openai: { baseUrl: "https://proxy.example" } } } }),
    configured({ plugins: { entries: { codex: { config: { appServer: { mode: "guardian" } } } } } }),
    inSession({ agentHarnessId: "openclaw" }),
    inSession({ permissionMode: "read-only" }),
    inSession({ execHost: "node" }),
    inSession({ spawnedBy: "agent:main:main" }),
    { ...plain, approvals: { agents: { main: { ask: "always" } } } },
  ];
  for (const situation of restricted) assert.ok(obstacle(situation), JSON.stringify(situation));
});

test("a reset, another model or a lifted policy changes the setting, and mere activity does not", () => {
  for (const changed of [
    inSession({ lifecycleRevision: "2" }),
    inSession({ modelOverride: "x" }),
    inSession({ execHost: "node" }),
  ]) {
    assert.notEqual(setting(changed), setting(plain));
  }
  assert.equal(setting(inSession({ updatedAt: 5 })), setting(plain));
});

test("Codex's own web search is off where OpenClaw turns it off", () => {
  const searches = [undefined, { enabled: false }, { provider: "brave" }];
  const modes = searches.map((search) => threadConfig({ tools: { web: { search } } }).web_search);
  assert.deepEqual(modes, ["cached", "disabled", "disabled"]);
});
