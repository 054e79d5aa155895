"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const search = document.getElementById("search");
const severity = document.getElementById("severity");
const items = all(".finding, .row").map((element) => ({
  element,
  text: `${element.textContent.toLowerCase()} ${element.dataset.words ?? ""}`,
}));
const isFiltering = () => document.body.classList.contains("filtering");
const openedByFilter = new Set();

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const filtering = words.length > 0 || severity.value !== "";
  let shown = 0;
  for (const { element, text } of items) {
    const fits = (!severity.value || element.dataset.severity === severity.value) && words.every((word) => text.includes(word));
    element.hidden = !fits;
    shown += fits;
  }
  for (const section of all(".filtered")) {
    section.hidden = filtering && !section.querySelector(".finding:not([hidden]), .row:not([hidden])");
    if (filtering && section.open === false) {
      openedByFilter.add(section);
      section.open = true;
    } else if (!filtering && openedByFilter.delete(section) && !section.contains(document.activeElement)) {
      section.open = false;
    }
  }
  document.body.classList.toggle("filtering", filtering);
  document.getElementById("matches").textContent = filtering ? `${shown} of ${items.length} entries match.` : "";
}

// The URL's fragment holds either the filter, as #search=…&severity=…, or the id of an element.
function filterAndRecord() {
  filter();
  const state = new URLSearchParams([search, severity].filter(({ value }) => value).map(({ id, value }) => [id, value]));
  history.replaceState(null, "", `#${state}`);
}

function followAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const control of [search, severity]) control.value = state.get(control.id) ?? "";
  filter();
  const target = location.hash.length > 1 && document.getElementById(location.hash.slice(1));
  if (target) {
    for (let part = target.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
    (target.querySelector(":scope > summary") ?? target).focus({ preventScroll: true });
    target.scrollIntoView();
  } else if (isFiltering()) {
    search.focus();
  }
}

function step(direction) {
  const summaries = all(".finding:not([hidden]) > summary");
  const here = document.activeElement.closest(".finding")?.firstElementChild ?? document.activeElement;
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const next = summaries.filter((summary) => here.compareDocumentPosition(summary) & side).at(direction > 0 ? 0 : -1);
  const group = next?.closest(".group");
  if (group) group.open = true;
  next?.focus();
}

async function copy(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // Some viewers refuse the clipboard; the reader can still press Ctrl+C.
    getSelection().selectAllChildren(command);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

search.addEventListener("input", filterAndRecord);
severity.addEventListener("change", filterAndRecord);
addEventListener("hashchange", followAddress);

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});

document.addEventListener("click", ({ target }) => {
  const finding = target.closest(".finding > summary")?.parentElement;
  if (target.matches(".copy")) copy(target);
  else if (target.hash && target.hash === location.hash) followAddress();
  else if (finding && !isFiltering()) history.replaceState(null, "", finding.open ? "#" : `#${finding.id}`);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select");
  if (event.key === "Escape" && (typing || isFiltering())) {
    search.value = severity.value = "";
    filterAndRecord();
    if (typing) all(".finding > summary, #verdict")[0].focus({ preventScroll: true });
    else document.activeElement.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter" && event.target === search) {
    event.preventDefault();
    step(1);
  }
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = { "/": () => search.focus(), j: () => step(1), k: () => step(-1) }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

followAddress();
