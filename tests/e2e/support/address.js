// Addresses that stay free while their owner is down.
import { once } from "node:events";
import { createServer } from "node:net";

// A port that the kernel picks could go to another socket between two runs. So each test process
// takes a loopback address of its own, and ports below the kernel's range.
const HOST = [127, 1 + (process.pid >> 16), (process.pid >> 8) & 255, process.pid & 255].join(".");
let nextPort = 21_000;

/** A HOST:PORT that nothing listens on, and that no other call returns. */
export async function reserveAddress() {
  for (;;) {
    const port = nextPort++;
    const server = createServer();
    try {
      await once(server.listen(port, HOST), "listening");
      await once(server.close(), "close");
      return `${HOST}:${port}`;
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}

/** An IPv4 HOST:PORT as the options of `listen()` and `connect()`. */
export function splitAddress(address) {
  const [host, port] = address.split(":");
  return { host, port: Number(port) };
}
