// Joins OpenClaw's hooks to btw.

import { randomUUID } from "node:crypto";

import { parseAgentSessionKey } from "openclaw/plugin-sdk/routing";

import { admit, hasMcpServers } from "./admission.js";
import { launchOf } from "./codex.js";
import { withoutImages } from "./conversations.js";
import { grantsOf } from "./grants.js";
import { hasGuards, relayGuards } from "./guards.js";
import { imagesOf } from "./images.js";
import { loginOf } from "./login.js";
import { ask } from "./question.js";
import { responder } from "./requests.js";
import { isAuthorizedCommand, senderOf } from "./sender.js";
import { fingerprint, situationOf } from "./situation.js";
import { saveThreads, stateOf, threadOf } from "./state.js";
import { btwProgram, checkVersion, isKnownVersion } from "./support.js";

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
/** @import { PluginHookReplyDispatchContext, PluginHookReplyDispatchEvent } from "openclaw/plugin-sdk/core" */
/** @import { AgentEvent } from "./conversations.js" */
/** @import { Situation } from "./situation.js" */
/** @import { State } from "./state.js" */

/** For this long after a question, a conversation counts as one where /btw is in use. */
const IN_USE_MS = 10 * 60_000;
/** Lets OpenClaw deliver a reply before a fork competes with it. */
const PREPARE_DELAY_MS = 30;
/** btw drops a prepared child after a minute. */
const RENEWAL_MS = 45_000;

/** @param {unknown} error */
const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

export class Dispatcher {
  #api;
  /** @type {State["events"]} */
  #events;

  /** @param {OpenClawPluginApi} api */
  constructor(api) {
    this.#api = api;
  }

  get #state() {
    return stateOf(this.#api);
  }

  /** @param {State["events"]} events */
  start(events) {
    this.#state.events = this.#events = events;
  }

  stop() {
    // On a reload, the next copy may have started already.
    if (this.#state.events !== this.#events) return;
    this.#state.events = undefined;
    this.#state.servers.retireAll();
  }

  /** @param {AgentEvent} event */
  observe(event) {
    const { sessionKey = "" } = event;
    if (!isKnownVersion(this.#api.runtime.version)) return;
    try {
      const hasMoved = this.#state.conversations.observe(event, () => {
        const situation = this.#situation(sessionKey, event.agentId);
        this.#warmUp(situation).catch(() => {});
        return {
          fingerprint: fingerprint(situation),
          grantsFor: (message) => grantsOf(situation, senderOf(message, situation)),
        };
      });
      if (!hasMoved) return;
      saveThreads(this.#api);
      this.#prepare(sessionKey, PREPARE_DELAY_MS);
    } catch (error) {
      this.#api.logger.warn(`btw: cannot follow ${sessionKey}, because ${reasonOf(error)}`);
    }
  }

  /**
   * Returning nothing leaves the message to OpenClaw.
   * @param {PluginHookReplyDispatchEvent} event
   * @param {PluginHookReplyDispatchContext} context
   */
  async dispatch(event, context) {
    const { ctx } = event;
    const [sessionKey, text] = [ctx.CommandTargetSessionKey ?? event.sessionKey, ctx.CommandBody ?? ""];
    if (!sessionKey) return;
    const { conversations } = this.#state;
    // These commands can move a conversation to another thread without a turn.
    if (/^\s*\/codex/i.test(text)) {
      conversations.get(sessionKey).thread = undefined;
      saveThreads(this.#api);
    }
    // Any other message can start a turn, a skill's command too.
    if (!/^\s*\/(btw|side)\b/i.test(text)) return conversations.expect(sessionKey, event);

    try {
      checkVersion("OpenClaw", this.#api.runtime.version);
      if (!isAuthorizedCommand(this.#api, event, context.cfg)) return;
      const reply = await this.#reply(event, context, this.#situation(sessionKey, ctx.AgentId));
      if (!reply) return;
      const queuedFinal = context.dispatcher.sendFinalReply(reply);
      context.recordProcessed("completed", { reason: "btw" });
      context.markIdle("message_completed");
      return { handled: true, queuedFinal, counts: context.dispatcher.getQueuedCounts() };
    } catch (error) {
      this.#api.logger.info(`btw: left to the built-in, because ${reasonOf(error)}`);
    }
  }

  /**
   * The reply to a command, or nothing if it is not ours. Throws the reason if it is left to the built-in.
   * @param {PluginHookReplyDispatchEvent} event
   * @param {PluginHookReplyDispatchContext} context
   * @param {Situation} situation
   */
  async #reply(event, context, situation) {
    const message = { text: event.ctx.CommandBody, botName: event.ctx.BotUsername };
    const command = await this.#serve(situation).call("side.parse", message);
    if (command.kind === "other") return;
    if (event.sendPolicy !== "allow" || event.suppressUserDelivery || event.shouldRouteToOriginating) {
      throw new Error("replies here do not go straight back to the sender");
    }
    // OpenClaw keeps a reply out of the history only if it has a question.
    if (command.kind === "usage") return { text: command.text, btw: { question: "/btw" } };

    const ended = new AbortController();
    const signal = AbortSignal.any([ended.signal, context.abortSignal ?? ended.signal]);
    const run = { runId: `btw-${randomUUID()}`, situation, sender: senderOf(event, situation), signal };
    const { text, isError } = await this.#answer(command.question, run, event, context).finally(() => ended.abort());

    this.#state.conversations.get(situation.sessionKey).question = { event: withoutImages(event), at: Date.now() };
    this.#prepare(situation.sessionKey, PREPARE_DELAY_MS);
    return { text, isError, btw: { question: command.question } };
  }

  /**
   * @param {string} question
   * @param {import("./requests.js").Run} run
   * @param {PluginHookReplyDispatchEvent} event
   * @param {PluginHookReplyDispatchContext} context
   */
  async #answer(question, run, event, context) {
    const { runId, situation, sender, signal } = run;
    const { sessionKey, agentId, stateDir } = situation;
    const images = await imagesOf(event, stateDir);
    const child = await this.#child(situation, sender, () => relayGuards(run));

    // A channel's result reaches only that chat, so nothing of it is broadcast. For a Gateway client's, OpenClaw shows
    // an event with a `sessionKey` only to those who may see that session.
    const isFromClient = Boolean(event.ctx.GatewayClientScopes);
    if (!isFromClient) Promise.resolve(context.onReplyStart?.()).catch(() => {});
    const address = { runId: event.runId ?? runId, sessionKey, agentId };
    /** @param {object} update */
    const stream = (update) => {
      try {
        if (isFromClient) this.#state.events?.emit("delta", { ...address, ...update }, { scope: "operator.read" });
      } catch {
        // OpenClaw refuses a very large event. The result has all of the text.
      }
    };
    const inFlight = { prompt: this.#state.conversations.freshPrompt(sessionKey) };
    const respond = responder(this.#api, run, child);
    return ask(child.serve, { ...child.spec, runId, question, images, inFlight }, { signal, respond, stream });
  }

  /**
   * What to ask for, and a server that is logged in to fork it. Throws the reason if the built-in must answer.
   * @param {Situation} situation
   * @param {import("./sender.js").Sender} sender
   * @param {() => object} [openRelay] Called if the child has tools that other plugins guard.
   */
  async #child(situation, sender, openRelay) {
    const known = await threadOf(this.#api, situation.sessionKey);
    const { thread, grants } = await admit(this.#api, situation, sender, known);
    const login = await loginOf(this.#api, situation);
    const relay = grants.native && hasGuards(situation) ? openRelay?.() : undefined;
    const serve = this.#serve(situation, grants.native);
    const config = await serve.call("openclaw.setUp", { situation, grants, login, relay });
    return { serve, login, spec: { threadId: thread.id, config: { ...config, service_tier: thread.serviceTier } } };
  }

  /**
   * Where /btw is in use, has a child ready for whoever asked last, and keeps it ready while the main task runs.
   * @param {string} sessionKey
   * @param {number} delay
   */
  #prepare(sessionKey, delay) {
    const conversation = this.#state.conversations.get(sessionKey);
    const { question } = conversation;
    clearTimeout(conversation.preparation);
    if (this.#api.pluginConfig?.prepare === false || !question || Date.now() - question.at > IN_USE_MS) return;
    const prepare = async () => {
      if (!this.#state.events) return;
      const situation = this.#situation(sessionKey, question.event.ctx.AgentId);
      // A relay belongs to one question, so a guarded child cannot be forked ahead.
      if (hasGuards(situation)) return;
      if (conversation.running) this.#prepare(sessionKey, RENEWAL_MS);
      const { serve, spec } = await this.#child(situation, senderOf(question.event, situation));
      await serve.call("side.prepare", spec);
    };
    // Without a prepared child the next question forks its own, and reports whatever is wrong.
    conversation.preparation = setTimeout(() => prepare().catch(() => {}), delay).unref();
  }

  /**
   * @param {string} sessionKey
   * @param {string | undefined} routedAgentId For a key that names no agent.
   */
  #situation(sessionKey, routedAgentId) {
    const agentId = parseAgentSessionKey(sessionKey)?.agentId ?? routedAgentId;
    if (!agentId) throw new Error("the conversation's agent is not known");
    return situationOf(this.#api, sessionKey, agentId);
  }

  /**
   * Does ahead what would slow the first question down. btw is small, and starts no Codex until it needs one.
   * @param {Situation} situation
   */
  async #warmUp(situation) {
    if (this.#api.pluginConfig?.prepare !== false) this.#serve(situation);
    await hasMcpServers(situation);
  }

  /** @param {Situation} situation */
  #serve(situation, hasNativeTools = true) {
    const program = String(this.#api.pluginConfig?.command ?? btwProgram(this.#api.rootDir ?? ""));
    return this.#state.servers.get(program, launchOf(situation, hasNativeTools), situation.session.authProfileOverride);
  }
}
