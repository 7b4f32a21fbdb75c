// Runs inside pi: adds our MCP server, gates each tool call and reports what happens.
import { gate, report } from "./bridge.mjs"
import run from "./run.mjs"

// A headless run has these in its stream.
const REPORTED = ["agent_start", "agent_settled", "message_end", "tool_execution_start", "tool_execution_end"]

export default function (pi) {
  const [command, ...args] = run.mcp
  // Without `direct`, the model reaches the tools only by writing scripts. A proposed GitHub write
  // waits inside the tool for the human, hence the timeout.
  pi.registerMcpServer("gz", { command, args, exposure: "direct", timeout: 24 * 3600 })

  pi.on("session_start", (_, context) => {
    report({ type: "session_start", id: context.sessionManager.getSessionId() })
  })
  for (const name of run.interactive ? REPORTED : []) {
    pi.on(name, (event) => {
      if (["user", "assistant", undefined].includes(event.message?.role)) report(event)
    })
  }

  pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
    const { verdict, reason } = await gate({ type: "tool_call", toolCallId, toolName, input }, context.signal)
    if (verdict === "allow") return
    if (verdict !== "ask") return { block: true, reason }
    const allowed = await context.ui.confirm(`Allow ${toolName}?`, describe(input), { signal: context.signal })
    report({ type: "answered", allowed })
    if (!allowed) return { block: true, reason: "The user denied this." }
  })
}

// The human decides on this text, so nothing in it may move the cursor or hide what follows.
function describe(input) {
  const lines = Object.entries(input).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value, null, 2)}`,
  )
  const spell = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
  return lines.join("\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spell)
}
