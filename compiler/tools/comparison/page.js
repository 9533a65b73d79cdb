
// Choosing a heading sorts by its column, and choosing it again reverses the order. Empty cells stay last.
for (const heading of document.querySelectorAll("table[data-sortable] th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const order = (a, b) =>
      (!a.textContent - !b.textContent) ||
      sign * (a.dataset.key - b.dataset.key || a.textContent.localeCompare(b.textContent, "en", { numeric: true }));
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => order(a.cells[column], b.cells[column])));
  });
}
