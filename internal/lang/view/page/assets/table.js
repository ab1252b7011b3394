// A sortable table. Values are shown exactly as they came.
const LONG_TEXT = 36, MAX_ALIGNED_PLACES = 6;
const collator = new Intl.Collator(undefined, { numeric: true });
const placesOf = (value) => String(value).split(".")[1]?.length ?? 0;

// Numbers that are the same as floats may still differ in their digits.
function compareNumbers(a, b) {
  const rank = (value) => Number.isNaN(Number(value)) ? Infinity : Number(value);
  if (rank(a) !== rank(b)) return rank(a) < rank(b) ? -1 : 1;
  const places = Math.max(placesOf(a), placesOf(b));
  const digits = (value) => value + "0".repeat(places - placesOf(value));
  return collator.compare(digits(a).replace(".", ""), digits(b).replace(".", "")) * Math.sign(rank(a));
}

// Nulls come last in either direction.
function sortedIndexes({ values, merit }, direction) {
  const compare = merit ? compareNumbers : (a, b) => collator.compare(textOf(a), textOf(b));
  return [...values.keys()].sort((i, j) => {
    const a = values[i], b = values[j];
    return a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b);
  });
}

function cellsOf({ values, merit }) {
  const places = merit ? values.reduce((most, value) => Math.max(most, placesOf(value)), 0) : 0;
  return values.map((value) => {
    const text = textOf(value), cell = html("td", {}, text);
    if (merit) cell.className = "number";
    else if (text.length > LONG_TEXT) cell.className = "long";
    if (value === null) cell.classList.add("null");
    else if (placesOf(value) < places && places <= MAX_ALIGNED_PLACES) {
      // Padding stands in for missing places, so that the decimal points line up.
      cell.style.setProperty("--missing", places - placesOf(value));
      cell.classList.toggle("whole", !placesOf(value));
    }
    return cell;
  });
}

onResult((columns, note) => {
  const cells = columns.map(cellsOf);
  const rows = cells[0].map((_, i) => html("tr", {}, ...cells.map((column) => column[i])));
  const body = html("tbody");
  const arrange = (indexes) => {
    body.replaceChildren();
    for (const i of indexes) body.append(rows[i]);
  };
  // A column's button goes from ascending to descending, and then back to the tool's own order.
  const headers = columns.map((column) => {
    const header = html("th", { scope: "col", class: column.merit ? "number" : "" }, html("button", {}, column.name));
    header.onclick = () => {
      const next = { null: "ascending", ascending: "descending" }[header.ariaSort];
      for (const other of headers) other.ariaSort = other === header && next || null;
      arrange(next ? sortedIndexes(column, next === "ascending" ? 1 : -1) : rows.keys());
    };
    return header;
  });
  arrange(rows.keys());
  const table = html("table", {}, html("thead", {}, html("tr", {}, ...headers)), body);
  main.replaceChildren(html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Result" }, table), note);
});
