// Low scores come first, and high errors and counts. A video without a score always comes last.
const LOWEST_FIRST = ["Job", "F", "Precision", "Recall"];
const table = document.querySelector("#videos table");

for (const button of table.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const isAscending = heading.ariaSort ? heading.ariaSort !== "ascending" : LOWEST_FIRST.includes(button.textContent);
    const sign = isAscending ? 1 : -1;
    const text = (row) => row.cells[heading.cellIndex].textContent.trim();
    const number = (row) => Number(text(row).replaceAll(",", ""));
    const order = heading.cellIndex
      ? (a, b) => Number.isNaN(number(a)) - Number.isNaN(number(b)) || sign * (number(a) - number(b))
      : (a, b) => sign * text(a).localeCompare(text(b), "en", { numeric: true });
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(order));
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = isAscending ? "ascending" : "descending";
  });
}
