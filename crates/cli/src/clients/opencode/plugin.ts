// Written by `spill setup`, and removed by `spill setup --undo`.
//
// Hands opencode's large tool results to spill. On any trouble, a result stays as it is.
import { execFile } from "node:child_process";

const HOOK: readonly string[] = ["spill", "hook", "opencode"];
/** No result of this size is ever spilled, so it starts no process. */
const SMALL_BYTES = 0;
const PATIENCE_MS = 60_000;
const MAX_ANSWER_BYTES = 1 << 28;

interface Call {
  tool: string;
  callID: string;
  args: unknown;
}

/** The shell's result has `output` and `metadata`. An MCP server's has `content`. */
interface Result {
  output?: string;
  metadata?: unknown;
  content?: unknown[];
}

interface Hooks {
  "tool.execute.after": (call: Call, result: Result) => Promise<void>;
}

function ask(event: string, cwd: string): Promise<string> {
  return new Promise((resolve) => {
    const options = { cwd, timeout: PATIENCE_MS, maxBuffer: MAX_ANSWER_BYTES };
    const hook = execFile(HOOK[0], HOOK.slice(1), options, (error, answer) => {
      resolve(error ? "" : answer);
    });
    hook.stdin?.on("error", () => undefined).end(event);
  });
}

async function spill(call: Call, result: Result, directory: string): Promise<void> {
  const { output, metadata, content } = result;
  const text = call.tool === "bash" ? output : content && JSON.stringify(content);
  if (!text || Buffer.byteLength(text) <= SMALL_BYTES) return;
  const answer = await ask(JSON.stringify({ input: call, output: { output, metadata, content } }), directory);
  if (answer) Object.assign(result, JSON.parse(answer));
}

export const Spill = ({ directory }: { directory: string }): Promise<Hooks> =>
  Promise.resolve({
    "tool.execute.after": (call, result) => spill(call, result, directory).catch(() => undefined),
  });
