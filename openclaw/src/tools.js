// OpenClaw's own tools, run for the child as they are for a main turn: under the sender's policy and all tool hooks.

import {
  createAgentToolResultMiddlewareRunner,
  createCodexAppServerToolResultExtensionRunner,
  createOpenClawCodingTools,
} from "openclaw/plugin-sdk/agent-harness";
import {
  applyEmbeddedAttemptToolsAllow,
  consumeAdjustedParamsForToolCall,
  formatToolExecutionErrorMessage,
  isToolResultError,
  runAgentHarnessAfterToolCallHook,
} from "openclaw/plugin-sdk/agent-harness-runtime";

/** @import { Run } from "./requests.js" */
/** @import { Sender } from "./sender.js" */
/** @import { Settings, Situation } from "./situation.js" */

/** These wait for the user, end the main turn or need its view of the screen. */
const MAIN_TURN_ONLY = ["ask_user", "sessions_yield", "computer"];
/** Beside its own shell, Codex knows OpenClaw's by these names. */
const ALIASES = new Map([
  ["gateway_exec", "exec"],
  ["gateway_process", "process"],
]);
/** OpenClaw gives a run's authority to no plugin. Automations need it, as do approvals from inside its tools. */
const NEEDS_A_RUN = "trusted operational run instance required";
const MAX_RESULT_CHARACTERS = 64_000;

/**
 * @param {Situation} situation
 * @param {Sender} sender
 * @param {{ runId?: string, abortSignal?: AbortSignal }} [run]
 */
export function toolsFor({ config, agentId, agentDir, workspaceDir, session, model }, sender, run) {
  const searchDomains = config.tools?.web?.search?.openaiCodex?.allowedDomains ?? [];
  const tools = createOpenClawCodingTools({
    ...sender,
    ...run,
    config,
    agentId,
    agentDir,
    workspaceDir,
    cwd: session.sessionRoot,
    sessionId: session.sessionId,
    exec: { host: session.execHost, security: session.execSecurity, ask: session.execAsk },
    modelProvider: model.provider,
    modelId: model.model,
    modelHasVision: true,
    suppressManagedWebSearch: false,
    // A limit on Codex's web search binds OpenClaw's web_fetch too.
    webFetchHostnameAllowlistRef: {
      value: searchDomains.length > 0 ? searchDomains.flatMap((domain) => [domain, `*.${domain}`]) : undefined,
    },
    requireExplicitMessageTarget: true,
    allowGatewaySubagentBinding: true,
  });
  return applyEmbeddedAttemptToolsAllow(tools, sender.runtimeToolAllowlist);
}

/** The tools of one question. They are built at its first call, since most questions make none. */
export class Toolbox {
  #run;
  /** @type {ReturnType<typeof toolsFor> | undefined} */
  #tools;

  /** @param {Run} run */
  constructor(run) {
    this.#run = run;
  }

  /**
   * The answer to Codex's `item/tool/call`.
   * @param {{ tool: string, callId: string, threadId: string, turnId: string, arguments: Settings }} call
   */
  async call(call) {
    const { situation, runId, signal } = this.#run;
    const { agentId, sessionKey, session } = situation;
    const context = { agentId, sessionKey, sessionId: session.sessionId, runId };
    const tool = this.#find(call.tool);
    if (!tool) return failure(`OpenClaw's tool ${call.tool} is not available in this side chat.`);

    const args = call.tool === "gateway_exec" ? onGateway(call.arguments) : call.arguments;
    const named = { toolName: tool.name, toolCallId: call.callId };
    const startedAt = Date.now();
    /** @param {{ result?: unknown, error?: string }} outcome */
    const report = (outcome) => {
      const startArgs = /** @type {Settings} */ (consumeAdjustedParamsForToolCall(call.callId, runId) ?? args);
      void runAgentHarnessAfterToolCallHook({ ...context, ...named, ...outcome, startArgs, startedAt });
    };
    try {
      const raw = await tool.execute(call.callId, tool.prepareArguments?.(args) ?? args, signal);
      const event = { ...named, threadId: call.threadId, turnId: call.turnId, args };
      const middleware = createAgentToolResultMiddlewareRunner({ runtime: "codex", ...context });
      const extensions = createCodexAppServerToolResultExtensionRunner(context);
      const rewritten = await middleware.applyToolResultMiddleware({
        ...event,
        isError: isToolResultError(raw),
        result: raw,
      });
      const result = await extensions.applyToolResultExtensions({ ...event, result: rewritten });
      report({ result });
      return { success: ![raw, result].some(isToolResultError), contentItems: result.content.map(contentItem) };
    } catch (thrown) {
      const error = formatToolExecutionErrorMessage(thrown, "The tool failed.");
      report({ error });
      return failure(error.includes(NEEDS_A_RUN) ? "OpenClaw allows this only in a main turn." : error);
    }
  }

  /** @param {string} calledName */
  #find(calledName) {
    const { situation, sender, runId, signal } = this.#run;
    const name = ALIASES.get(calledName) ?? calledName;
    const withheld = [...MAIN_TURN_ONLY, ...excludedTools(situation)];
    if (withheld.includes(name) || withheld.includes(calledName)) return;
    this.#tools ??= toolsFor(situation, sender, { runId, abortSignal: signal });
    return this.#tools.find((tool) => tool.name === name);
  }
}

/**
 * The tools that the Codex plugin's settings keep from Codex.
 * @param {Situation} situation
 * @returns {string[]}
 */
export const excludedTools = ({ codex }) =>
  (codex.codexDynamicToolsExclude ?? []).map((/** @type {string} */ name) => name.trim().toLowerCase());

/**
 * `gateway_exec` does not let the model choose where a command runs, or under which rules.
 * @param {Settings} args
 */
function onGateway(args) {
  const own = Object.entries(args).filter(([name]) => !["security", "ask", "node"].includes(name));
  return { ...Object.fromEntries(own), host: "gateway" };
}

/** @param {string} text */
const failure = (text) => ({ success: false, contentItems: [{ type: "inputText", text }] });

/** @param {{ type: "text", text: string } | { type: "image", mimeType: string, data: string }} part */
function contentItem(part) {
  if (part.type === "image") return { type: "inputImage", imageUrl: `data:${part.mimeType};base64,${part.data}` };
  const note = part.text.length > MAX_RESULT_CHARACTERS ? "\n[The rest is cut. Ask for less.]" : "";
  return { type: "inputText", text: part.text.slice(0, MAX_RESULT_CHARACTERS).toWellFormed() + note };
}
