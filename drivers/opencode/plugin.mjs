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

export const GzIa = async ({ client, directory }) => {
  let prefixes = [] // of the tools of the user's MCP servers, which have a dialog too
  const waiting = new Map() // gates, which an interrupted turn must give up
  const unasked = new Map() // commands that were left to the dialog, until it shows
  const allowed = new Set() // calls that gz-ia allowed, whose dialog we answer
  const asksInInbox = run.detached && run.mode === "supervised"
  let madeAutonomous = false // `run.mode` is only the mode that the run began in

  const hasDialog = (tool) =>
    Object.values(DIALOGS).flat().includes(tool) || prefixes.some((prefix) => tool.startsWith(prefix))

  async function ask(payload, sessionID) {
    const controller = new AbortController()
    waiting.set(controller, sessionID)
    const reply = await gate(payload, controller.signal)
    waiting.delete(controller)
    madeAutonomous = reply.madeAutonomous === true
    return { ...reply, interrupted: controller.signal.aborted }
  }

  async function pass(call, sessionID) {
    const { verdict, reason } = await ask(call, sessionID)
    if (verdict === "allow" && (asksInInbox || (call.dialog && run.mode === "supervised"))) allowed.add(call.id)
    if (verdict === "allow") return
    if (verdict !== "ask" || !call.dialog) throw new Error(reason)
    if (call.tool === "bash") unasked.set(call.id, call)
  }

  // False if the question is left to the dialog. Allowing a call does not cover a folder outside the worktree.
  async function answer(question) {
    const { id: permissionID, sessionID: id, permission, tool } = question
    let response = "once"
    if (!allowed.has(tool?.callID) || !hasDialog(permission)) {
      if (!asksInInbox && !madeAutonomous) return false
      const { verdict, interrupted } = await ask({ type: "permission", properties: question }, id)
      if (interrupted) return true
      if (verdict !== "allow") response = "reject"
    }
    const reply = { path: { id, permissionID }, body: { response } }
    return client.postSessionIdPermissionsPermissionId(reply).then(
      ({ error }) => !error,
      () => false,
    )
  }

  return {
    async config(config) {
      const theirs = Object.keys(config.mcp).filter((name) => name !== "gz")
      prefixes = theirs.map((name) => `${name.replace(/[^\w-]/g, "_")}_`)
      if (!report({ type: "ready" })) return
      if (run.mode === "readonly") for (const name of theirs) config.mcp[name].enabled = false
      applyMode(config, prefixes)
      if (run.resume) {
        const { id, ...body } = run.resume
        run.resume = null // this hook runs again when the settings are reloaded
        client.session.promptAsync({ path: { id }, body }) // not awaited: it waits for this hook to end
      }
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      // With --auto, a dialog would answer itself, even after a switch to supervised.
      const dialog = run.interactive && !run.detached && run.mode !== "autonomous" && hasDialog(tool)
      const servers = prefixes.filter((prefix) => tool.startsWith(prefix))
      const prefix = servers.length === 1 ? servers[0] : null
      allowed.delete(callID) // some models reuse ids
      await pass({ type: "tool", id: callID, tool, input: args, dialog, prefix, folder: directory }, sessionID)
    },

    // The last hook before a command starts. opencode shows no dialog for `> file` or `cd . > file`.
    async "shell.env"({ sessionID, callID }) {
      const call = unasked.get(callID)
      if (unasked.delete(callID)) await pass({ ...call, dialog: false, again: true }, sessionID)
    },

    async "chat.message"({ sessionID }, { parts }) {
      report({ type: "prompt", properties: { sessionID, parts: parts.filter((part) => !part.synthetic) } })
    },

    async event({ event }) {
      const { part, status, sessionID, permission, tool } = event.properties ?? {}
      if (event.type === "permission.asked" && permission === "bash") unasked.delete(tool?.callID)
      const mayAnswer = allowed.size || asksInInbox || madeAutonomous
      if (event.type === "permission.asked" && mayAnswer && (await answer(event.properties))) return
      if (part?.type === "tool" && isFinal(part)) allowed.delete(part.callID)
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

// Our agent arrives readonly. With no rules of its own, it follows the user's.
function applyMode(config, prefixes) {
  const agent = config.agent[run.agent]
  const global = patterns(config.permission)
  const promptFolder = { [`${run.folder}/*`]: "allow" }
  if (run.mode === "readonly") {
    agent.permission.read = global.read ?? "allow"
    agent.permission.external_directory = { "*": "deny", ...promptFolder }
    return
  }
  agent.permission = { external_directory: promptFolder, ...(run.interactive && { question: "allow" }) }
  if (run.mode === "supervised" && run.interactive) {
    // Subagents inherit no rules.
    config.agent.general ??= {}
    config.agent.explore ??= { permission: { edit: "deny" } }
    const names = [...Object.keys(DIALOGS), ...prefixes.map((prefix) => `${prefix}*`)]
    for (const each of Object.values(config.agent)) {
      each.permission = asking(names, global, patterns(each.permission))
    }
  }
}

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
