// A DeepSeek Harness plug-in that asks autoloop's gate before every tool call. A throw blocks it.
import { connect } from "node:net";

function ask(call) {
  return new Promise((resolve, reject) => {
    const socket = connect(process.env.AUTOLOOP_GUARD);
    const chunks = [];
    socket.on("data", (chunk) => chunks.push(chunk));
    socket.on("end", () => resolve(Buffer.concat(chunks).toString()));
    socket.on("error", reject);
    socket.write(JSON.stringify({ tool_name: call.name, tool_input: call.arguments }) + "\n");
  });
}

export function apply(ctx) {
  ctx.on("tools/pre-execute", async (call, next) => {
    const { verdict, reason } = JSON.parse(await ask(call));
    return verdict === "allow" ? next() : { kind: "deny", reason: String(reason) };
  });
  ctx.provide("autoloopGate", {});
}
