// Runs inside pi: adds our MCP server, gates each tool call and reports what happens.
import { writeSync } from "node:fs"
import { gate, report } from "./bridge.mjs"
import run from "./run.mjs"

// A headless run has these in its stream.
const REPORTED = ["agent_start", "agent_settled", "message_end", "tool_execution_start", "tool_execution_end"]
const DIALOG_FRAME = 16 // rows
const USUAL_TOOLS = ["read", "bash", "edit", "write"]

export default function (pi) {
  const [command, ...args] = run.mcp
  // Without `direct`, the model reaches the tools only by writing scripts. A proposed GitHub write
  // waits inside the tool for the human, hence the timeout.
  pi.registerMcpServer("gz", { command, args, exposure: "direct", timeout: 24 * 3600 })

  pi.on("session_start", ({ reason }, context) => {
    const messages = context.sessionManager.getEntries().flatMap((entry) => entry.message ?? [])
    if (run.resumed && reason === "startup" && !messages.length) {
      // pi would go on in an empty conversation, knowing nothing of the task. The other agents fail.
      writeSync(2, "No conversation found to resume\n")
      process.exit(1)
    }
    if (run.tools && messages.length) restoreTools(pi, messages)
    report({ type: "session_start", id: context.sessionManager.getSessionId() })
  })
  // --append-system-prompt would drop the user's APPEND_SYSTEM.md.
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.toolkits = run.instructions
  })
  for (const name of run.interactive ? REPORTED : []) {
    pi.on(name, (event) => {
      if (["user", "assistant", undefined].includes(event.message?.role)) report(event)
    })
  }

  pi.on("tool_call", async ({ toolCallId: id, toolName: tool, input }, context) => {
    const { signal, cwd: folder } = context
    const description = describe(input)
    const dialog = run.interactive && !run.detached && run.mode !== "autonomous" && fits(description)
    const { verdict, reason } = await gate({ type: "tool", id, tool, input, dialog, folder }, signal)
    if (verdict === "allow") return
    if (verdict !== "ask") return { block: true, reason }
    report({ type: "asking", id, tool, input })
    const allowed = await context.ui.confirm(`Allow ${tool}?`, description, { signal })
    report({ type: "answered", allowed })
    if (!allowed) return { block: true, reason: "The user denied this." }
  })
}

// pi resumes with the tools that the conversation last had, so a readonly run would take them for good.
function restoreTools(pi, messages) {
  const active = pi.getActiveTools()
  if (active.some((name) => name !== "read" && USUAL_TOOLS.includes(name))) return
  const removed = messages.flatMap((message) => message.toolsRemoved ?? []).map((tool) => tool.name)
  // The user's list either names the tools, or changes the usual ones with +name and -name.
  const chosen = [pi.getSettings().defaultTools ?? USUAL_TOOLS].flat()
  const changesUsual = chosen.length && chosen.every((entry) => /^[+-]/.test(entry))
  const tools = new Set([...active, ...removed, ...(changesUsual ? USUAL_TOOLS : [])])
  for (const entry of [...chosen, ...run.tools].map(String)) {
    if (entry.startsWith("-")) tools.delete(entry.slice(1))
    else tools.add(entry.replace(/^\+/, ""))
  }
  pi.setActiveTools([...tools])
}

// The human decides on this text, so nothing in it may move the cursor or hide what follows.
function describe(input) {
  const lines = Object.entries(input).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value, null, 2)}`,
  )
  const spell = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
  return lines.join("\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spell)
}

// pi's dialog does not scroll. What it would cut off, gz-ia asks about instead.
function fits(description) {
  const { rows = 24, columns = 80 } = process.stdout
  const heights = description.split("\n").map((line) => 1 + Math.floor(line.length / (0.8 * columns)))
  return heights.reduce((sum, height) => sum + height) + DIALOG_FRAME <= rows
}
