// The reader's choices. Each is text or null. Those that differ from their defaults are in the page's address, as
// #SECTION?NAME=VALUE, so that a link opens the same view and Back undoes a choice.

const choice = {};
const rules = new Map();
const followers = [];

// `initial()` gives the default, which also replaces any value that `allows` refuses. Both may read the choices that
// were defined earlier. When the reader changes one of `resetBy`, the choice goes back to its default.
function defineChoice(name, { initial = () => null, allows = (value) => true, resetBy = [] } = {}) {
  rules.set(name, { initial, allows, resetBy });
}

// A value that follows from other choices.
const deriveChoice = (name, compute) => defineChoice(name, { initial: compute, allows: () => false });

// Calls `draw` at the start, and whenever one of the named choices changes.
function follow(names, draw) {
  followers.push({ names, draw });
}

function settle(wanted, { byReader }) {
  const changed = new Set();
  for (const [name, { initial, allows, resetBy }] of rules) {
    const reset = byReader && !(name in wanted) && resetBy.some((other) => changed.has(other));
    const asked = name in wanted ? wanted[name] : byReader && !reset ? choice[name] : null;
    const value = isPresent(asked) && allows(String(asked)) ? String(asked) : initial();
    if (value !== choice[name]) changed.add(name);
    choice[name] = value;
  }
  for (const follower of followers) {
    if (!follower.hasRun || follower.names.some((name) => changed.has(name))) follower.draw();
    follower.hasRun = true;
  }
  reflectChoices();
}

// With `replace`, Back passes over the view that is left: for the steps of typing a word.
function choose(wanted, { replace = false, section = currentSection() } = {}) {
  for (const name of Object.keys(wanted)) if (!rules.has(name)) defineChoice(name);
  const focused = document.activeElement;
  settle(wanted, { byReader: true });
  const address = addressOf(section);
  if (replace || address === location.href) return history.replaceState({}, "", address);
  rememberFocus(focused);
  history.pushState({}, "", address);
}

function addressOf(section) {
  const unusual = [...rules].filter(([name, { initial }]) => choice[name] !== initial());
  const query = new URLSearchParams(unusual.map(([name]) => [name, choice[name]])).toString();
  const address = new URL(location.href);
  address.hash = section + (query && `?${query}`);
  return address.href;
}

function readAddress() {
  const [section, ...query] = location.hash.slice(1).split("?");
  return { section, wanted: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

const controlsOf = (name) => all("[data-choice]").filter((control) => control.dataset.choice === name);
const yesOrNo = (holds) => (holds ? "yes" : "no");

// The rule of a choice that has only its controls: a select, a checkbox, or buttons.
function ruleOfControls(name) {
  const [control] = controlsOf(name);
  if (control.type === "checkbox") {
    return { initial: () => yesOrNo(control.defaultChecked), allows: (value) => ["yes", "no"].includes(value) };
  }
  const options = () => [...(control.options ?? controlsOf(name))];
  return {
    initial: () => (options().find((option) => option.defaultSelected) ?? options()[0])?.value ?? null,
    allows: (value) => options().some((option) => option.value === value),
  };
}

function connectControls() {
  for (const control of all("[data-choice]")) {
    const name = control.dataset.choice;
    if (!rules.has(name)) defineChoice(name, ruleOfControls(name));
    const value = () => (control.type === "checkbox" ? yesOrNo(control.checked) : control.value);
    control.addEventListener(control.matches("button") ? "click" : "change", () => choose({ [name]: value() }));
  }
  for (const name of followers.flatMap(({ names }) => names)) if (!rules.has(name)) defineChoice(name);
}

function reflectChoices() {
  for (const control of all("[data-choice]")) {
    const value = choice[control.dataset.choice];
    if (control.matches("button")) control.ariaPressed = control.value === value;
    else if (control.type === "checkbox") control.checked = value === "yes";
    else control.value = value;
  }
  for (const node of all("[data-chosen]")) node.textContent = choice[node.dataset.chosen];
  for (const node of all("[data-when]")) {
    const [, name, not, value] = node.dataset.when.match(/^(\w+)(!?)=(.*)$/s);
    node.hidden = (choice[name] === value) === Boolean(not);
  }
}
