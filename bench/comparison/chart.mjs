// The ratios to the best peer as an SVG bar chart, on a logarithmic scale.
import * as format from "./format.mjs";

const [WIDTH, LEFT, RIGHT, TOP, STEP, BAR] = [1160, 400, 790, 100, 26, 16];
const [MET, SHORT, INK, FAINT] = ["#2166ac", "#e08214", "#1f2328", "#656d76"];

const escaped = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const text = (x, y, content, more = "") => `<text x="${x}" y="${y}" ${more}>${escaped(content)}</text>`;
const rectangle = (x, y, width, height, fill) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${fill}"/>`;

const wanted = ({ target }) => target.times ?? target.above;

/** Powers of two that hold 1, every ratio and every target. */
function makeScale(verdicts) {
  const values = verdicts.flatMap((each) => [Math.max(each.best.ratio, 0.001), wanted(each)]);
  const low = Math.floor(Math.log2(Math.min(1, ...values)));
  const high = Math.ceil(Math.log2(Math.max(2, ...values)));
  const place = (value) => (Math.max(Math.log2(value), low) - low) / (high - low);
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, i) => 2 ** (low + i)),
    x: (value) => Math.round(LEFT + (RIGHT - LEFT) * place(value)),
  };
}

function drawTick(value, { x }, bottom) {
  const label = value < 1 ? `1/${1 / value}` : `${value}×`;
  return [
    rectangle(x(value), TOP, 1, bottom - TOP, value === 1 ? INK : "#d8dee4"),
    text(x(value), TOP - 8, label, `text-anchor="middle" fill="${FAINT}"`),
  ];
}

function drawVerdict(verdict, { x }, y) {
  const { title, unit, figure, best, met } = verdict;
  const [from, to] = [x(1), x(best.ratio)].sort((a, b) => a - b);
  const figures = `${format.number(figure)} ${unit}; ${best.peer} ${format.number(best.figure)}`;
  return [
    text(LEFT - 14, y + 4, title, 'text-anchor="end"'),
    rectangle(from, y - BAR / 2, Math.max(1, to - from), BAR, met ? MET : SHORT),
    rectangle(x(wanted(verdict)) - 1, y - BAR / 2 - 3, 3, BAR + 6, INK),
    text(RIGHT + 66, y + 4, format.ratio(best.ratio), 'text-anchor="end" font-weight="bold"'),
    text(RIGHT + 78, y + 4, figures, `fill="${FAINT}"`),
  ];
}

const LEGEND = [
  [rectangle(20, 46, 14, 14, MET), text(40, 58, "target met")],
  [rectangle(130, 46, 14, 14, SHORT), text(150, 58, "short")],
  [rectangle(210, 44, 3, 18, INK), text(220, 58, "target")],
];

export function toSvg({ machine, versions, rows }) {
  const verdicts = rows.flatMap((row) => row.verdicts ?? []).filter((each) => each.best);
  const scale = makeScale(verdicts);
  const bottom = TOP + STEP * verdicts.length + 6;
  const height = bottom + 60;
  const title = "How many times as good Trestle is as the best peer";
  const shapes = [
    `<title>${title}</title>`,
    rectangle(0, 0, WIDTH, height, "#fff"),
    text(20, 32, title, 'font-size="18" font-weight="bold"'),
    LEGEND,
    scale.ticks.map((value) => drawTick(value, scale, bottom)),
    verdicts.map((each, i) => drawVerdict(each, scale, TOP + 3 + STEP * (i + 0.5))),
    text(20, bottom + 26, format.versions(versions), `fill="${FAINT}"`),
    text(20, bottom + 44, format.machine(machine), `fill="${FAINT}"`),
  ];
  const size = `width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}"`;
  const style = `font-family="sans-serif" font-size="13" fill="${INK}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${style}>\n${shapes.flat(2).join("\n")}\n</svg>\n`;
}
