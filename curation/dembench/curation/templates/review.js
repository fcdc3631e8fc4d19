"use strict";
const byId = (id) => document.getElementById(id);
const clips = [...document.querySelectorAll(".clip")];
const ties = [...document.querySelectorAll(".tie")];
const keyOf = (id, other) => JSON.stringify([id, other || ""].sort());
// Each decision is its kind, an id, another id or "", and a note.
const decisions = new Map(JSON.parse(byId("export").dataset.decisions).map((row) => [keyOf(row[1], row[2]), row]));
let unsaved = false;

for (const side of document.querySelectorAll("[data-clip]")) {
  const strip = byId(side.dataset.clip).querySelector(".strip")?.cloneNode(true);
  if (!strip) continue;
  if (strip.children.length > 3) [...strip.children].filter((_, at) => at % 2).forEach((figure) => figure.remove());
  side.append(strip);
}

function showDecisions() {
  for (const button of document.querySelectorAll("article button")) {
    const { id, other } = button.closest("article").dataset;
    button.setAttribute("aria-pressed", decisions.get(keyOf(id, other))?.[0] === button.value);
  }
  byId("export").textContent = `Export decisions (${decisions.size})`;
}

function filter() {
  const [text, state, split, label] = ["search", "state", "split", "label"].map((id) => byId(id).value);
  for (const clip of clips) {
    const names = [...clip.querySelectorAll("h3, header small")].map((part) => part.textContent).join(" ");
    clip.hidden =
      !names.toLowerCase().includes(text.toLowerCase()) ||
      (state !== "" && !clip.dataset.state.split(" ").includes(state)) ||
      (split !== "" && clip.dataset.split !== split) ||
      (label !== "" && clip.dataset.label !== label);
  }
  for (const tie of ties) {
    tie.hidden = [...tie.querySelectorAll("[data-clip]")].every((side) => byId(side.dataset.clip).hidden);
  }
  byId("count").textContent = `${clips.filter((clip) => !clip.hidden).length} of ${clips.length} shown`;
}

function decisionsTable() {
  // A spreadsheet would run a cell that begins like a formula. dembench drops the apostrophe again.
  const cell = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const rows = [...decisions.values()].map((row) => row.map(cell).join(","));
  return ["decision,id,other,note", ...rows.sort(), ""].join("\n");
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("article button")) return;
  const { id, other = "" } = target.closest("article").dataset;
  const key = keyOf(id, other);
  if (decisions.get(key)?.[0] === target.value) decisions.delete(key);
  else decisions.set(key, [target.value, id, other, ""]);
  unsaved = true;
  showDecisions();
});
byId("export").addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", decisionsTable()], { type: "text/csv" }));
  link.download = byId("export").dataset.file;
  link.click();
  unsaved = false;
});
document.querySelector(".bar").addEventListener("input", filter);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
showDecisions();
filter();
