const collator = new Intl.Collator("en", { numeric: true });

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const numeric = heading.classList.contains("n");
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

    const body = heading.closest("table").tBodies[0];
    const rows = Array.from(body.rows, (row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: numeric ? cell.dataset.key.replace("inf", "Infinity") : cell.textContent };
    });
    const compare = numeric ? (a, b) => a - b : collator.compare;
    // Missing values stay at the bottom in both directions.
    rows.sort((a, b) => !a.key - !b.key || (descending ? -1 : 1) * compare(a.key, b.key));
    body.append(...rows.map(({ row }) => row));
  });
}
