// The client commands of `trestle` as child processes. A `server` is anything with a `url`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { clientEnvironment } from "./client.js";
import { TRESTLE } from "./daemon.js";
import { defer, temporaryFolder } from "./scope.js";
import { encode, send } from "./signed.js";
import { waitUntil } from "./wait.js";

export const nameOf = (arn) => arn.split("/")[1];
export const fromLines = (text) =>
  text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
export const words = (command) => (Array.isArray(command) ? command : command.split(" "));

/** Starts a command, given as words or as text to split at spaces. `stdout` and `stderr` grow. */
function start(server, command, env = {}, program = TRESTLE) {
  const child = spawn(program, words(command), {
    env: { ...clientEnvironment(server.url), LC_ALL: "C", ...env },
  });
  const run = { child, stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (run[stream] += text));
  }
  child.stdin.on("error", () => {}); // A command that stops early leaves input unread.
  child.on("close", (status, signal) => (run.status = status ?? signal));
  run.finished = async (status = 0) => {
    try {
      await waitUntil("the command has ended", () => run.status !== undefined);
    } finally {
      child.kill("SIGKILL");
    }
    assert.doesNotMatch(run.stderr, /Sanitizer|runtime error/);
    assert.equal(run.status, status, `trestle ${words(command).join(" ")}\n${run.stderr}`);
    return run;
  };
  return run;
}

/** Starts a command that runs until the test ends it. */
export function startFor(t, server, command) {
  const run = start(server, command);
  defer(t, () => run.child.kill("SIGKILL"));
  return run;
}

/** Runs a line of plain words on a terminal, whose screen is `stdout`. `typed` answers a question. */
export async function onTerminal(server, line, { typed, status } = {}) {
  const env = { SHELL: "/bin/sh", PROGRAM: TRESTLE };
  const run = start(server, ["-qec", `"$PROGRAM" ${line}`, "/dev/null"], env, "script");
  run.child.stdin.write(typed ?? "");
  return run.finished(status);
}

/** Runs a command to its end, and expects `status`. */
export function trestle(server, command, { input, env, status } = {}) {
  const run = start(server, command, env);
  run.child.stdin.end(input);
  return run.finished(status);
}

export async function json(server, command, options) {
  return JSON.parse((await trestle(server, [...words(command), "--json"], options)).stdout);
}

export async function fails(server, command, message, options) {
  const run = await trestle(server, command, { status: 1, ...options });
  assert.match(run.stderr, message);
  return run;
}

export function saved(t, content) {
  const path = join(temporaryFolder(t), "file");
  writeFileSync(path, content);
  return path;
}

/**
 * Passes requests on to the daemon, and counts them. `fate(n)` decides about the nth whose
 * operation starts with `watched`: "throttle" and "unavailable" refuse it, "lose" passes it on but
 * drops the reply, and "doubt" passes it on but answers 503. The result's `watched` counts those.
 */
export async function startRelay(t, daemon, fate = () => {}, watched = "Put") {
  const relay = { requests: 0, watched: 0 };
  const server = createServer(async (request, reply) => {
    const { method, url: path, headers } = request;
    const body = await buffer(request);
    relay.requests++;
    const verdict = path.includes(`/${watched}`) && (await fate(++relay.watched));
    const refuse = (status, __type, Message) =>
      reply.writeHead(status).end(encode({ __type, Message }));
    const unavailable = (text) => refuse(503, "ServiceUnavailableException", text);
    if (verdict === "throttle") return refuse(429, "ThrottlingException", "Rate exceeded");
    if (verdict === "unavailable") return unavailable("No majority. Nothing was stored.");
    const answer = await send(daemon, { method, path, headers, body });
    if (verdict === "lose") request.socket.destroy();
    else if (verdict === "doubt") unavailable("No majority. The outcome is unknown.");
    else reply.writeHead(answer.status).end(answer.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(relay, { url: `http://127.0.0.1:${server.address().port}` });
}
