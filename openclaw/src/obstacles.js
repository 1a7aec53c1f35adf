// The settings that btw's child cannot follow. Under these, the built-in answers.

/** @import { Settings, Situation } from "./situation.js" */

/** Those that the child follows, takes from its parent or is not touched by. Any other is an obstacle. */
const KNOWN_CODEX_SETTINGS = [
  ...["appServer", "codexDynamicToolsExclude", "codexDynamicToolsLoading", "codexPlugins"],
  ...["computerUse", "discovery", "sessionCatalog", "supervision"],
];
const KNOWN_APP_SERVER_SETTINGS = [
  ...["approvalPolicy", "approvalsReviewer", "args", "clearEnv", "codeModeOnly", "command", "cyberFailover"],
  ...["defaultWorkspaceDir", "experimental", "homeScope", "loopDetectionPreToolUseRelay", "mode", "networkProxy"],
  ...["requestTimeoutMs", "sandbox", "serviceTier", "transport"],
];
const KNOWN_PROVIDER_SETTINGS = ["agentRuntime", "apiKey"];
const CONFINING_SESSION_FIELD = /^(sandbox|inherited|spawnedBy|toolOverrides|incognito|acp|modelSelectionLocked)/;

/**
 * @param {unknown} value
 * @returns {boolean} Whether anything is set in `value`.
 */
const isSet = (value) =>
  value !== null && typeof value === "object" ? Object.values(value).some(isSet) : (value ?? "") !== "";

/**
 * @param {Settings | undefined} settings
 * @param {string[]} known
 */
const unknownIn = (settings = {}, known) =>
  Object.keys(settings).find((key) => !known.includes(key) && isSet(settings[key]));

/**
 * Why the built-in must answer under these settings, if it must.
 * @param {Pick<Situation, "config" | "codex" | "agent" | "session">} situation
 * @param {string} [platform]
 * @returns {string | undefined}
 */
export function obstacle({ config, codex, agent, session }, platform = process.platform) {
  const { appServer = {} } = codex;
  const unknown = unknownIn(codex, KNOWN_CODEX_SETTINGS) ?? unknownIn(appServer, KNOWN_APP_SERVER_SETTINGS);
  const ownRoute = unknownIn(config.models?.providers?.openai, KNOWN_PROVIDER_SETTINGS);
  const confinement = Object.keys(session).find((key) => CONFINING_SESSION_FIELD.test(key) && isSet(session[key]));
  const execHost = session.execHost ?? agent.tools?.exec?.host ?? config.tools?.exec?.host ?? "auto";
  const mayUseDesktopApp = platform === "darwin" && (appServer.homeScope === "user" || isSet(codex.computerUse));
  const countsUsage = Object.entries(config.plugins?.entries ?? {}).some(
    ([id, plugin]) => id.startsWith("diagnostics-") && plugin.enabled !== false,
  );
  /** @type {[unknown, string][]} */
  const checks = [
    [(session.agentHarnessId ?? "codex") !== "codex", "the conversation does not run on Codex"],
    [(appServer.transport ?? "stdio") !== "stdio", "OpenClaw does not start Codex itself"],
    [mayUseDesktopApp && !appServer.command, "OpenClaw may use the desktop app's Codex"],
    [unknown, `btw does not know the Codex plugin's setting ${unknown}`],
    [codex.codexPlugins?.enabled, "only OpenClaw knows which of Codex's apps the thread may use"],
    [ownRoute, `the OpenAI provider sets ${ownRoute}`],
    [(session.permissionMode ?? "full") !== "full", "the conversation has a permission mode"],
    [confinement, `the conversation sets ${confinement}`],
    [!["auto", "gateway"].includes(execHost), `commands run on the ${execHost}`],
    [
      isSet([config.gateway?.controlUi?.github, config.tools?.github, agent.tools?.github]),
      "OpenClaw manages the GitHub credentials of commands",
    ],
    [countsUsage, "a diagnostics plugin counts usage"],
  ];
  return checks.find(([applies]) => applies)?.[1];
}
