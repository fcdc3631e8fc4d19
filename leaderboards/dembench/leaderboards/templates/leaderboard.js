const table = document.getElementById("ranking");
const rows = [...table.tBodies[0].rows];
const filters = document.getElementById("filters");
const { text, kind, tied } = filters.elements;

function filter() {
  const words = text.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const matches = words.every((word) => row.dataset.text.toLowerCase().includes(word));
    const kept = matches && (!kind.value || row.dataset.kind === kind.value) && (!tied.checked || "tied" in row.dataset);
    row.hidden = !kept && row.dataset.kind !== "reference";
  }
  const entries = rows.filter((row) => row.dataset.kind !== "reference");
  filters.elements.count.value = `${entries.filter((row) => !row.hidden).length} of ${entries.length} entries`;
}

function sortBy(heading) {
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const value = (row) => row.cells[heading.cellIndex].dataset.value;
  const known = rows.filter((row) => value(row) !== undefined);
  const compare = "words" in heading.dataset ? (a, b) => a.localeCompare(b) : (a, b) => a - b;
  known.sort((a, b) => (order === "ascending" ? 1 : -1) * compare(value(a), value(b)));
  // A row without a value stays last in both orders.
  table.tBodies[0].append(...known, ...rows.filter((row) => value(row) === undefined));
}

for (const button of table.tHead.querySelectorAll("button")) {
  button.addEventListener("click", () => sortBy(button.closest("th")));
}
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
filters.hidden = false;
filter();
