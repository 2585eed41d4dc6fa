// Moving about the page: the menu, Back and Forward, and where the focus goes.

const bar = document.querySelector(".bar");
const READING_LINE = 60; // A section is being read once its top is within this many pixels of the bar.

function currentSection() {
  const line = bar.offsetHeight + READING_LINE;
  return all("main > section").findLast((section) => section.getBoundingClientRect().top < line)?.id ?? "top";
}

function markCurrentSection() {
  const current = currentSection() === "top" ? all("main > section")[0].id : currentSection();
  for (const anchor of all("nav a")) anchor.ariaCurrent = anchor.hash === `#${current}` ? "location" : null;
}

function showSection(id) {
  const section = byId(id);
  section?.scrollIntoView();
  section?.querySelector(":scope > h2")?.focus({ preventScroll: true });
}

function showMenu(isOpen) {
  byId("menu").ariaExpanded = isOpen;
  byId("sections").classList.toggle("open", isOpen);
}

// What had the focus in each entry of the history, when the reader left it.
const focusedWhenLeft = new Map();

function rememberFocus(node) {
  const entry = `${performance.timeOrigin} ${focusedWhenLeft.size}`;
  focusedWhenLeft.set(entry, node);
  history.replaceState({ entry }, "");
}

function openAddress({ scroll }) {
  const { section, wanted } = readAddress();
  settle(wanted, { byReader: false });
  if (scroll && section) showSection(section);
  markCurrentSection();
}

function goToSearch() {
  choose({}, { section: "search" });
  showSection("search");
  const input = document.querySelector("#search input");
  input.focus({ preventScroll: true });
  input.select();
}

function onClick(event) {
  const anchor = event.target.closest("a[href^='#']");
  if (!event.target.closest("#menu")) showMenu(false);
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  choose({}, { section: anchor.hash.slice(1) });
  showSection(anchor.hash.slice(1));
}

function onKey(event) {
  if (event.key === "Escape" && byId("menu").ariaExpanded === "true") {
    showMenu(false);
    byId("menu").focus();
  }
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select")) {
    event.preventDefault();
    goToSearch();
  }
}

function connectNavigation() {
  const measureBar = () => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
  measureBar();
  new ResizeObserver(measureBar).observe(bar);
  byId("find").onclick = goToSearch;
  byId("menu").onclick = () => showMenu(byId("menu").ariaExpanded !== "true");
  addEventListener("click", onClick);
  addEventListener("keydown", onKey);
  addEventListener("scroll", markCurrentSection);
  // The browser scrolls back by itself. An address that was typed has no state, and has no place to go back to.
  addEventListener("popstate", ({ state }) => {
    openAddress({ scroll: state === null });
    focusedWhenLeft.get(state?.entry)?.focus({ preventScroll: true });
  });
}
