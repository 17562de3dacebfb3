// The periods that a result lacks. A line drawn across one would show a figure that the data does not have.

const MOST_PERIODS = 2000;
const DAY = 86_400_000;

const monthNumber = (key) => 12 * Number(key.slice(0, 4)) + Number(key.slice(5, 7)) - 1;
const monthKey = (number) => `${Math.floor(number / 12)}-${String((number % 12) + 1).padStart(2, "0")}`;

/** How each kind of period is written and counted, and the lengths that it may have, the longest first. */
const KINDS = [
  { form: /^\d{4}-\d\d$/, number: monthNumber, key: monthKey, steps: [1] },
  { form: /^\d{4}-\d\d-01$/, number: monthNumber, key: (number) => `${monthKey(number)}-01`, steps: [12, 3, 1] },
  {
    form: /^\d{4}-\d\d-\d\d$/,
    number: (key) => Date.parse(key) / DAY,
    key: (number) => new Date(number * DAY).toISOString().slice(0, 10),
    steps: [7, 1],
    areEvents: true,
  },
  {
    form: /^\d{4} Q[1-4]$/,
    number: (key) => 4 * Number(key.slice(0, 4)) + Number(key[6]) - 1,
    key: (number) => `${Math.floor(number / 4)} Q${(number % 4) + 1}`,
    steps: [1],
  },
  { form: /^\d{1,4}$/, number: Number, key: (number, like) => like.constructor(number), steps: [1], areEvents: true },
];

/**
 * Scattered days or years, as of matches or elections, are not a series with gaps.
 * @param {(string | number | null)[]} keys
 * @returns {(string | number)[] | null} Every period from the first to the last, or null if they are no such series.
 */
export function everyPeriod(keys) {
  const kind = KINDS.find(({ form }) => keys.every((key) => form.test(key)));
  const numbers = kind ? keys.map(kind.number) : [];
  if (numbers.length < 2 || !numbers.every((number, at) => !at || number > numbers[at - 1])) return null;
  const step = kind.steps.find((each) => numbers.every((number) => (number - numbers[0]) % each === 0));
  const length = (numbers.at(-1) - numbers[0]) / step + 1;
  if (length > (kind.areEvents ? 2 * keys.length : MOST_PERIODS)) return null;
  const given = new Map(numbers.map((number, at) => [number, keys[at]]));
  const all = Array.from({ length }, (_, at) => numbers[0] + at * step);
  return all.map((number) => given.get(number) ?? kind.key(number, keys[0]));
}
