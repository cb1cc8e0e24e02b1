// Draws the frames that page.py prepared. It knows no rules.

const frames = JSON.parse(byId("frames").textContent);
const seats = [...frames[0].seats.keys()];
const lastFrame = frames.length - 1;
let at = 0;
let timer = null;

const sees = (seat) => ["all", String(seat)].includes(byId("viewer").value);

// An opinion or a price would give the mover's hand away, so each goes with that seat's view.
function asSeen(frame) {
  const isSecret = (move) => move.kind === "draw" && !sees(frame.mover);
  return {
    ...frame,
    seats: frame.seats.map((seat, number) => (sees(number) || frame.result ? seat : { ...seat, cards: seat.known })),
    caption: sees(frame.mover) ? frame.caption : frame.public_caption,
    fresh: frame.fresh.map((move) => (isSecret(move) ? { ...move, cards: [] } : move)),
    ...(!sees(frame.to_play) && { opinion: null, price: null }),
  };
}

const framesWith = (test) => frames.flatMap((frame, i) => (test(frame) && sees(frame.to_play) ? [i] : []));
const differences = () => framesWith((frame) => frame.opinion?.differs);
const mistakes = () => framesWith((frame) => frame.price?.loss);

function drawMarks() {
  const along = (i) => `left: ${(100 * i) / lastFrame}%`;
  const most = Math.max(20, ...mistakes().map((i) => frames[i].price.loss));
  const totals = new Map();
  const bars = mistakes().map((i) => {
    const { price, to_play } = frames[i];
    const { name } = frames[i].seats[to_play];
    totals.set(name, (totals.get(name) ?? 0) + price.loss);
    const style = `${along(i)}; height: ${(100 * price.loss) / most}%; background: ${colours[to_play]}`;
    return Object.assign(html("i", { style, title: `${name}: ${price.text}` }), { onclick: () => jump(i) });
  });
  byId("losses").replaceChildren(...bars);
  byId("totals").textContent = [...totals].map(([name, loss]) => `Lost by ${name}: ${loss.toFixed(0)} points.\n`).join("");
  put(byId("marks"), differences().map((i) => html("i", { style: along(i) })));
  for (const [name, { length }] of Object.entries({ mistake: mistakes(), difference: differences() })) {
    Object.assign(byId(`next-${name}`), { textContent: `Next ${name} (${length})`, disabled: !length });
  }
}

// The score chart

const PLOT = { left: 38, right: 314, top: 10, bottom: 140 };
const chartX = (i) => PLOT.left + ((PLOT.right - PLOT.left) * i) / Math.max(lastFrame, 1);
const roundStarts = frames.flatMap((frame, i) => (i === 0 || frame.round !== frames[i - 1].round ? [i] : []));

function drawChart() {
  const lines = seats.map((seat) => frames.map((frame) => frame.seats[seat].standing));
  const least = lines.flat().reduce((a, b) => Math.min(a, b), 0);
  const most = lines.flat().reduce((a, b) => Math.max(a, b), 20);
  const power = 10 ** Math.floor(Math.log10((most - least) / 5));
  const step = power * [1, 2, 5, 10].find((times) => 5 * times * power >= most - least);
  const [low, high] = [Math.floor(least / step) * step, Math.ceil(most / step) * step];
  const y = (points) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * (points - low)) / (high - low);
  const upright = (x, attributes) => svg("line", { x1: x, x2: x, y1: PLOT.top, y2: PLOT.bottom, ...attributes });
  const chart = byId("chart");
  for (let points = low; points <= high; points += step) {
    chart.append(
      svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y(points), y2: y(points) }),
      svg("text", { x: PLOT.left - 5, y: y(points) + 4, "text-anchor": "end" }, points),
    );
  }
  let labelledTo = 0;
  for (const start of roundStarts) {
    if (chartX(start) < labelledTo) continue;
    labelledTo = chartX(start) + 32;
    chart.append(upright(chartX(start), { class: "grid" }), svg("text", { x: chartX(start), y: 155 }, `R${frames[start].round}`));
  }
  lines.forEach((line, seat) => {
    const points = line.map((value, i) => `${chartX(i).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
    const isPartners = seat > 1 && line.every((value, i) => value === lines[seat - 2][i]);
    chart.append(svg("polyline", { points, stroke: colours[seat], "stroke-dasharray": isPartners ? `4 ${2 * seat}` : "" }));
  });
  chart.append(upright(0, { id: "now", class: "now" }));
  put(byId("legend"), seats.map((seat) => seatName(frames[0], seat)));
}

// Controls

function show(i) {
  at = Math.max(0, Math.min(lastFrame, i));
  const table = asSeen(frames[at]);
  showTable(table, tableParts(table, seats));
  drawOpinion(table, table.opinion);
  byId("status").textContent = table.status;
  Object.assign(byId("price"), { textContent: table.price?.text ?? "", className: table.price?.loss ? "differs" : "" });
  byId("slider").value = at;
  byId("counter").textContent = `${table.moves} / ${frames[lastFrame].moves}`;
  byId("now").setAttribute("transform", `translate(${chartX(at)})`);
  fit(table.round, table.to_play === null);
}

function step() {
  show(at + 1);
  animate(frames[at]);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function jump(i) {
  pause();
  show(i);
}

function playOrPause() {
  if (timer !== null) return pause();
  if (at === lastFrame) show(0);
  byId("play").textContent = "Pause";
  timer = setInterval(() => (at < lastFrame ? step() : pause()), 900);
}

function jumpToNext(found) {
  if (found.length) jump(found.find((i) => i > at) ?? found[0]);
}

function changeView() {
  drawMarks();
  show(at);
}

const KEYS = {
  ArrowLeft: () => jump(at - 1),
  ArrowRight: () => jump(at + 1),
  Home: () => jump(0),
  End: () => jump(lastFrame),
  PageUp: () => jump(roundStarts.findLast((i) => i < at) ?? 0),
  PageDown: () => jump(roundStarts.find((i) => i > at) ?? lastFrame),
  " ": playOrPause,
  d: () => jumpToNext(differences()),
  m: () => jumpToNext(mistakes()),
  v() {
    byId("viewer").selectedIndex = (byId("viewer").selectedIndex + 1) % byId("viewer").length;
    changeView();
  },
};

onKeys((name) => KEYS[name]);
for (const node of document.querySelectorAll("[data-key]")) node.onclick = KEYS[node.dataset.key];
byId("viewer").onchange = changeView;
byId("slider").max = lastFrame;
byId("slider").oninput = (event) => jump(Number(event.target.value));
byId("chart").onclick = (event) => {
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("chart").getScreenCTM().inverse());
  jump(Math.round((lastFrame * (x - PLOT.left)) / (PLOT.right - PLOT.left)));
};
onResize(() => show(at));

drawChart();
changeView();
