// Which conversations btw may serve. The built-in applies OpenClaw's policies to its child, and a plugin cannot.
// So btw serves a conversation only if it has none, and a setting that is not known here counts as one.

/** @typedef {Record<string, any>} Settings */

/** These govern only OpenClaw's own tools, which btw's child never runs. */
const HARMLESS_TOOL_SETTINGS = [
  "alsoAllow",
  "web",
  "media",
  "links",
  "sessions",
  "message",
  "agentToAgent",
  "elevated",
  "subagents",
];
const HARMLESS_CODEX_SETTINGS = ["sessionCatalog", "discovery", "codexDynamicToolsLoading", "codexDynamicToolsExclude"];
const RESTRICTING_SESSION_FIELD = /^(exec|sandbox|inherited|spawnedBy|toolOverrides|incognito|acp)/;

/**
 * @param {unknown} value
 * @returns {boolean} Whether anything is set in `value`.
 */
const isSet = (value) =>
  value !== null && typeof value === "object"
    ? Object.values(value).some(isSet)
    : value !== undefined && value !== null;

/**
 * @param {Settings | undefined} settings
 * @param {string[]} known
 */
const setsOtherThan = (settings, known) =>
  Object.entries(settings ?? {}).some(([key, value]) => !known.includes(key) && isSet(value));

/**
 * @param {unknown} value
 * @param {RegExp} name
 * @returns {boolean} Whether a key that matches `name` is set anywhere in `value`.
 */
const setsAnywhere = (value, name) =>
  Object.entries(typeof value === "object" ? (value ?? {}) : {}).some(([key, inner]) =>
    name.test(key) ? isSet(inner) : setsAnywhere(inner, name),
  );

/** @param {Settings | undefined} tools */
const restrictsTools = (tools) =>
  (tools?.profile ?? "full") !== "full" ||
  setsOtherThan(tools, ["profile", ...HARMLESS_TOOL_SETTINGS]) ||
  isSet(tools?.web?.search?.openaiCodex);

/** @param {Settings | undefined} rules */
const restrictsCommands = (rules) => (rules?.security ?? "full") !== "full" || (rules?.ask ?? "off") !== "off";

/**
 * @typedef {object} Situation
 * @property {Settings} config OpenClaw's config.
 * @property {string} agentId
 * @property {Settings} session The conversation's session entry.
 * @property {Settings} approvals The host's exec approvals.
 */

/**
 * Why the built-in must answer in this situation, if it must.
 * @param {Situation} situation
 * @returns {string | undefined}
 */
export function obstacle({ config, agentId, session, approvals }) {
  const agent = config.agents?.entries?.[agentId];
  const sandbox = agent?.sandbox?.mode ?? config.agents?.defaults?.sandbox?.mode ?? "off";
  const commandRules = [approvals.defaults, approvals.agents?.["*"], approvals.agents?.[agentId]];
  const ownSetting = Object.keys(session).find((key) => RESTRICTING_SESSION_FIELD.test(key) && isSet(session[key]));
  /** @type {[unknown, string][]} */
  const checks = [
    [(session.agentHarnessId ?? "codex") !== "codex", "the conversation does not run on Codex"],
    [(session.permissionMode ?? "full") !== "full", "the conversation has a permission mode"],
    [ownSetting, `the conversation sets ${ownSetting}`],
    [restrictsTools(config.tools) || restrictsTools(agent?.tools), "a tool policy is configured"],
    [setsAnywhere(config.channels, /^tools(BySender)?$/), "a channel has a tool policy"],
    [sandbox !== "off", "OpenClaw's sandbox is on"],
    [commandRules.some(restrictsCommands), "exec approvals are configured"],
    [isSet(config.mcp?.servers), "MCP servers are configured in OpenClaw"],
    [isSet(config.gateway?.controlUi?.github), "OpenClaw hides a GitHub credential from commands"],
    [
      setsOtherThan(config.plugins?.entries?.codex?.config, HARMLESS_CODEX_SETTINGS),
      "the Codex plugin has settings of its own",
    ],
    [hasOwnRoute(config.models?.providers?.openai), "the OpenAI provider has settings of its own"],
  ];
  return checks.find(([applies]) => applies)?.[1];
}

/** @param {Settings | undefined} provider */
function hasOwnRoute(provider) {
  return Boolean(provider?.baseUrl) || setsOtherThan(provider, ["baseUrl", "agentRuntime", "apiKey"]);
}

/**
 * All that decides which thread a conversation is on and how its turns run. `/new` keeps the session's id and
 * changes its revision.
 * @param {Situation} situation
 */
export function setting(situation) {
  const { config, session } = situation;
  const identity = [session.sessionId, session.lifecycleRevision, session.sessionRoot];
  const model = [session.providerOverride, session.modelOverride, session.agentRuntimeOverride, config.agents];
  return JSON.stringify([identity, model, config.tools, obstacle(situation)]);
}

/**
 * The overrides that OpenClaw 2026.9.5 starts a thread with when there is no obstacle. Codex does not record them,
 * and without them the child's request would not start as the parent's did.
 * @param {Settings} config
 */
export function threadConfig(config) {
  const search = config.tools?.web?.search;
  const searchesElsewhere = search?.enabled === false || !["", "auto", "openai"].includes(search?.provider ?? "");
  return {
    "features.code_mode": { enabled: true, direct_only_tool_namespaces: ["openclaw_direct"] },
    "features.code_mode_only": false,
    "features.standalone_web_search": false,
    "features.goals": false,
    "features.shell_tool": true,
    "features.apply_patch_streaming_events": true,
    "tools.update_plan.enabled": false,
    web_search: searchesElsewhere ? "disabled" : "cached",
    project_doc_max_bytes: 131072,
    suppress_unstable_features_warning: true,
  };
}
