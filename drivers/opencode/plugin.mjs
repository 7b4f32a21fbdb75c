// Runs inside opencode: puts the run's mode in force, gates each tool call and reports what happens.
import { gate, report } from "./bridge.mjs"
import run from "./run.mjs"

const REPORTED = /^(session\.(created|updated|status|error)|permission\.(asked|replied))$/
// The permissions that opencode has a dialog for, and the tools that ask for them.
const DIALOGS = {
  edit: ["edit", "write", "apply_patch"],
  bash: ["bash"],
  webfetch: ["webfetch"],
  websearch: ["websearch"],
}

export const GzIa = async ({ client }) => {
  let servers = []
  const waiting = new Map()
  const hasDialog = (tool) =>
    run.interactive && (Object.values(DIALOGS).flat().includes(tool) || servers.some((s) => tool.startsWith(s)))

  return {
    async config(config) {
      const theirs = Object.keys(config.mcp).filter((name) => name !== "gz")
      servers = theirs.map((name) => `${name.replace(/[^\w-]/g, "_")}_`)
      if (!report({ type: "ready" })) return
      const agent = config.agent[run.agent]
      const global = rulesOf(config)
      if (run.mode === "readonly") {
        for (const name of theirs) config.mcp[name].enabled = false
        agent.permission.read = global.read ?? "allow"
      } else {
        agent.permission = run.interactive ? { question: "allow" } : {}
      }
      agent.permission.external_directory = {
        ...(run.mode === "readonly" && { "*": "deny" }),
        [`${run.folder}/*`]: "allow", // a long prompt is there
      }
      if (run.mode === "supervised" && run.interactive) {
        // Subagents inherit no rules.
        config.agent.general ??= {}
        config.agent.explore ??= { permission: { edit: "deny" } }
        const names = [...Object.keys(DIALOGS), ...servers.map((server) => `${server}*`)]
        for (const each of Object.values(config.agent)) each.permission = asking(names, global, rulesOf(each))
      }
      if (run.resume) {
        const { id, ...body } = run.resume
        run.resume = null // this hook runs again when the settings are reloaded
        client.session.promptAsync({ path: { id }, body }) // not awaited: it waits for this hook to end
      }
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const call = { type: "tool", id: callID, tool, input: args, dialog: hasDialog(tool) }
      const controller = new AbortController()
      waiting.set(controller, sessionID)
      const { verdict, reason } = await gate(call, controller.signal)
      waiting.delete(controller)
      if (verdict !== "allow" && !(verdict === "ask" && call.dialog)) throw new Error(reason)
    },

    async "chat.message"({ sessionID }, { parts }) {
      report({ type: "prompt", properties: { sessionID, parts: parts.filter((part) => !part.synthetic) } })
    },

    async event({ event }) {
      const { part, status, sessionID } = event.properties ?? {}
      if (status?.type === "idle") for (const [each, id] of waiting) if (id === sessionID) each.abort()
      if (REPORTED.test(event.type) || (event.type === "message.part.updated" && isFinal(part))) report(event)
    },
  }
}

const isFinal = (part) =>
  part.type === "step-finish" ||
  (part.type === "text" && part.time?.end) ||
  (part.type === "tool" && ["completed", "error"].includes(part.state.status))

const patterns = (rule) => (typeof rule === "string" ? { "*": rule } : (rule ?? {}))
const rulesOf = (holder) => patterns(holder.permission)

// The last rule that matches wins, so these go at the end. What the user denies stays denied.
function asking(names, global, own) {
  const rules = Object.entries(own).filter(([name]) => !names.includes(name))
  for (const name of names) {
    const merged = { ...patterns(global[name] ?? global["*"]), ...patterns(own[name] ?? own["*"]) }
    const strict = Object.entries(merged).map(([key, action]) => [key, action === "deny" ? "deny" : "ask"])
    const rule = { "*": "ask", ...Object.fromEntries(strict) }
    rules.push([name, Object.keys(rule).length > 1 ? rule : rule["*"]]) // some take no patterns
  }
  return Object.fromEntries(rules)
}
