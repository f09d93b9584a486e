// @ts-check
// A scene's two runs side by side, as a Markdown table.

/** @typedef {{scene: string, unit: string, runs: import("./stage.js").Run[]}} Result */

/** @param {number} [value] */
const figure = (value) => value?.toLocaleString("en", { maximumSignificantDigits: 3 }) ?? "";

/** @param {Result} result */
export function printScene({ scene, unit, runs: [small, large] }) {
  const sizes = [small, large].map(({ size }) => size.toLocaleString("en"));
  const rows = [
    [
      `${scene}, by ${unit}`,
      ...sizes.map((size) => `${size}: ms`),
      "Growth",
      ...sizes.map((size) => `${size}: daemon's CPU`),
    ],
    ...Object.keys(large.steps).map((step) => {
      const [few, many] = [small.steps[step], large.steps[step]];
      const growth = `${(many.ms / few.ms).toFixed(1)}×`;
      const cpu = [few.daemon_cpu_ms, many.daemon_cpu_ms].map(figure);
      return [step, figure(few.ms), figure(many.ms), growth, ...cpu];
    }),
  ];
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  const rule = widths.map((width, i) => (i > 0 ? ":" : "-").padStart(width, "-"));
  for (const row of rows.toSpliced(1, 0, rule)) {
    const cells = row.map((cell, i) => (i > 0 ? cell.padStart(widths[i]) : cell.padEnd(widths[i])));
    console.log(`| ${cells.join(" | ")} |`);
  }
  console.log();
}
