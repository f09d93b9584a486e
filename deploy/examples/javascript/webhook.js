// Books each order once, however often it is delivered. Its subscriber must send WITH_METADATA.
//   node webhook.js HOST PORT LEDGER_FILE
import { appendFileSync, fsyncSync, ftruncateSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** @typedef {{ Data: { detail: { id: string } }, SystemMetadata: Record<string, string> }} Event */

// The event's id is stored in the same write as its effect, so a crash cannot part them. With a
// database, use one transaction and a unique column.
const [host, port, path] = process.argv.slice(2);
const ledger = openSync(path, "a+");
const stored = readFileSync(ledger);
ftruncateSync(ledger, stored.lastIndexOf("\n") + 1); // A line that a crash cut short.
const lines = stored.toString().split("\n").slice(0, -1);
const seen = new Set(lines.map((line) => JSON.parse(line).eventId));

/** @param {unknown} body */
function parse(body) {
  return /** @type {Event[]} */ ([body].flat()).map((event) => ({
    eventId: event.SystemMetadata["aws:EventId"],
    orderId: event.Data.detail.id,
  }));
}

const server = createServer(async (request, reply) => {
  const orders = await json(request).then(parse).catch(console.error);
  if (!orders) return void reply.writeHead(400).end();
  for (const { eventId, orderId } of orders) {
    const isNew = !seen.has(eventId);
    if (isNew) appendFileSync(ledger, `${JSON.stringify({ eventId, orderId })}\n`);
    seen.add(eventId);
    console.log(isNew ? "booked" : "dropped", orderId);
  }
  fsyncSync(ledger);
  reply.end(); // Only now: a 200 tells Trestle that it need not send these again.
});
server.listen(Number(port), host, () => console.log("listening"));
