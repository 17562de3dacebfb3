// Numbers as text. They are worked on as digits, since the API sends as a string what a double cannot hold.

const PLAIN = /^(-?)(\d+)(?:\.(\d+))?$/;
const NAMES_A_LABEL = /(?:^|[\W_])(?:id|no|number|code|key|zip|postcode|year|yr|fy)$/i;
const SHOWN_DIGITS = 4;
const NOISY_DIGITS = 15;

/** @param {string} type A column's. */
export const isNumeric = (type) => type === "integer" || type === "decimal";

/** @param {unknown} value @returns {string} Every digit of it, with no exponent. */
export function exact(value) {
  if (typeof value !== "number")
    return typeof value === "object" && value ? JSON.stringify(value) : String(value ?? "");
  const [, sign, first, rest = "", power] = String(value).match(/^(-?)(\d)(?:\.(\d+))?e([+-]\d+)$/) ?? [];
  if (!power) return String(value);
  if (power < 0) return `${sign}0.${"0".repeat(-power - 1)}${first}${rest}`;
  return sign + (first + rest).padEnd(Number(power) + 1, "0");
}

/**
 * With thousands marked. It never rounds: the endless digits of a quotient are cut, and end in "…".
 * @param {unknown} value
 * @param {number} [places] Zeros fill the fraction to this length.
 */
export function figure(value, places = 0) {
  const [, sign, whole, fraction = ""] = exact(value).match(PLAIN) ?? [];
  if (whole === undefined) return exact(value);
  const kept = SHOWN_DIGITS + (whole === "0" ? fraction.search(/[1-9]/) : 0);
  const isEndless = typeof value === "number" && (whole + fraction).replace(/^0+/, "").length >= NOISY_DIGITS;
  const shown = isEndless && fraction.length > kept ? `${fraction.slice(0, kept)}…` : fraction.padEnd(places, "0");
  return `${sign}${whole.replace(/\B(?=(\d{3})+$)/g, ",")}${shown && `.${shown}`}`;
}

/**
 * How to write a result's column: figures line up at the decimal mark, and ids and years stay as they are.
 * @param {{name: string, type: string}} column
 * @param {unknown[]} values
 * @returns {(value: unknown) => string}
 */
export function writerFor({ name, type }, values) {
  const isLabel = NAMES_A_LABEL.test(name) || /[a-z]I[Dd]$/.test(name);
  if (!isNumeric(type) || (type === "integer" && isLabel)) return exact;
  const longest = values.reduce((most, value) => Math.max(most, exact(value).match(PLAIN)?.[3]?.length ?? 0), 0);
  // JSON drops the last zero of 12.50, and most figures with a fraction are money.
  const places = longest === 1 ? 2 : Math.min(longest, SHOWN_DIGITS);
  return (value) => figure(value, places);
}

/**
 * For a label on a chart, where the table beside it has every digit.
 * @param {number} value
 * @param {{unit?: string | null, isCompact?: boolean}} [look] Compact is as in 1.2M.
 */
export function rounded(value, { unit, isCompact } = {}) {
  const size = Math.abs(value);
  let digits = { maximumSignificantDigits: 3 };
  if (size >= 100) digits = { maximumFractionDigits: 0 };
  if (isCompact) digits = { notation: "compact", maximumSignificantDigits: 3 };
  const text = size.toLocaleString("en", digits);
  const isSign = /^\p{Sc}$/u.test(unit ?? "");
  const after = /^(?:%| \w+)$/.test(unit ?? "") ? unit : "";
  return `${value < 0 ? "−" : ""}${isSign ? unit : ""}${text}${after}`;
}

/** A reward is tiny on a large table, so it keeps two digits wherever they begin. @param {number} reward */
export function score(reward) {
  return exact(Number(reward.toPrecision(2)));
}

/** Rounded down, so that no answer looks surer than it is. @param {number} share */
export function percent(share) {
  return `${Math.floor(share * 100 + 1e-9)}%`;
}
