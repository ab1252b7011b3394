// Bars lie on their side, so that every label can be read however many rows there are.
const TOP = 22, AXIS_HEIGHT = 40, SCROLLBAR = 12, MAX_LABELLED_BARS = 120;
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });

onChart(({ label, series, title }, frameWidth) => {
  const labels = label.values.map(textOf), amounts = amountsIn(series), width = frameWidth - SCROLLBAR;
  const thickness = series.length > 1 ? 14 : 20, band = series.length * (thickness + 2) + 10;
  const height = TOP + labels.length * band;
  const [low, high] = extent([0, ...amounts]);
  const figureOf = (value) => String(value).length > 12 ? brief.format(value) : String(value);
  const labelled = amounts.length <= MAX_LABELLED_BARS;
  const figureRoom = labelled ? Math.min(extent([0, ...series.flatMap((one) => one.values).map((value) => widthOf(figureOf(value)))])[1], width / 5) : 0;
  const labelRoom = Math.min(extent([label.name, ...labels].map(widthOf))[1] + 8, width * 0.3);
  const left = labelRoom + 10 + (low < 0 ? figureRoom : 0), right = width - Math.max(figureRoom + 8, 24);
  const axis = valueAxis(low, high, Math.max(2, (right - left) / 70), amounts.every(Number.isInteger));
  const x = (amount) => left + axis.share(amount) * (right - left);

  const cursor = svg("rect", { class: "cursor", width, height: band, rx: 4, style: `scroll-margin-bottom: ${AXIS_HEIGHT}px` });
  const node = svg("svg", { width, height }, cursor, caption(labelRoom, 8, "end", clipped(label.name, labelRoom), "title"),
    ...axis.ticks.map((tick) => gridLine(x(tick), TOP, x(tick), height, tick)));
  labels.forEach((text, row) => {
    node.append(caption(labelRoom, TOP + (row + 0.5) * band, "end", clipped(text, labelRoom), "label"));
    series.forEach(({ amounts, values, color }, i) => {
      const amount = amounts[row], y = TOP + row * band + 6 + i * (thickness + 2), end = x(amount ?? 0);
      if (amount !== null) {
        node.append(svg("rect", { class: "bar " + color, x: Math.min(x(0), end), y, width: Math.abs(end - x(0)), height: thickness, rx: 2 }));
      }
      if (labelled) {
        const figure = amount === null ? textOf(values[row]) : figureOf(values[row]);
        node.append(caption(end + (amount < 0 ? -5 : 5), y + thickness / 2, amount < 0 ? "end" : "start", figure));
      }
    });
  });
  const scale = svg("svg", { class: "axis", width, height: AXIS_HEIGHT },
    ...axis.ticks.map((tick) => caption(x(tick), 12, "middle", axis.format(tick), "tick")),
    caption((left + right) / 2, 31, "middle", clipped(title, right - left), "title"));
  return {
    content: html("div", { class: "scroll" }, node, scale), node, cursor,
    order: [...labels.keys()],
    nearest: (_, y) => Math.floor((y - TOP) / band),
    mark: (place) => cursor.setAttribute("y", TOP + place * band),
  };
});
