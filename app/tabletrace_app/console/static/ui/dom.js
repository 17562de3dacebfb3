// Builds elements. A string is always a text node: nothing in the console parses HTML.

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */

const PROPERTIES = new Set(["value", "checked"]);

/**
 * @param {string} selector A tag and its classes, as in `div.card.padded`.
 * @param {...(Record<string, unknown> | Child)} rest Attributes, if any, then children. `on…` adds a listener.
 * @returns {HTMLElement}
 */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

/** The same for SVG. @type {(selector: string, ...rest: (Record<string, unknown> | Child)[]) => SVGElement} */
export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

/** Replaces an element's children. @template {Element} E @param {E} element @param {...Child} children @returns {E} */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && (child ?? "") !== ""));
  return element;
}

let lastId = 0;

/** @returns {string} An id that no other element has. */
export function newId() {
  return `element-${++lastId}`;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);
  // The children come first, since a select takes a value only once it has that option.
  fill(element, rest);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "class") element.classList.add(...[value].flat().filter(Boolean));
    else if (name === "style") Object.assign(element.style, value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  return element;
}
