// Loaded into OpenCode for one run. It shares the ACP connection on the standard streams, to put
// each tool call to the gate and to tell how each response ended. The launch defines SETTINGS.
import { Database } from "bun:sqlite";

/** @type {{env: Record<string, string | null>, keepServers: boolean, servers: string[], lock: string}} */
const { env, keepServers, servers, lock } = SETTINGS;

/** @type {Map<string, (result: {decision?: string, systemMessage?: string}) => void>} */
const waiting = new Map();
/** @type {Map<string, string>} The texts of the current response, by part. */
const texts = new Map();
let requests = 0;
let partial = "";

/** @param {object} message */
function send(message) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

const decoder = new TextDecoder();

/** @param {Buffer} bytes */
function receive(bytes) {
  const lines = (partial + decoder.decode(bytes, { stream: true })).split("\n");
  partial = lines.pop() ?? "";
  for (const line of lines.filter((line) => line.includes('"id":"longrein-'))) {
    const { id, result } = JSON.parse(line);
    waiting.get(id)?.(result ?? { decision: "deny" });
    waiting.delete(id);
  }
}

/** OpenCode calls an MCP tool `SERVER_TOOL`. @param {string} tool @returns {string} */
function nameOf(tool) {
  const plain = (/** @type {string} */ name) => `${name.replace(/[^\w-]/g, "_")}_`;
  const matching = servers.filter((name) => tool.startsWith(plain(name)));
  const server = matching.sort((a, b) => b.length - a.length)[0];
  return server ? `mcp__${server}__${tool.slice(plain(server).length)}` : tool;
}

/** Only the database's main file is kept, and a run that is killed would leave it behind its log. */
function checkpoint() {
  try {
    using database = new Database(process.env.OPENCODE_DB);
    database.run("PRAGMA wal_checkpoint(PASSIVE)");
  } catch {
    // It is busy, and the next checkpoint serves.
  }
}

/** @param {{type: string, properties: any}} event */
function report({ type, properties: { sessionID: sessionId, part, status, error } }) {
  if (type === "session.status" && status.type === "retry") {
    send({ method: "_longrein/retry", params: { sessionId, reason: status.message } });
  } else if (type === "session.error") {
    const status = error?.name === "ProviderAuthError" ? 401 : error?.data?.statusCode;
    send({ method: "_longrein/error", params: { sessionId, reason: `${error?.name}`, status } });
  } else if (type !== "message.part.updated") {
    return;
  } else if (part.type === "step-start") {
    texts.clear();
    checkpoint();
    send({ method: "_longrein/request", params: { sessionId } });
  } else if (part.type === "text") {
    texts.set(part.id, part.text);
  } else if (part.type === "step-finish") {
    const { reason, tokens, cost } = part;
    const text = [...texts.values()].join("");
    send({ method: "_longrein/response", params: { sessionId, reason, tokens, cost, text } });
    checkpoint();
  }
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Longrein = async () => ({
  async config(config) {
    delete config.agent.build.permission[lock];
    // OpenCode has found its folders by now, and what it starts must find the caller's.
    for (const name of Object.keys(env).filter((name) => name.startsWith("XDG_"))) {
      if (env[name] === null) delete process.env[name];
      else process.env[name] = env[name];
    }
    if (keepServers) servers.push(...Object.keys(config.mcp ?? {}));
    else config.mcp = {};
  },
  async event({ event }) {
    report(event);
  },
  async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
    // Listening any sooner would take the first request away from OpenCode.
    if (requests === 0) process.stdin.on("data", receive);
    const id = `longrein-${++requests}`;
    const answer = new Promise((resolve) => waiting.set(id, resolve));
    const params = { sessionId: sessionID, toolUseId: callID, toolName: nameOf(tool), toolInput: args };
    send({ id, method: "_longrein/call", params });
    const { decision, systemMessage } = await answer;
    if (decision === "deny") throw new Error(systemMessage);
    checkpoint();
  },
  async "shell.env"(_, output) {
    for (const [name, value] of Object.entries(env)) output.env[name] = value ?? undefined;
  },
  // Left in, a cut response would be continued, and the answer would lack its start.
  async "experimental.chat.messages.transform"(_, { messages }) {
    const whole = messages.filter(
      ({ info, parts }) => info.finish !== "unknown" || parts.some(({ type }) => type === "tool"),
    );
    messages.splice(0, messages.length, ...whole);
  },
});
