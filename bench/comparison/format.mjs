// Figures as text.

/** Three significant digits, or all of a whole part. */
export function number(value) {
  if (value === undefined) return "-";
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en-US", digits);
}

/** Rounded down, so that a ratio that falls short never reads as its target. */
export const ratio = (value) => `${(Math.floor(value * 100 + 1e-9) / 100).toFixed(2)}×`;

export function target({ times, above, atMost }, unit) {
  if (atMost !== undefined) return `at most ${atMost} ${unit}`;
  return times ? `${times}×` : `above ${above}×`;
}

export function machine({ cores, cpu, memory_gib, file_system, system }) {
  return `${cores} cores of ${cpu}, ${memory_gib} GiB, ${file_system}, ${system}`;
}

export const versions = (all) =>
  Object.entries(all)
    .map((entry) => entry.join(" "))
    .join(", ");
