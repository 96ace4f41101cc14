"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const form = byId("filters");
  if (!form) return;
  const rows = [...document.querySelectorAll(".list > details")].map((element) => ({ element, text: element.textContent.toLowerCase() }));
  // Last first, so that a box comes after the boxes that hang from it.
  const boxes = [...document.querySelectorAll("g[data-members]")].reverse();

  function apply() {
    const [verdict, host, kind, text] = ["verdict", "host", "kind", "text"].map((id) => byId(id).value);
    const words = text.toLowerCase().split(/\s+/);
    const shown = new Set();
    for (const row of rows) {
      const data = row.element.dataset;
      const matches = (!verdict || data.verdict === verdict) && (!kind || data.kind === kind) &&
        (!host || data.hosts.split(",").includes(host)) && words.every((word) => row.text.includes(word));
      row.element.hidden = !matches;
      if (matches) shown.add(row.element.id);
    }
    for (const box of boxes) {
      const lit = box.dataset.members.split(" ").some((id) => shown.has(id)) || box.querySelector(":scope > g[data-members]:not(.dim)");
      box.classList.toggle("dim", !lit);
    }
    for (const line of document.querySelectorAll("[data-row]")) line.hidden = !shown.has(line.dataset.row);
    for (const list of document.querySelectorAll(".list")) list.hidden = !list.querySelector(":is(.card, [data-row]):not([hidden])");
    byId("count").value = `${shown.size} of ${rows.length}`;
    byId("none").hidden = shown.size > 0;
  }

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.querySelector("main").addEventListener("click", (event) => {
    const row = byId(event.target.closest("a")?.getAttribute("href").slice(1));
    if (!row) return;
    if (row.hidden) {
      form.reset();
      apply();
    }
    row.open = true;
  });
  // A browser that goes back to the page fills the form in again.
  addEventListener("pageshow", apply);
  form.hidden = false;
})();
