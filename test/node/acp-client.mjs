// An ACP client built on the official SDK alone: node acp-client.mjs COMMAND ARGS...
// In the current folder it runs a task and accepts its draft, cancels a second task, and prints what it saw as JSON.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const [command, ...args] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
const seen = { answer: "", updates: [], questions: [], stops: [] };
const { session } = methods.agent;
let onText = () => {};

await client({ name: "typescript-sdk" })
  .onNotification(methods.client.session.update, ({ params: { update } }) => {
    seen.updates.push(update.sessionUpdate);
    if (update.sessionUpdate === "agent_message_chunk") {
      seen.answer += update.content.text;
      onText();
    }
  })
  .onRequest(methods.client.session.requestPermission, ({ params: { toolCall, options } }) => {
    const diffs = toolCall.content.filter((item) => item.type === "diff");
    seen.questions.push({
      title: toolCall.title,
      diffs: diffs.map((diff) => ({ ...diff, disk: readFileSync(diff.path, "utf8") })),
    });
    return { outcome: { outcome: "selected", optionId: options.find((o) => o.kind === "allow_once").optionId } };
  })
  .connectWith(ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (ctx) => {
    await ctx.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
    const { sessionId } = await ctx.request(session.new, { cwd: process.cwd(), mcpServers: [] });
    /** @param {string} text */
    const prompt = async (text) => {
      const { stopReason } = await ctx.request(session.prompt, { sessionId, prompt: [{ type: "text", text }] });
      seen.stops.push(stopReason);
    };
    await prompt("Fix the greeting");
    onText = () => {
      onText = () => {};
      void ctx.notify(session.cancel, { sessionId });
    };
    await prompt("Rewrite everything");
  });

agent.stdin.end();
[process.exitCode] = await once(agent, "exit");
console.log(JSON.stringify(seen));
