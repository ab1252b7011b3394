// Dates and numbers lie along the bottom at their true distances, and other labels evenly.
const HEIGHT = 300, TOP = 30, BOTTOM = HEIGHT - 44, MAX_DOTTED_ROWS = 40;

function positionsOf(label) {
  if (isTemporal(label)) return label.values.map(instantOf);
  const numbers = label.values.map(amountOf);
  return label.merit && !numbers.includes(null) ? numbers : [...label.values.keys()];
}

// A null leaves a gap, and a point between two gaps shows as a dot.
function seriesOf({ amounts, color }, order, xs, y) {
  const group = svg("g", { class: color }), at = (place) => amounts[order[place]] ?? null;
  let path = "";
  xs.forEach((x, place) => {
    if (at(place) === null) return;
    const starts = at(place - 1) === null;
    path += `${starts ? "M" : "L"}${x.toFixed(1)} ${y(at(place)).toFixed(1)}`;
    if (xs.length <= MAX_DOTTED_ROWS || starts && at(place + 1) === null) {
      group.append(svg("circle", { class: "dot", cx: x, cy: y(at(place)), r: 3.5 }));
    }
  });
  group.prepend(svg("path", { class: "line", d: path }));
  return group;
}

// As many of the rows' own labels as fit side by side.
function rowTicks(texts, xs, width) {
  const room = Math.min(extent(texts.map(widthOf))[1], 150), ticks = [];
  let free = -Infinity;
  xs.forEach((x, place) => {
    if (x < free) return;
    const text = clipped(texts[place], room), half = widthOf(text) / 2;
    const middle = Math.max(half, Math.min(x, width - half));
    ticks.push(caption(middle, BOTTOM + 15, "middle", text, "label"));
    free = middle + room + 20;
  });
  return ticks;
}

onChart(({ label, series, title }, width) => {
  const positions = positionsOf(label), order = [...positions.keys()].sort((i, j) => positions[i] - positions[j]);
  const texts = order.map((row) => textOf(label.values[row])), amounts = amountsIn(series);
  const [low, high] = amounts.length ? extent(amounts) : [0, 1];
  // The axis starts at zero unless that would flatten the line.
  const axis = valueAxis(low > 0 && low < high / 2 ? 0 : low, high, 5, amounts.every(Number.isInteger));
  const left = extent(axis.ticks.map((tick) => widthOf(axis.format(tick))))[1] + 10;
  const inset = Math.min(Math.max(widthOf(texts.at(-1)) / 2, 12), 40), [first, last] = extent(positions);
  const x = (position) => left + 12 + (first < last ? (position - first) / (last - first) : 0.5) * (width - left - 12 - inset);
  const y = (amount) => BOTTOM - axis.share(amount) * (BOTTOM - TOP);
  const xs = order.map((row) => x(positions[row]));

  let ticks = rowTicks(texts, xs, width);
  if (label.merit && ticks.length < xs.length) {
    ticks = ticksOf(first, last, Math.max(3, width / 110), positions.every(Number.isInteger))
      .filter((tick) => tick >= first && tick <= last)
      .map((tick) => caption(x(tick), BOTTOM + 15, "middle", String(tick), "label"));
  }
  const cursor = svg("rect", { class: "cursor", y: TOP, width: 14, height: BOTTOM - TOP, rx: 4 });
  const node = svg("svg", { width, height: HEIGHT }, cursor, ...ticks,
    caption(0, 8, "start", clipped(title, width), "title"),
    caption((left + width) / 2, HEIGHT - 8, "middle", clipped(label.name, width - left), "title"),
    ...axis.ticks.flatMap((tick) => [gridLine(left, y(tick), width, y(tick), tick), caption(left - 8, y(tick), "end", axis.format(tick), "tick")]),
    ...series.map((one) => seriesOf(one, order, xs, y)));
  return {
    content: node, node, cursor, order,
    nearest: (pointer) => xs.reduce((best, own, place) => Math.abs(own - pointer) < Math.abs(xs[best] - pointer) ? place : best, 0),
    mark: (place) => cursor.setAttribute("x", xs[place] - 7),
  };
}, { preferTime: true });
