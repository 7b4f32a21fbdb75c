// How a plugin inside an agent talks to its supervisor. run.mjs is written for each run.
import { spawn, spawnSync } from "node:child_process"
import run from "./run.mjs"

// Synchronous, so that events arrive in order and none is lost when the agent exits.
export function report(payload) {
  const [command, ...args] = run.hook
  const options = { input: JSON.stringify(payload), stdio: ["pipe", "ignore", "ignore"], timeout: 30_000 }
  return spawnSync(command, args, options).status === 0
}

// Resolves to { verdict: "allow" | "ask" | "deny", reason }. Whatever goes wrong is a denial.
export function gate(payload, signal) {
  return new Promise((resolve, reject) => {
    // A group of its own, so that giving up ends the hook too, which withdraws the request.
    const child = spawn("/bin/sh", ["-c", run.gate], { stdio: ["pipe", "pipe", "ignore"], detached: true })
    const giveUp = () => process.kill(-child.pid)
    const chunks = []
    signal?.addEventListener("abort", giveUp, { once: true })
    child.on("exit", () => signal?.removeEventListener("abort", giveUp))
    child.on("error", reject)
    child.on("close", (code) => (code === 0 ? resolve(Buffer.concat(chunks).toString()) : reject(code)))
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", reject)
    child.stdin.end(JSON.stringify(payload))
  })
    .then(JSON.parse)
    .catch(() => ({ verdict: "deny", reason: signal?.aborted ? "Interrupted." : run.broken }))
}
