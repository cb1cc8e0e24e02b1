// Draws the frames that page.py prepared. It knows no rules, and sets all text as text.

const replay = JSON.parse(document.getElementById("replay").textContent);
const { frames, names } = replay;
const lastFrame = frames.length - 1;
let at = 0;
let timer = null;

// The table

const viewer = () => (byId("viewer").value === "all" ? null : Number(byId("viewer").value));
const sees = (seat) => viewer() === null || viewer() === seat;

function drawPlayer(frame, seat, number) {
  const node = drawSeat(frame, number, cardsOf(sees(number) || frame.to_play === null ? seat.cards : seat.known));
  if (number === frame.mover && (sees(number) || !frame.drew)) mark(node, cardsOf(frame.gained), "fresh");
  return node;
}

function drawTable(frame) {
  const pile = cardsOf(frame.pile);
  byId("heading").textContent = frame.heading;
  const caption = sees(frame.mover) ? frame.caption : frame.public_caption;
  byId("caption").textContent = frame.to_play === null ? `${caption}. ${frame.status}` : caption;
  byId("status").textContent = `${frame.status} ${frame.sums}`.trim();
  byId("seats").replaceChildren(...frame.seats.map((seat, number) => drawPlayer(frame, seat, number)));
  byId("stock-label").textContent = `Stock: ${frame.stock}`;
  byId("stock").replaceChildren(...(frame.stock ? [drawCard(null)] : []));
  byId("pile-label").textContent = pile.length ? `Pile: ${pile.length}, top card last` : "Pile: empty";
  byId("pile").replaceChildren(...pile.map((card) => drawCard(card)));
  byId("melds-label").textContent = frame.melds.length ? "Melds, underlined in the player's colour" : "Melds: none";
  byId("melds").replaceChildren(...frame.melds.map((meld) => drawMeld(frame, meld)));
}

// The agent's opinion. It would give away the mover's hand, so it goes with that seat's view.

const differences = () => frames.flatMap((frame, i) => (frame.opinion?.differs && sees(frame.to_play) ? [i] : []));

function drawOpinion({ opinion, to_play }) {
  const shown = opinion && sees(to_play);
  let verdict = "";
  if (shown && opinion.forced) verdict = `${opinion.choice} is the only move.`;
  else if (shown && opinion.differs) verdict = `${replay.agent} prefers ${opinion.choice} to ${opinion.played}.`;
  else if (shown) verdict = opinion.played ? `${replay.agent} agrees: ${opinion.played}.` : `${replay.agent} prefers ${opinion.choice}.`;
  else if (opinion) verdict = "Preferences are hidden with the hand.";
  byId("verdict").textContent = verdict;
  byId("verdict").className = shown && opinion.differs ? "differs" : "";
  const rows = (shown ? opinion.moves : []).map(([move, value, share]) =>
    html("li", { style: `--share: ${100 * share}%` }, move,
      move === opinion.played ? html("b", {}, "played") : "", html("span", { class: "value" }, value)));
  byId("preferences").replaceChildren(...rows);
  byId("beliefs").replaceChildren(...(shown ? opinion.beliefs : []).flatMap((belief) => drawBelief(frames[at], belief)));
}

function drawMarks() {
  const found = differences();
  byId("marks").replaceChildren(...found.map((i) => html("i", { style: `left: ${(100 * i) / lastFrame}%` })));
  byId("next-difference").textContent = `Next difference (${found.length} in all)`;
  byId("next-difference").disabled = found.length === 0;
}

function jumpToNext(found) {
  if (found.length) jump(found.find((i) => i > at) ?? found[0]);
}

// The review's prices, which go with the mover's view too.

const mistakes = () => frames.flatMap((frame, i) => (frame.price?.loss && sees(frame.to_play) ? [i] : []));

function drawPrice({ price, to_play }) {
  const shown = price && sees(to_play);
  byId("price").textContent = shown ? price.verdict : "";
  byId("price").className = shown && price.loss ? "differs" : "";
}

function drawLosses() {
  const found = mistakes();
  const most = Math.max(20, ...found.map((i) => frames[i].price.loss));
  const totals = new Map();
  const bars = found.map((i) => {
    const { price, to_play } = frames[i];
    totals.set(to_play, (totals.get(to_play) ?? 0) + price.loss);
    const style = `left: ${(100 * i) / lastFrame}%; height: ${(100 * price.loss) / most}%; background: ${colours[to_play]}`;
    return Object.assign(html("i", { style, title: `${names[to_play]}: ${price.verdict}` }), { onclick: () => jump(i) });
  });
  byId("losses").replaceChildren(...bars);
  byId("totals").textContent = [...totals].map(([seat, loss]) => `Lost by ${names[seat]}: ${loss.toFixed(0)} points.`).join(" ");
  byId("next-mistake").textContent = `Next mistake (${found.length} in all)`;
  byId("next-mistake").disabled = found.length === 0;
}

// The score chart

const PLOT = { left: 38, right: 314, top: 10, bottom: 140 };
const chartX = (i) => PLOT.left + ((PLOT.right - PLOT.left) * i) / Math.max(lastFrame, 1);
const roundStarts = frames.flatMap((frame, i) => (i === 0 || frame.round !== frames[i - 1].round ? [i] : []));

function drawChart() {
  const lines = names.map((_, seat) => frames.map((frame) => frame.seats[seat].standing));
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
  for (const start of roundStarts.filter((_, i) => i % Math.ceil(roundStarts.length / 10) === 0)) {
    chart.append(upright(chartX(start), { class: "grid" }), svg("text", { x: chartX(start), y: 155 }, `R${frames[start].round}`));
  }
  lines.forEach((line, seat) => {
    const points = line.map((value, i) => `${chartX(i).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
    chart.append(svg("polyline", { points, stroke: colours[seat] }, svg("title", {}, names[seat])));
  });
  chart.append(upright(0, { id: "now", class: "now" }));
}

// Controls

function show(i) {
  at = Math.max(0, Math.min(lastFrame, i));
  drawTable(frames[at]);
  if (replay.agent !== null) drawOpinion(frames[at]);
  if (replay.reviewed) drawPrice(frames[at]);
  byId("slider").value = at;
  byId("counter").textContent = `${frames[at].moves} / ${frames[lastFrame].moves}`;
  byId("now").setAttribute("transform", `translate(${chartX(at)})`);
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
  timer = setInterval(() => (at < lastFrame ? show(at + 1) : pause()), 900);
}

function changeView() {
  if (replay.agent !== null) drawMarks();
  if (replay.reviewed) drawLosses();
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

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  // Space belongs to whichever control has the focus; with Ctrl or Alt a key is the browser's.
  const taken = event.key === " " && event.target.closest("button, select, summary");
  if (!action || taken || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  action();
});
byId("first").onclick = KEYS.Home;
byId("back").onclick = KEYS.ArrowLeft;
byId("play").onclick = playOrPause;
byId("forward").onclick = KEYS.ArrowRight;
byId("last").onclick = KEYS.End;
byId("viewer").onchange = changeView;
byId("slider").max = lastFrame;
byId("slider").oninput = (event) => jump(Number(event.target.value));
byId("chart").onclick = (event) => {
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("chart").getScreenCTM().inverse());
  jump(Math.round((lastFrame * (x - PLOT.left)) / (PLOT.right - PLOT.left)));
};
if (replay.agent !== null) byId("next-difference").onclick = KEYS.d;
if (replay.reviewed) byId("next-mistake").onclick = KEYS.m;

drawChart();
changeView();
