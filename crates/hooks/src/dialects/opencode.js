
// longrein's guard, written by `longrein hooks install`. OpenCode has no hooks of its own, so this
// plugin runs the commands above as Claude Code would.
import { spawn } from "node:child_process";

/**
 * Runs the hooks of one event. It throws if one of them fails.
 * @param {string} event
 * @param {{cwd: string}} payload
 * @returns {Promise<any[]>} What each hook replied.
 */
function run(event, payload) {
  const input = JSON.stringify({ sender: "opencode", hook_event_name: event, ...payload });
  const handlers = (CONFIG.hooks?.[event] ?? []).flatMap((group) => group.hooks);
  const replies = handlers.map(({ command, timeout }) => {
    const options = { cwd: payload.cwd, timeout: timeout * 1000, killSignal: "SIGKILL" };
    const hook = spawn("/bin/sh", ["-c", command], options);
    const [output, errors] = [[], []];
    hook.stdout.on("data", (bytes) => output.push(bytes));
    hook.stderr.on("data", (bytes) => errors.push(bytes));
    hook.stdin.on("error", () => {}).end(input);
    return new Promise((resolve, reject) => {
      const fail = () => reject(new Error(`${Buffer.concat(errors)}` || "the guard failed"));
      hook.on("error", fail).on("exit", (_, signal) => signal && fail());
      hook.on("close", (code) => (code === 0 ? resolve(`${Buffer.concat(output)}`) : fail()));
    }).then((reply) => JSON.parse(reply.trim() || "{}").hookSpecificOutput ?? {});
  });
  return Promise.all(replies);
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const LongreinGuard = async ({ directory }) => {
  /** @param {{tool: string, sessionID: string, callID: string}} call @param {object} args */
  const payload = ({ tool, sessionID, callID }, args) => ({
    cwd: directory,
    session_id: sessionID,
    tool_use_id: callID,
    tool_name: tool,
    tool_input: args,
  });
  return {
    async "tool.execute.before"(call, { args }) {
      for (const reply of await run("PreToolUse", payload(call, args))) {
        if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason);
        Object.assign(args, reply.updatedInput);
      }
    },
    async "tool.execute.after"(call, result) {
      const tool_response = { output: result.output, exit: result.metadata?.exit };
      const replies = run("PostToolUse", { ...payload(call, call.args), tool_response });
      for (const { additionalContext } of await replies.catch(() => [])) {
        if (additionalContext) result.output += `\n\n${additionalContext}`;
      }
    },
  };
};
