"use strict";
// Text from the graph's file only ever reaches the page as text nodes.
const { graph: { tensors, nodes, blocks }, layers } = JSON.parse(document.getElementById("data").textContent);
const [drawing, details, search, chart] = ["graph", "details", "search", "chart"].map((id) => document.getElementById(id));
const [BOX_WIDTH, BOX_HEIGHT, EXACT] = [168, 52, 200];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) if (child != null) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const clipped = (text) => (text.length > 26 ? "…" + text.slice(-25) : text);
const number = (value) => String(Number.isInteger(value) ? value : Number(value.toPrecision(4)));
const decibels = (value) => (value == null ? "–" : value >= EXACT ? "exact" : value <= -EXACT ? "−∞" : value.toFixed(1));

// Link the nodes, tensors and layers. The main block comes first, so its names win.
const byName = new Map();
tensors.forEach((tensor) => {
  tensor.readers = [];
  if (!byName.has(tensor.name)) byName.set(tensor.name, tensor);
});
nodes.forEach((node, position) => {
  Object.assign(node, { position, boxes: [], result: tensors[node.outputs[0]] ?? { name: "", type: "" } });
  node.outputs.forEach((id) => (tensors[id].writer = node));
  new Set(node.inputs).forEach((id) => tensors[id].readers.push(node));
  node.text = [node.op, node.result.name, node.result.type, node.location].join(" ").toLowerCase();
});
for (const layer of layers) {
  layer.node = byName.get(layer.tensor)?.writer;
  layer.nodes.map((name) => byName.get(name).writer).forEach((node) => node && (node.layer ??= layer));
}
layers.toReversed().forEach((layer) => layer.node && (layer.node.layer = layer));

// Colours and the chart span the SQNRs that occur.
const measured = layers.flatMap((layer) => [layer.sqnr_db, layer.local_sqnr_db]).filter((value) => value != null && Math.abs(value) < EXACT);
const lowest = Math.floor(measured.reduce((a, b) => Math.min(a, b), 10) / 10) * 10;
const highest = Math.ceil(measured.reduce((a, b) => Math.max(a, b), 40) / 10) * 10;
const share = (value) => Math.min(Math.max((value - lowest) / (highest - lowest), 0), 1);
function colour(layer) {
  const goodness = Math.min(Math.max((layer.local_sqnr_db ?? EXACT) / 45, 0), 1);
  return `hsl(${120 * goodness} 80% 50% / ${0.75 - 0.55 * goodness})`;
}

function link(node, text) {
  if (!node) return text;
  const button = html("button", {}, text);
  button.onclick = () => {
    choose(node);
    details.focus();
  };
  return button;
}

function drawSection({ boxes, edges }) {
  const xs = [...boxes.map((box) => box[1]), ...edges.flatMap((edge) => edge.match(/-?\d+/g).filter((_, i) => i % 2 == 0).map(Number))];
  const ys = boxes.map((box) => box[2]);
  const [left, top] = [Math.min(...xs) - BOX_WIDTH / 2 - 6, Math.min(...ys) - BOX_HEIGHT];
  const [width, height] = [Math.max(...xs) + BOX_WIDTH / 2 + 6 - left, Math.max(...ys) + BOX_HEIGHT - top];
  const drawn = boxes.map(([position, x, y, isRepeat]) => {
    const node = nodes[position];
    const rect = svg("rect", { x: -BOX_WIDTH / 2, y: -BOX_HEIGHT / 2, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 6 });
    if (node.layer) rect.style.fill = colour(node.layer);
    const box = svg("g", { transform: `translate(${x} ${y})`, class: isRepeat ? "repeat" : "" }, rect,
      svg("text", { y: -11, class: "op" }, node.op),
      svg("text", { y: 4 }, clipped(node.result.name)),
      svg("text", { y: 19 }, clipped(node.result.type)));
    box.onclick = () => choose(node);
    node.boxes.push(box);
    return box;
  });
  const paths = edges.map((d) => svg("path", { d }));
  return svg("svg", { viewBox: `${left} ${top} ${width} ${height}`, style: `width: ${width}px; height: ${height}px` }, paths, drawn);
}

function histogram(values, caption) {
  if (!values) return null;
  const { low, high, counts } = values;
  if (low == high) return html("p", { class: "note" }, `${caption}: ${number(low)}`);
  // A logarithmic height keeps the rare outliers, which decide a scale, in sight.
  const tallest = Math.log1p(Math.max(...counts, 1));
  const bars = counts.map((count, i) => {
    const height = (44 * Math.log1p(count)) / tallest;
    return svg("rect", { x: i * 10, y: 44 - height, width: 9, height });
  });
  return [html("p", { class: "note" }, `${caption}: ${number(low)} to ${number(high)}`),
    svg("svg", { viewBox: "0 0 320 44", role: "img", "aria-label": `Histogram of ${caption}` }, bars)];
}

const facts = (entries) => html("dl", {}, entries.filter(([, value]) => value != null)
  .map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));

function describeLayer(layer) {
  if (!layer) return null;
  const isFitted = layer.scale_from != "none";
  return [
    html("h3", {}, `Layer ${layers.indexOf(layer) + 1} of ${layers.length}, from the worst`),
    layer.reasons.map((reason) => html("p", {}, reason.message)),
    facts([
      ["tensor", link(layer.node, layer.tensor)],
      ["partner", `${layer.partner} (by ${layer.paired_by}, ${layer.confidence} confidence)`],
      ["source", layer.location],
      ["so far", decibels(layer.sqnr_db)], ["local", decibels(layer.local_sqnr_db)],
      ["alone", decibels(layer.alone_sqnr_db)], ["gain", decibels(layer.gain_db)],
      ["scale", isFitted ? `${number(layer.scale)} (${layer.scale_from}), zero point ${layer.zero_point}` : null],
      ["clipped", isFitted ? `${layer.clipped} of ${layer.elements}` : null],
      ["codes used", layer.codes_used],
    ]),
    histogram(layer.histograms[0], "A's real values"), histogram(layer.histograms[1], "B's real values"),
  ];
}

function describe(node) {
  const attributes = Object.entries(node.attributes).map(([name, value]) => [name, JSON.stringify(value)]);
  const operand = (id) => {
    const { name, type, writer, constant, histogram: values } = tensors[id];
    return [html("p", {}, link(writer == node ? null : writer, name), ` ${type}`), histogram(values, constant ? "constant" : "values")];
  };
  const readers = node.outputs.flatMap((id) => tensors[id].readers);
  details.replaceChildren();
  fill(details, {}, [
    html("h3", {}, `${node.op} ${node.result.name}`), facts([["source", node.location], ...attributes]),
    describeLayer(node.layer)?.flat(),
    html("h3", {}, "Outputs"), node.outputs.flatMap(operand),
    node.inputs.length ? html("h3", {}, "Inputs") : null, node.inputs.flatMap(operand),
    readers.length ? html("h3", {}, "Read by") : null,
    readers.map((reader) => html("p", {}, link(reader, `${reader.op} ${reader.result.name}`))),
  ]);
  details.scrollTop = 0;
}

let chosen = null;
function choose(node) {
  if (!node) return;
  const marks = (node) => [...node.boxes, node.layer?.dot].filter(Boolean);
  if (chosen) marks(chosen).forEach((mark) => mark.classList.remove("chosen"));
  marks((chosen = node)).forEach((mark) => mark.classList.add("chosen"));
  // Only the drawing scrolls, so that the page stays where the user is.
  const [box, frame] = [node.boxes[0].getBoundingClientRect(), drawing.getBoundingClientRect()];
  drawing.scrollBy(box.x + box.width / 2 - frame.x - frame.width / 2, box.y + box.height / 2 - frame.y - frame.height / 2);
  describe(node);
}

const inOrder = layers.toSorted((a, b) => a.position - b.position);
function drawChart() {
  const [width, height] = [chart.clientWidth, 190];
  const x = (i) => 34 + ((width - 46) * (i + 0.5)) / inOrder.length;
  const y = (value) => height - 10 - (height - 20) * share(value);
  const ticks = [0, 0.5, 1].map((part) => lowest + part * (highest - lowest)).map((value) =>
    [svg("line", { x1: 30, x2: width, y1: y(value), y2: y(value) }), svg("text", { x: 0, y: y(value) + 4 }, String(value))]);
  const points = inOrder.flatMap((layer, i) => (layer.sqnr_db == null ? [] : [x(i), y(layer.sqnr_db)])).join(" ");
  const dots = inOrder.map((layer, i) => {
    layer.dot = svg("circle", { cx: x(i), cy: y(layer.local_sqnr_db ?? EXACT), r: layer == layers[0] ? 7 : 4, fill: colour(layer) },
      svg("title", {}, `${layer.tensor}: ${layer.title}`));
    layer.dot.classList.toggle("chosen", layer == chosen?.layer);
    layer.dot.onclick = () => {
      choose(layer.node);
      details.scrollIntoView({ block: "nearest" });
    };
    return layer.dot;
  });
  chart.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${height}` }, ticks, svg("polyline", { points }), dots),
    html("p", { id: "charted", class: "note", role: "status" }, "\u00a0"));
}

// Only the row in focus is a tab stop, so that a long table is passed with one key.
function drawTable() {
  const rows = layers.map((layer, rank) => {
    const button = link(layer.node, `${layer.tensor}: ${layer.title}`);
    if (rank > 0 && layer.node) button.tabIndex = -1;
    const figures = [layer.sqnr_db, layer.local_sqnr_db, layer.alone_sqnr_db, layer.gain_db].map((value) => html("td", {}, decibels(value)));
    figures[1].style.background = colour(layer);
    const row = html("tr", {}, html("td", { class: "text" }, button), figures, html("td", { class: "text" }, layer.reasons[0]?.message));
    onArrows(row, "ArrowUp", "ArrowDown", (step) => rows[rank + step]?.querySelector("button")?.focus());
    return row;
  });
  document.getElementById("layers").append(html("tbody", {}, rows));
}

function onArrows(element, back, forward, move) {
  element.onkeydown = (event) => {
    if (event.key != back && event.key != forward) return;
    event.preventDefault();
    move(event.key == back ? -1 : 1);
  };
}

let matches = [];
function showMatch(node) {
  choose(node);
  const place = matches.length ? `${matches.indexOf(node) + 1} of ${matches.length}` : "no match";
  document.getElementById("matches").textContent = search.value.trim() ? place : "";
}
search.oninput = () => {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  matches.forEach((node) => node.boxes[0].classList.remove("match"));
  matches = words.length ? nodes.filter((node) => words.every((word) => node.text.includes(word))) : [];
  matches.forEach((node) => node.boxes[0].classList.add("match"));
  showMatch(matches.find((node) => node.result.name == search.value.trim()) ?? matches[0]);
};
search.onkeydown = (event) => {
  if (event.key == "Enter") showMatch(matches.at((matches.indexOf(chosen) + (event.shiftKey ? -1 : 1)) % matches.length));
};
document.onkeydown = (event) => {
  if (event.key != "/" || event.target == search) return;
  event.preventDefault();
  search.select();
  search.focus();
};
onArrows(drawing, "ArrowUp", "ArrowDown", (step) => choose(nodes[(chosen?.position ?? -1) + step]));

for (const [name, sections] of blocks) {
  fill(drawing, {}, [blocks.length > 1 ? html("h3", {}, `Block ${name}`) : null, sections.map(drawSection)]);
}
if (chart) {
  drawChart();
  drawTable();
  window.onresize = drawChart;
  onArrows(chart, "ArrowLeft", "ArrowRight", (step) => {
    const layer = inOrder[inOrder.indexOf(chosen?.layer) + step];
    if (!layer) return;
    choose(layer.node);
    document.getElementById("charted").textContent =
      `${layer.tensor}: ${layer.title}; so far ${decibels(layer.sqnr_db)}, local ${decibels(layer.local_sqnr_db)}`;
  });
}
choose(layers[0]?.node ?? nodes[0]);
