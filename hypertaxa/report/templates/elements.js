// Building the page. Text enters it through `element` and `svgElement` alone, and never as HTML.

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const isPresent = (child) => child !== null && child !== undefined && child !== false;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(isPresent));
  return node;
}

function svgElement(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(isPresent));
  return node;
}

const link = (text, onclick) => element("button", { className: "link", onclick }, text);

const formatted = (options) => new Intl.NumberFormat("en", options).format;
const twoDigits = formatted({ maximumSignificantDigits: 2 });
const wholePercent = formatted({ style: "percent" });

// As `percent` in profile/phrases.py: a share that is not quite none or all is never rounded to either.
function percent(share) {
  const text = wholePercent(share);
  return share > 0 && share < 1 ? ({ "0%": "<1%", "100%": ">99%" }[text] ?? text) : text;
}

const NUMBERS = {
  count: formatted({ maximumFractionDigits: 0 }),
  number: formatted({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 }),
  seconds: formatted({ minimumFractionDigits: 2, maximumFractionDigits: 2 }),
  score: formatted({ minimumFractionDigits: 3, maximumFractionDigits: 3 }),
  share: percent,
  p: (value) => (value > 0 && value < 0.001 ? value.toExponential(1) : twoDigits(value)),
};
const counted = (count, noun, plural = `${noun}s`) => `${NUMBERS.count(count)} ${count === 1 ? noun : plural}`;

// As `shortened` in lettering.py.
const brief = (label) => (label.length > 44 ? `${label.slice(0, 29)}…${label.slice(-14)}` : label);

const FONT_FAMILY = 'Arial, Helvetica, "Liberation Sans", sans-serif';
const ruler = document.createElement("canvas").getContext("2d");

function widest(texts, font = "12px") {
  ruler.font = `${font} ${FONT_FAMILY}`;
  return Math.max(0, ...texts.map((text) => ruler.measureText(text).width));
}
