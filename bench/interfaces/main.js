// @ts-check
// Times the daemon through each interface, at two sizes. See docs/interfaces.md.
import { parseArgs } from "node:util";
import { printScene } from "./report.js";
import { connections } from "./scene-connections.js";
import { history } from "./scene-history.js";
import { large } from "./scene-large.js";
import { replays } from "./scene-replays.js";
import { resources } from "./scene-resources.js";
import { perform } from "./stage.js";

/** @type {Record<string, import("./stage.js").Scene>} */
const SCENES = { resources, history, large, connections, replays };

/** @returns {never} */
function usage() {
  const names = Object.keys(SCENES).join(" | ");
  console.error(`usage: node bench/interfaces/main.js [--json] [--scale FACTOR] [${names}]...`);
  process.exit(2);
}

function parseOptions() {
  try {
    const { values, positionals } = parseArgs({
      options: { json: { type: "boolean" }, scale: { type: "string", default: "1" } },
      allowPositionals: true,
    });
    const names = positionals.length > 0 ? positionals : Object.keys(SCENES);
    return { json: values.json, scale: Number(values.scale), names };
  } catch {
    return usage();
  }
}

const { json, scale, names } = parseOptions();
if (!(scale >= 0.1) || !names.every((name) => Object.hasOwn(SCENES, name))) usage();

/** @type {import("./report.js").Result[]} */
const results = [];
for (const name of names) {
  const scene = SCENES[name];
  const size = Math.round((scene.size * scale) / 10);
  const runs = [await perform(scene, size), await perform(scene, 10 * size)];
  const result = { scene: name, unit: scene.unit, runs };
  results.push(result);
  if (!json) printScene(result);
}
if (json) console.log(JSON.stringify(results));
