// From values to pixels, and the ticks that name them.

/**
 * Round ticks that cover the values and zero.
 * @param {number[]} values
 * @param {number} most About how many ticks there is room for.
 * @returns {{ticks: {value: number, text: string}[], share: (value: number) => number}} `share` is from 0 to 1.
 */
export function amountScale(values, most) {
  const [least, greatest] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (greatest - least || 1) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * (1 - 1e-9));
  const first = Math.floor(least / step);
  const last = Math.max(first + 1, Math.ceil(greatest / step));
  const notation = step >= 1e15 || step < 1e-5 ? "scientific" : step >= 1000 ? "compact" : "standard";
  const { format } = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 6 });
  const ticks = Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step || 0);
  return {
    ticks: ticks.map((value) => ({ value, text: format(value) })),
    share: (value) => (value / step - first) / (last - first),
  };
}

/** A month counts as one unit, so that months are evenly spaced. Other times are in UTC. @param {string} iso */
export function timeOf(iso) {
  if (iso.length === 7) return 12 * Number(iso.slice(0, 4)) + Number(iso.slice(5));
  return Date.parse(iso.includes("T") ? `${iso}Z` : iso);
}

/** A date for an axis. @param {string} iso */
export function timeText(iso) {
  if (iso.includes("T")) return iso.slice(0, 16).replace("T", " ");
  const day = iso.length > 7 ? "numeric" : undefined;
  return new Date(iso).toLocaleDateString("en", { timeZone: "UTC", year: "numeric", month: "short", day });
}
