// Building elements. A string is only ever added as text, so a label cannot become markup.

/** `h("a.button", { href, onclick }, "text", ...)`. The attributes are optional; false and null are left out. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

let ids = 0;
export const newId = () => `id${++ids}`;

/** On a touch screen, focus in a text field brings up a keyboard that hides half the page. */
export const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;
