// Draws the page's canvases from the list in #charts, which report/html/page.h describes.
"use strict";

// Okabe and Ito's colours. Each series also has its own dashes and shape, so none needs a colour.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00", "#56b4e9", "#777777"];
const DASHES = [[], [8, 4], [2, 3], [10, 3, 2, 3], [4, 4], [14, 4], [6, 3, 2, 3, 2, 3], [2, 7]];
const SHAPES = ["circle", "triangle", "rect", "crossRot", "rectRot", "cross", "star", "dash"];
const INK = "#1b1f24";

const nth = (list, i) => list[i % list.length];

function datasetOf({ name, mark, points, style: i }) {
  const colour = nth(COLOURS, i);
  const common = { label: name, data: points.map(([x, y]) => ({ x, y })), borderColor: colour, backgroundColor: colour };
  const line = { showLine: true, borderWidth: 2, borderDash: nth(DASHES, i + Math.floor(i / COLOURS.length)), pointRadius: 0, pointHitRadius: 6, backgroundColor: "#fff0" };
  const crowded = points.length > 500;
  return {
    ...common,
    ...{
      line,
      lineAndDots: { ...line, pointRadius: 3.5, pointStyle: nth(SHAPES, i), pointBackgroundColor: colour },
      dots: {
        pointStyle: nth(SHAPES, i),
        pointRadius: crowded ? 2 : points.length > 12 ? 3.5 : 5,
        borderWidth: crowded ? 0 : 1.2,
        backgroundColor: colour + (crowded ? "70" : "b0"),
      },
      bars: { type: "bar", barPercentage: 0.95, categoryPercentage: 1 },
      guide: { ...line, order: -1, borderColor: "#1b1f2470", borderWidth: 1, borderDash: [], pointHitRadius: 0 },
      band: { ...line, borderWidth: 0, fill: "shape", backgroundColor: colour + "30" },
      rings: { pointRadius: 6.5, borderColor: INK, borderWidth: 0.8, backgroundColor: "#fff0" },
    }[mark],
  };
}

function spelled(axis, value, step = 0) {
  if (axis.names.length > 0) return axis.names[value] ?? "";
  if (axis.kind === "share") return `${Number((100 * value).toFixed(2))}%`;
  if (axis.kind === "date") return new Date(1000 * value).toISOString().slice(0, 10);
  if (axis.kind === "time") return new Date(1000 * value).toISOString().slice(11, 16);
  const digits = step > 0 && value !== 0 ? Math.ceil(Math.log10(Math.abs(value) / step)) + 2 : 5;
  const size = Math.abs(value);
  const notation = size >= 1e15 || (size > 0 && size < 1e-4) ? "scientific" : size >= 1e4 && digits <= 4 ? "compact" : "standard";
  return value.toLocaleString("en", { notation, maximumSignificantDigits: Math.min(Math.max(digits, 1), 15) });
}

const stepOf = (ticks) => (ticks.length > 1 ? ticks[1].value - ticks[0].value : 0);

function scaleOf(axis) {
  const named = axis.names.length > 0;
  const [min, max] = named ? [-0.5, axis.names.length - 0.5] : (axis.range ?? []);
  return {
    type: "linear",
    min,
    max,
    offset: false,
    title: { display: axis.label !== "", text: axis.label },
    grid: { color: "#1b1f2414", offset: false },
    afterBuildTicks: (scale) => {
      if (named) scale.ticks = axis.names.map((_, value) => ({ value }));
      // Long labels have no room at every tick.
      const widest = Math.max(...scale.ticks.map(({ value }) => spelled(axis, value, stepOf(scale.ticks)).length));
      const stride = scale.isHorizontal() ? Math.ceil((scale.ticks.length * (8 * widest + 8)) / scale.chart.width) : 1;
      scale.ticks = scale.ticks.filter((_, i) => i % stride === 0);
    },
    ticks: {
      autoSkip: false,
      maxTicksLimit: named ? undefined : 7,
      maxRotation: 0,
      includeBounds: false,
      callback: (value, _, ticks) => spelled(axis, value, stepOf(ticks)),
    },
  };
}

// For each region, the cell that lies furthest within it, and how far.
function deepestCells(cells, side) {
  const depth = cells.map(() => side);
  const order = [...cells.keys()];
  for (const [way, sweep] of [[-1, order], [1, order.toReversed()]]) {
    for (const at of sweep) {
      for (const [dx, dy] of [[way, 0], [0, way], [way, way], [-way, way]]) {
        const [x, y] = [(at % side) + dx, Math.floor(at / side) + dy];
        const within = x >= 0 && y >= 0 && x < side && y < side && cells[y * side + x] === cells[at];
        depth[at] = Math.min(depth[at], within ? depth[y * side + x] + 1 : 0);
      }
    }
  }
  const deepest = new Map();
  cells.forEach((region, at) => {
    if (depth[at] > (deepest.get(region)?.depth ?? 1)) deepest.set(region, { at, depth: depth[at] });
  });
  return deepest;
}

function regionPlugin({ names, ordered, cells, borders }, hues) {
  const side = Math.round(Math.sqrt(cells.length));
  const tint = (i) => (ordered ? `rgba(0, 82, 138, ${0.03 + (0.6 * i) / names.length})` : i < hues ? nth(COLOURS, i) + "26" : "#0000000d");
  const image = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const brush = image.getContext("2d");
  cells.forEach((region, at) => {
    brush.fillStyle = tint(region);
    brush.fillRect(at % side, side - 1 - Math.floor(at / side), 1, 1);
  });
  const labels = deepestCells(cells, side);
  const place = ({ left, bottom, width, height }, [x, y]) => [left + x * width, bottom - y * height];
  return {
    beforeDatasetsDraw({ ctx, chartArea: area }) {
      ctx.drawImage(image, 0.5, 0.5, side - 1, side - 1, area.left, area.top, area.width, area.height);
    },
    afterDatasetsDraw({ ctx, chartArea: area }) {
      ctx.save();
      Object.assign(ctx, { strokeStyle: INK, lineWidth: ordered ? 0.7 : 2, lineCap: "round", textAlign: "center", textBaseline: "middle" });
      ctx.beginPath();
      for (const [from, to] of borders) {
        ctx.moveTo(...place(area, from));
        ctx.lineTo(...place(area, to));
      }
      ctx.stroke();
      ctx.font = `bold 12px ${Chart.defaults.font.family}`;
      for (const [region, { at }] of labels) {
        const half = ctx.measureText(names[region]).width / 2 + 4;
        const [middle, y] = place(area, [(at % side) / (side - 1), Math.floor(at / side) / (side - 1)]);
        const x = Math.min(Math.max(middle, area.left + half), area.right - half);
        ctx.fillStyle = "#ffffffe0";
        ctx.fillRect(x - half, y - 9, 2 * half, 18);
        ctx.fillStyle = INK;
        ctx.fillText(names[region], x, y);
      }
      ctx.restore();
    },
  };
}

function draw(canvas, { x, y, series, regions }) {
  const datasets = series.map(datasetOf);
  const lines = series.some(({ mark }) => mark === "line");
  const label = ({ dataset, parsed }) => `${dataset.label} ${spelled(x, parsed.x)}, ${spelled(y, parsed.y)}`;
  return new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    plugins: regions ? [regionPlugin(regions, series.filter(({ mark }) => mark === "dots").length)] : [],
    options: {
      animation: false,
      maintainAspectRatio: false,
      devicePixelRatio: Math.max(window.devicePixelRatio, 2), // sharp in print too
      scales: { x: scaleOf(x), y: { ...scaleOf(y), reverse: y.names.length > 0 } },
      plugins: {
        legend: {
          display: series.some(({ name }) => name !== ""),
          position: "bottom",
          labels: { usePointStyle: !lines, boxHeight: 7, boxWidth: lines ? 28 : 7, padding: 8, filter: ({ text }) => text !== "" },
        },
        tooltip: { callbacks: { label } },
      },
    },
  });
}

Chart.defaults.color = INK;
Chart.defaults.font.family = "system-ui, sans-serif";
const charts = JSON.parse(document.getElementById("charts").textContent);
document.querySelectorAll("canvas").forEach((canvas, i) => draw(canvas, charts[i]));
