// Joins OpenClaw's hooks to btw.

import { randomUUID } from "node:crypto";

import * as host from "./host.js";
import { obstacle, setting, threadConfig } from "./policy.js";
import { ask } from "./question.js";
import { Serve } from "./serve.js";

/** @import { OpenClawConfig, OpenClawPluginApi, OpenClawPluginServiceContext } from "openclaw/plugin-sdk/core" */
/** @import { PluginHookReplyDispatchContext, PluginHookReplyDispatchEvent } from "openclaw/plugin-sdk/core" */
/** @import { Conversations } from "./conversations.js" */

/** For this long after a question, a conversation counts as one where /btw is in use. */
const IN_USE_MS = 10 * 60_000;
/** Lets OpenClaw deliver a reply before a fork competes with it. */
const PREPARE_DELAY_MS = 30;

/** @param {string} sessionKey */
const agentOf = (sessionKey) => /^agent:([^:]+):/.exec(sessionKey)?.[1];

export class Dispatcher {
  #conversations;
  /** @type {Map<string, Serve>} By agent, since each has a Codex home of its own. */
  #servers = new Map();
  /** @type {OpenClawPluginServiceContext["gatewayEvents"]} */
  #events;

  /** @param {Conversations} conversations */
  constructor(conversations) {
    this.#conversations = conversations;
  }

  /** @param {OpenClawPluginServiceContext["gatewayEvents"]} events */
  start(events) {
    this.#events = events;
  }

  stop() {
    this.#events = undefined;
    this.#servers.forEach((serve) => serve.close());
    this.#servers.clear();
  }

  /**
   * @param {OpenClawPluginApi} api
   * @param {{ sessionKey?: string, agentId?: string, runId: string, stream: string, data: Record<string, unknown> }} event
   */
  observe(api, event) {
    const { sessionKey = "" } = event;
    const agentId = agentOf(sessionKey) ?? event.agentId ?? "";
    const current = () => setting(host.situation(api, sessionKey, agentId));
    if (this.#conversations.observe(event, current)) this.#prepare(api, sessionKey, agentId);
  }

  /**
   * Returning nothing leaves the message to OpenClaw.
   * @param {OpenClawPluginApi} api
   * @param {PluginHookReplyDispatchEvent} event
   * @param {PluginHookReplyDispatchContext} context
   */
  async dispatch(api, event, context) {
    const { ctx } = event;
    const [sessionKey, text] = [ctx.CommandTargetSessionKey ?? event.sessionKey, ctx.CommandBody ?? ""];
    if (!sessionKey) return;
    if (!text.trimStart().startsWith("/")) return this.#conversations.expect(sessionKey, text, event.runId);
    // These commands can move a conversation to another thread without a turn.
    if (/^\s*\/codex/i.test(text)) this.#conversations.get(sessionKey).thread = undefined;
    if (!/btw|side/i.test(text) || !host.isAuthorizedCommand(api, event, context.cfg)) return;

    try {
      const reply = await this.#reply(api, event, context, sessionKey);
      if (!reply) return;
      const queuedFinal = context.dispatcher.sendFinalReply(reply);
      context.recordProcessed("completed", { reason: "btw" });
      context.markIdle("message_completed");
      return { handled: true, queuedFinal, counts: context.dispatcher.getQueuedCounts() };
    } catch (error) {
      api.logger.info(`btw: the built-in answers, because ${error instanceof Error ? error.message : error}`);
    }
  }

  /**
   * The reply to a command, or nothing if it is not ours. Throws the reason if the built-in should answer.
   * @param {OpenClawPluginApi} api
   * @param {PluginHookReplyDispatchEvent} event
   * @param {PluginHookReplyDispatchContext} context
   * @param {string} sessionKey
   */
  async #reply(api, event, context, sessionKey) {
    const { ctx } = event;
    const agentId = agentOf(sessionKey) ?? ctx.AgentId;
    if (!agentId) throw new Error("the conversation's agent is not known");
    const serve = this.#serve(api, context.cfg, agentId);
    const command = await serve.call("side.parse", { text: ctx.CommandBody, botName: ctx.BotUsername });
    if (command.kind === "other") return;
    if (event.sendPolicy !== "allow" || event.suppressUserDelivery || event.shouldRouteToOriginating) {
      throw new Error("replies here do not go straight back to the sender");
    }
    // OpenClaw keeps a reply out of the history only if it has a question.
    if (command.kind === "usage") return { text: command.text, btw: { question: "/btw" } };

    const hasToolPolicy = event.toolsAllow || ctx.ConversationToolPolicy;
    const blocked = hasToolPolicy ? "the message has a tool policy" : host.pluginObstacle();
    if (blocked) throw new Error(blocked);
    const { situation, child } = this.#child(api, sessionKey, agentId);
    const [login, images] = await Promise.all([host.login(api, situation), host.images(api, event)]);
    await serve.call("account.login", login);

    const inFlight = { prompt: this.#conversations.pendingPrompt(sessionKey) };
    const params = { ...child, runId: randomUUID(), question: command.question, images, inFlight };
    // A channel's result reaches only that chat, so nothing of it is broadcast. For a Gateway client's, OpenClaw shows
    // an event with a `sessionKey` only to those who may see that session.
    const events = ctx.GatewayClientScopes ? this.#events : undefined;
    if (!events) Promise.resolve(context.onReplyStart?.()).catch(() => {});
    const address = { runId: event.runId ?? params.runId, sessionKey, agentId };
    const result = await ask(serve, params, context.abortSignal, (update) => {
      try {
        events?.emit("delta", { ...address, ...update }, { scope: "operator.read" });
      } catch {
        // OpenClaw refuses a very large event. The result has all of the text.
      }
    });

    this.#conversations.get(sessionKey).askedAt = Date.now();
    this.#prepare(api, sessionKey, agentId);
    return { text: result.text, btw: { question: command.question }, isError: result.isError };
  }

  /**
   * Which child to fork for a conversation. Throws if there must be none.
   * @param {OpenClawPluginApi} api
   * @param {string} sessionKey
   * @param {string} agentId
   */
  #child(api, sessionKey, agentId) {
    const situation = host.situation(api, sessionKey, agentId);
    const { thread } = this.#conversations.get(sessionKey);
    const blocked = obstacle(situation);
    if (blocked) throw new Error(blocked);
    if (!thread) throw new Error("no Codex turn of this conversation has been seen since the Gateway started");
    if (thread.setting !== setting(situation))
      throw new Error("the conversation was reset or changed since its last turn");
    return { situation, child: { threadId: thread.id, config: threadConfig(situation.config) } };
  }

  /**
   * @param {OpenClawPluginApi} api
   * @param {string} sessionKey
   * @param {string} agentId
   */
  #prepare(api, sessionKey, agentId) {
    const { askedAt = 0 } = this.#conversations.get(sessionKey);
    if (api.pluginConfig?.prepare === false || Date.now() - askedAt > IN_USE_MS) return;
    const prepare = async () =>
      this.#servers.get(agentId)?.call("side.prepare", this.#child(api, sessionKey, agentId).child);
    // Without a prepared child the next question forks its own, and reports whatever is wrong.
    setTimeout(() => prepare().catch(() => {}), PREPARE_DELAY_MS).unref();
  }

  /**
   * @param {OpenClawPluginApi} api
   * @param {OpenClawConfig} cfg
   * @param {string} agentId
   */
  #serve(api, cfg, agentId) {
    let serve = this.#servers.get(agentId);
    if (!serve?.alive) {
      serve = new Serve(String(api.pluginConfig?.command ?? "btw"), host.environment(api, cfg, agentId));
      this.#servers.set(agentId, serve);
    }
    return serve;
  }
}
