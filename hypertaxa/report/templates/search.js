// Finding organisms by what a reader types, and the box in which that is done.

const FIRST_MATCHES = 8;
const MORE_MATCHES = 100;

// Punctuation counts for nothing, so that "K12" finds "K-12", and a label finds its organism as the page prints it.
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function searchable(text) {
  const words = wordsOf(text);
  return { words, letters: words.join("") };
}

let searchIndex = null;

function buildSearchIndex() {
  const ownFirst = new Set([...marked, ...data.organisms.keys()]);
  return Array.from(ownFirst, (row) => {
    const id = data.organisms[row];
    const name = data.names[row] || id;
    const classes = classifying.map((level) => level.classes[row] ?? "").join(" ");
    return {
      row,
      id,
      name: searchable(name),
      label: searchable(label(row)),
      everything: searchable(`${label(row)} ${classes}`),
    };
  });
}

// The rows of the organisms that match, the best first.
function findOrganisms(typed) {
  searchIndex ??= buildSearchIndex();
  const query = searchable(typed);
  // One letter is an initial, as in "E. coli". Inside a word it would match nearly anything.
  const holdsWord = ({ words, letters }, word) =>
    /^\p{Script=Latin}$/u.test(word) ? words.some((other) => other.startsWith(word)) : letters.includes(word);
  const holdsAll = (text) => query.words.every((word) => holdsWord(text, word));
  const abbreviates = ({ words }) => query.words.slice(0, 2).every((word, index) => words[index]?.startsWith(word));
  const exactTests = [({ id }) => id === typed.trim(), ({ id }) => id.toLowerCase() === typed.trim().toLowerCase()];
  const wordTests = [
    ({ name, label }) => name.letters === query.letters || label.letters === query.letters,
    ({ name }) => name.letters.startsWith(query.letters),
    ({ name, label }) => abbreviates(name) && holdsAll(label),
    ({ label }) => label.letters.includes(query.letters),
    ({ label }) => holdsAll(label),
    ({ everything }) => holdsAll(everything),
  ];
  const tests = query.words.length ? [...exactTests, ...wordTests] : exactTests;
  return [...new Set(tests.flatMap((test) => searchIndex.filter(test)))].map(({ row }) => row);
}

// Makes <div data-picker="NAME"> a search box that sets the choice NAME to an organism's id.
function connectPicker(container) {
  const name = container.dataset.picker;
  if (!rules.has(name)) defineChoice(name, { allows: (organism) => positions.has(organism) });
  const input = element("input", { type: "search", placeholder: "Name, id or class", autocomplete: "off" });
  const matches = element("div", { className: "matches" });
  const status = element("small", { role: "status" });
  container.append(element("label", { className: "field" }, `${container.dataset.label} `, input, " ", status), matches);
  let found = [];
  let isPicking = false;
  let hasTyped = false;

  function pick(organism, options) {
    isPicking = true;
    choose({ [name]: organism }, options);
    isPicking = false;
    markPicked();
  }

  function markPicked() {
    for (const button of matches.querySelectorAll("[value]")) button.ariaPressed = button.value === choice[name];
  }

  function offer(count) {
    const buttons = found.slice(0, count).map((row) => {
      const organism = data.organisms[row];
      return element("button", { value: organism, onclick: () => pick(organism) }, label(row));
    });
    const showMore = () => {
      offer(count + MORE_MATCHES);
      matches.children[count].focus();
    };
    const rest = found.length - count;
    matches.replaceChildren(...buttons, ...(rest > 0 ? [link(`and ${NUMBERS.count(rest)} more`, showMore)] : []));
    markPicked();
  }

  input.oninput = () => {
    found = findOrganisms(input.value);
    const summary = found.length ? counted(found.length, "match", "matches") : "No organism matches.";
    status.textContent = input.value.trim() && summary;
    offer(FIRST_MATCHES);
    const before = location.hash;
    pick(data.organisms[found[0]] ?? null, { replace: hasTyped });
    hasTyped ||= location.hash !== before;
  };
  input.onblur = () => (hasTyped = false);
  follow([name], () => {
    if (isPicking) return;
    input.value = choice[name] ?? "";
    status.textContent = "";
    matches.replaceChildren();
    hasTyped = false;
  });
}
