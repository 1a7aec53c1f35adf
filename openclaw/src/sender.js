// Who sent a message and where, in the fields by which OpenClaw chooses tools, runs guards and routes approvals.

import { resolveCommandAuthorization } from "openclaw/plugin-sdk/command-auth-native";
import { resolveGroupSessionKey } from "openclaw/plugin-sdk/session-store-runtime";

/** @import { OpenClawPluginApi, PluginHookReplyDispatchEvent } from "openclaw/plugin-sdk/core" */
/** @import { Situation } from "./situation.js" */

/** @typedef {ReturnType<typeof senderOf>} Sender */

/**
 * @param {PluginHookReplyDispatchEvent} event
 * @param {Situation} situation
 */
export function senderOf({ ctx, toolsAllow }, { config, session, sessionKey }) {
  const command = resolveCommandAuthorization({ ctx, cfg: config, commandAuthorized: ctx.CommandAuthorized });
  const channel = (ctx.OriginatingChannel ?? ctx.Provider ?? ctx.Surface)?.toLowerCase();
  const messageTo = ctx.OriginatingTo ?? command.to;
  const nativeChannelId = ctx.NativeChannelId ?? ctx.ChatId;
  const policyKey = ctx.RuntimePolicySessionKey ?? sessionKey;
  return {
    sessionKey: policyKey,
    runSessionKey: policyKey === sessionKey ? undefined : sessionKey,
    messageChannel: channel,
    messageProvider: channel,
    agentAccountId: ctx.AccountId,
    chatType: /** @type {"direct" | "group" | "channel" | undefined} */ (ctx.ChatType),
    messageTo,
    messageThreadId: ctx.MessageThreadId ?? ctx.TransportThreadId,
    nativeChannelId,
    currentChannelId: nativeChannelId ?? messageTo,
    currentMessagingTarget: messageTo,
    groupId: resolveGroupSessionKey(ctx)?.id ?? session.groupId,
    groupChannel: ctx.GroupChannel ?? ctx.GroupSubject ?? session.groupChannel,
    groupSpace: ctx.GroupSpace ?? session.space,
    memberRoleIds: ctx.MemberRoleIds,
    senderId: ctx.SenderId ?? command.senderId,
    senderName: ctx.SenderName,
    senderUsername: ctx.SenderUsername,
    senderE164: ctx.SenderE164,
    senderIsOwner: command.senderIsOwner,
    approvalReviewerDeviceId: ctx.ApprovalReviewerDeviceId,
    conversationToolPolicy: ctx.ConversationToolPolicy,
    runtimeToolAllowlist: toolsAllow,
  };
}

/**
 * Where OpenClaw sends an approval that this sender's question needs.
 * @param {Sender} sender
 */
export const approvalRoute = (sender) => ({
  turnSourceChannel: sender.messageChannel,
  turnSourceTo: sender.currentMessagingTarget ?? sender.currentChannelId,
  turnSourceAccountId: sender.agentAccountId,
  turnSourceThreadId: sender.messageThreadId,
});

/**
 * Whether the built-in would take this message as a command from this sender.
 * @param {OpenClawPluginApi} api
 * @param {PluginHookReplyDispatchEvent} event
 * @param {Situation["config"]} cfg
 */
export function isAuthorizedCommand(api, { ctx }, cfg) {
  const source = { cfg, surface: ctx.Surface ?? ctx.Provider ?? "", commandSource: ctx.CommandSource };
  return (
    ctx.CommandAuthorized &&
    api.runtime.channel.commands.shouldHandleTextCommands(source) &&
    resolveCommandAuthorization({ ctx, cfg, commandAuthorized: true }).isAuthorizedSender
  );
}
