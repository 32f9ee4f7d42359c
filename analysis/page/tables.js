// Sorts tables, and fits them to the width of the page.
const LONG_TEXT = 26;

function sortRows(head, order) {
  const body = head.closest("table").tBodies[0];
  const key = (row) => {
    const cell = row.cells[head.cellIndex];
    const value = cell.dataset.value;
    return value === undefined ? cell.textContent.trim() : Number(value.replace("inf", "Infinity"));
  };
  order ??= typeof key(body.rows[0]) === "number" ? "descending" : "ascending";
  for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", order);
  const sign = order === "ascending" ? 1 : -1;
  const compare = (a, b) => (typeof a === "number" ? (a > b) - (a < b) : a.localeCompare(b, "en", { numeric: true }));
  body.append(...[...body.rows].sort((a, b) => sign * compare(key(a), key(b))));
  choicesOf(body.parentNode).set("sort", [head.textContent, order]);
}

function sortAsChosen(table) {
  const [heading, order] = choicesOf(table).get("sort") ?? [];
  const head = each("th", table).find((other) => other.textContent === heading);
  if (head) sortRows(head, order);
}

// A table that is too wide shows each row as a block, with the column's heading beside each value.
function fitTables() {
  const tables = shown("table");
  for (const table of tables) table.classList.remove("stacked");
  const tooWide = tables.filter((table) => table.offsetWidth > table.parentNode.clientWidth + 1);
  for (const table of tooWide) table.classList.add("stacked");
}

for (const table of each("table")) {
  const heads = each("th", table);
  for (const head of heads) {
    const opposite = { ascending: "descending", descending: "ascending" };
    head.tabIndex = 0;
    head.onclick = () => sortRows(head, opposite[head.getAttribute("aria-sort")]);
    head.onkeydown = (event) => event.key === "Enter" && head.onclick();
  }
  for (const cell of each("td", table)) {
    cell.dataset.heading = heads[cell.cellIndex]?.textContent.trim() ?? "";
    cell.classList.toggle("long", cell.textContent.trim().length > LONG_TEXT);
  }
}
addEventListener("resize", fitTables);
