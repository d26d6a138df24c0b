// Theme, filters, sorting and arrow keys. Every page can be read without this file.
const root = document.documentElement;
try {
  root.dataset.theme = localStorage.getItem("repro-theme") || "";
} catch {
  // A page opened from disk may have no storage.
}

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  try {
    localStorage.setItem("repro-theme", root.dataset.theme);
  } catch {
    // The choice then lasts for this page.
  }
}

function filterRows() {
  const words = document.getElementById("text").value.toLowerCase().split(/\s+/);
  const verdict = document.getElementById("verdict").value;
  const mustDiffer = document.getElementById("differ")?.checked;
  const rows = [...document.querySelectorAll(".filtered tbody tr")];
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !(
      words.every((word) => text.includes(word)) &&
      (!verdict || row.dataset.verdicts.split(" ").includes(verdict)) &&
      (!mustDiffer || "differs" in row.dataset)
    );
  }
  for (const table of document.querySelectorAll(".filtered")) {
    table.hidden = !table.querySelector("tbody tr:not([hidden])");
  }
  document.getElementById("count").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
}

function sortRows(event) {
  const heading = event.target.closest("th");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = heading.closest("table").tBodies[0];
  const { compare } = new Intl.Collator("en", { numeric: true }); // 1.9 comes before 1.10
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const rows = [...body.rows].sort((one, other) => !text(one) - !text(other) || sign * compare(text(one), text(other)));
  for (const row of rows) body.append(row);
}

function onKey(event) {
  if (event.key === "/" && !event.target.matches("input, select") && document.getElementById("text")) {
    event.preventDefault();
    document.getElementById("text").focus();
  }
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!step || event.altKey || !event.target.matches(".cell a")) return;
  const grid = [...document.querySelectorAll(".heat tbody tr:not([hidden])")].map((row) => [...row.querySelectorAll(".cell a")]);
  const row = grid.findIndex((links) => links.includes(event.target));
  const links = grid[row + step[0]] || [];
  links[Math.min(grid[row].indexOf(event.target) + step[1], links.length - 1)]?.focus();
  event.preventDefault();
}

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.querySelector(".filters")?.addEventListener("input", filterRows);
  document.querySelector(".filters")?.addEventListener("submit", (event) => event.preventDefault());
  for (const button of document.querySelectorAll("th button")) button.addEventListener("click", sortRows);
  addEventListener("keydown", onKey);
});
