// What the service writes for programs, in the words of a page.

const SIGNS = [
  [/\bis not null\b/gi, "is not blank"],
  [/\bis null\b/gi, "is blank"],
  [/\bnot in\b/gi, "is none of"],
  [/(?<!is none of )\bin(?= *\()/gi, "is one of"],
  [/ *(?:!=|<>) */g, " is not "],
  [/ *>= */g, " is at least "],
  [/ *<= */g, " is at most "],
  [/ *> */g, " is over "],
  [/ *< */g, " is under "],
  [/ *= */g, " is "],
  [/ *\* */g, " × "],
  [/ *\/ */g, " ÷ "],
  [/\b(?:and|or|not|true|false)\b/gi, (word) => word.toLowerCase()],
  [/(?<=\d)\.0\b/g, ""],
];
const REFERENCE = /\{\{\s*\w+\(\s*['"]([^'"]+)['"]\s*\)\s*\}\}/g;
const GUARD = /\b(?:coalesce|nullif)\(\s*(\w+)\s*,\s*(?:0|false)\s*\)/gi;
const NOT_FLAGGED = /\bnot +(\w*?)_*(?<![a-z])is_(\w+)/gi;
const LITERAL = /('(?:[^']|'')*')/;

/** A model's name, such as `customer__segment` or `metric_time__month`, as it is said. @param {string} name */
export function spoken(name) {
  const words = name.replace(/^metric_time__/, "").replace(/^metric_time$/, "date");
  return words.replace(/_+/g, " ").replace(/\b(\w+) \1\b/g, "$1");
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A condition or a formula in words.
 * @param {string} sql
 * @returns {string | null} Null if it has a part that words would garble, such as a function or a subquery.
 */
export function inWords(sql) {
  const parts = String(sql)
    .replace(REFERENCE, "$1")
    .replace(GUARD, "$1")
    .replace(NOT_FLAGGED, "$1 is not $2")
    .split(LITERAL);
  const code = parts.filter((_, at) => at % 2 === 0).join(" ");
  if (/\b(?:case|select|interval|like)\b|::|\|\||\{\{|\b(?!(?:in|and|or|not)\b)\w+ *\(/i.test(code)) return null;
  const said = (part) =>
    SIGNS.reduce((text, [sign, words]) => text.replace(sign, words), part.replaceAll('"', "").replace(/\w+/g, spoken));
  return parts
    .map((part, at) => (at % 2 ? `“${part.slice(1, -1).replaceAll("''", "'")}”` : said(part)))
    .join("")
    .trim();
}

/** A message without the ids and the advice that only a program has use for. @param {string} message */
export function forPeople(message) {
  const sentences = message.replace(/ \((?:skill ')?[a-z]{2,3}_\w+'?\)/g, "").split(/(?<=\.) (?=[A-Z])/);
  const told = sentences.filter((sentence) => !/`\w[^`]*`/.test(sentence));
  return (told.length ? told : sentences).join(" ").replaceAll("`", "");
}

/** @param {string[]} items @returns {string} "a, b and c". */
export function listed(items) {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items.join("");
}
