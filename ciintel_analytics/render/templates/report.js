for (const holder of document.querySelectorAll(".chart")) {
  vegaEmbed(holder, JSON.parse(holder.firstElementChild.textContent), { actions: false, renderer: "svg" });
}

function compare(a, b) {
  if (a.className !== "number") return a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  return Number(a.dataset.order ?? -Number.MAX_VALUE) - Number(b.dataset.order ?? -Number.MAX_VALUE);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
  });
}

for (const box of document.querySelectorAll("input[type=search]")) {
  box.addEventListener("input", () => {
    for (const row of box.closest("section").querySelectorAll("tbody tr")) {
      row.hidden = !row.textContent.toLowerCase().includes(box.value.toLowerCase());
    }
  });
}
