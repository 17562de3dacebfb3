// Names cut to fit, so that they can still be told apart.

import { clipped } from "../ui/wording.js";

/**
 * Where cutting the ends would make names alike, each keeps its start and the part from where it differs.
 * @param {string[]} names
 * @param {number} most Characters.
 * @returns {string[]}
 */
export function shortened(names, most) {
  const cut = names.map((name) => (name.length > most ? clipped(name, most - 1) : name));
  return names.map((name, place) => {
    const twins = names.filter((other, at) => other !== name && cut[at] === cut[place]);
    if (!twins.length) return cut[place];
    const head = name.slice(0, Math.floor(most / 3));
    const room = most - head.length - 1;
    const differs = Math.max(...twins.map((other) => sharedStart(name, other)));
    const word = name.lastIndexOf(" ", differs) + 1;
    const start = Math.min(name.length - room, differs - word < room - 2 ? word : differs - Math.floor(room / 2));
    const whole = name.indexOf(" ", start - 1) + 1;
    const tail = name.slice(whole > start && whole <= word ? whole : start);
    return `${head}…${tail.length > room ? clipped(tail, room - 1) : tail}`.toWellFormed();
  });
}

function sharedStart(one, other) {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}
