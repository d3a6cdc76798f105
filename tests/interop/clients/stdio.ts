// Takes the official client through some steps with a stdio server. Usage: node stdio.ts MODE STEPS COMMAND...
import { writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, steps, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "interop", version: "1.0.0" },
  { capabilities: { sampling: {}, elicitation: {} }, versionNegotiation: { mode: mode as "legacy" | "auto" } },
);
client.setRequestHandler("sampling/createMessage", () => ({ model: "scripted", role: "assistant", content: { type: "text", text: "sampled" } }));
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
await client.connect(new StdioClientTransport({ command, args, env: process.env as Record<string, string>, stderr: "ignore" }));

const { tools } = await client.listTools();
const results: unknown[] = [];
let hasProgress = false;
for (const [name, input] of JSON.parse(steps)) {
  if (name === "WRITE") writeFileSync(input.path, input.text);
  else if (name === "SLEEP") await setTimeout(1000 * input);
  else {
    const failure = (error: Error) => ({ isError: true, content: [{ type: "text", text: error.message }] });
    results.push(await client.callTool({ name, arguments: input }, { onprogress: () => (hasProgress = true) }).catch(failure));
  }
}
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), tools, results, hasProgress }));
await client.close();
