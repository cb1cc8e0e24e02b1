// The table, on the replay page and in play. Its parts are built and marked first, and then shown.

const colours = {{ colours | tojson }};
const LEAST_CARD = 28;

const windowSize = () => [innerWidth, document.documentElement.clientHeight]; // steady as a phone's bars slide
const seatName = (table, seat) => html("b", { class: "name", style: `color: ${colours[seat]}` }, table.seats[seat].name);
const fan = (cards, kind = "") => html("div", { class: `fan ${kind}` }, ...cards.map(drawCard));
const saidOf = (table, seat, text) => [seat === null ? "" : seatName(table, seat), ` ${text}`];
const signed = (number) => (number > 0 ? `+${number}` : `${number}`);

// Gives a class to one drawn card for each of these. In a hand or a set, a joker is only "X".
function mark(within, cards, name) {
  const nodes = [...(within?.querySelectorAll(".card") ?? [])].reverse();
  for (const card of cards) {
    const fits = (node) => [card, card.split("=")[0]].includes(node.dataset.card) && !node.classList.contains(name);
    nodes.find(fits)?.classList.add(name);
  }
}

function drawLabel(table, number) {
  const { size, melded, total } = table.seats[number];
  return html("p", { class: "label" }, seatName(table, number),
    html("span", { class: "count" }, size === 1 ? "1 card" : `${size} cards`),
    table.counts_melds ? html("span", { class: "melded" }, `melded ${melded}`) : "",
    table.seats.some((seat) => seat.total) ? html("span", { class: "total" }, `total ${total}`) : "");
}

function drawSeat(table, number, kind) {
  const { size, cards } = table.seats[number];
  const hand = fan([...Array(size - cards.length).fill(""), ...cards], kind);
  const attributes = { class: number === table.to_play ? "seat to-play" : "seat", "data-seat": number };
  return html("section", attributes, drawLabel(table, number), hand);
}

function drawMeld(table, meld) {
  const cards = meld.map(([card, seat]) => fill(drawCard(card),
    seat === null ? {} : { style: `--line: ${colours[seat]}`, title: `Played by ${table.seats[seat].name}` }));
  return html("div", { class: "fan meld" }, ...cards);
}

function drawResult(table) {
  const columns = Object.entries(table.result);
  const cell = ([title, numbers], seat) => html("td", {}, (["Score", "Team"].includes(title) ? signed : String)(numbers[seat]));
  const rows = table.seats.map(({ cards }, seat) => html("tr", {},
    html("th", {}, html("div", {}, seatName(table, seat), fan(cards, "chips"))),
    ...columns.map((column) => cell(column, seat))));
  const titles = ["Player, and cards left", ...columns.map(([title]) => title)];
  return [html("tr", {}, ...titles.map((title) => html("th", {}, title))), ...rows];
}

// Each part is named by the id of its place on the page. `hand` is that of a seat not among `seats`.
function tableParts(table, seats, hand = null) {
  const [width, height] = windowSize();
  const isTight = height < 600 || (seats.length > 3 && (width < 900 || height < 760));
  byId("seats").className = `${isTight ? "tight" : ""} ${seats.length > 3 ? "many" : ""}`;
  const parts = {
    seats: html("div", {}, ...(table.result ? [] : seats).map((seat) => drawSeat(table, seat, isTight ? "chips" : ""))),
    result: html("div", {}, ...(table.result ? drawResult(table) : [])),
    stock: fan([""]),
    pile: fan(table.pile),
    melds: html("div", {}, ...table.melds.map((meld) => drawMeld(table, meld))),
    ...(hand && { hand }),
  };
  parts.stock.firstChild.classList.toggle("empty", !table.stock);
  const holder = (seat) => (seats.includes(seat) ? parts.seats.children[seats.indexOf(seat)] : hand);
  if (table.owed) mark(holder(table.to_play), [table.owed], "owed");
  table.fresh.forEach(({ kind, cards, meld }, step) => {
    const place = meld !== null ? parts.melds.children[meld] : kind === "discard" ? parts.pile : holder(table.mover);
    mark(place, cards, "fresh");
    if (step === table.fresh.length - 1) mark(place, cards.length ? cards : [""], "latest");
  });
  return parts;
}

function showTable(table, parts) {
  for (const [id, part] of Object.entries(parts)) put(byId(id), [...part.children]);
  byId("felt").classList.toggle("over", Boolean(table.result));
  byId("heading").textContent = table.heading;
  byId("stock-label").textContent = `Stock: ${table.stock}`;
  byId("pile-label").textContent = `Pile: ${table.pile.length || "empty"}`;
  byId("caption").replaceChildren(...saidOf(table, table.mover, table.caption));
}

// By how many pixels the table is taller than the window.
function overflow() {
  const bottoms = [...document.querySelectorAll("#screen, #felt")].map((node) => node.offsetTop + node.offsetHeight);
  return Math.max(...bottoms) - windowSize()[1];
}

// The largest cards with which the table fits the window. If the least do not, the page scrolls.
// They grow again only when the `occasion` or the window changes, so that the table keeps still.
let fitted = {};
function fit(...occasion) {
  const key = `${occasion} ${windowSize()}`;
  if (key !== fitted.key) fitted = { key, size: Math.min(84, Math.floor(innerWidth / 6.5)) };
  for (; ; fitted.size = Math.max(LEAST_CARD, fitted.size - 6)) {
    byId("felt").style.setProperty("--size", `${fitted.size}px`);
    if (fitted.size <= LEAST_CARD || overflow() <= 0) return;
  }
}
const onResize = (redraw) => addEventListener("resize", () => fitted.key?.endsWith(` ${windowSize()}`) || redraw());

// The cards of the latest move fly in from where they were.
function animate({ fresh, mover }) {
  if (!fresh.length || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const source = { draw: "#stock", take: "#pile" }[fresh.at(-1).kind] ?? `[data-seat="${mover}"]`;
  const from = document.querySelector(source)?.getBoundingClientRect();
  for (const node of from ? document.querySelectorAll(".latest") : []) {
    const to = node.getBoundingClientRect();
    const [x, y] = [from.x + from.width / 2 - to.x - to.width / 2, from.y - to.y];
    node.animate({ translate: [`${x}px ${y}px`, "0 0"], zIndex: [1, 1] }, { duration: 280, easing: "ease-out" });
  }
}

function drawOpinion(table, opinion) {
  byId("verdict").textContent = opinion?.verdict ?? "";
  byId("verdict").className = opinion?.differs ? "differs" : "";
  put(byId("preferences"), (opinion?.moves ?? []).map(({ text, rating, bar, is_played }) =>
    html("li", { style: `--bar: ${100 * bar}%` }, text, is_played ? html("b", {}, "played") : "", html("span", {}, rating))));
  const figure = ([card, chance]) => html("figure", {}, fan([card], "chips"), html("figcaption", {}, chance));
  put(byId("beliefs"), (opinion?.beliefs ?? []).map(([seat, cards]) =>
    html("div", {}, seatName(table, seat), ...cards.map(figure))));
}

// A digit goes by its place on the keyboard, and so does a letter of another alphabet.
function keyName({ key, code }) {
  if (code.startsWith("Digit")) return code.at(-1);
  if (code.startsWith("Key") && /^[^ -~]$/.test(key)) return code.at(-1).toLowerCase();
  return key.length === 1 ? key.toLowerCase() : key;
}

function onKeys(actionFor) {
  document.addEventListener("keydown", (event) => {
    const name = keyName(event);
    // Space and Enter belong to whichever control has the focus; with Ctrl or Alt a key is the browser's.
    const isTaken = [" ", "Enter"].includes(name) && event.target.closest("button, select, summary, a");
    const action = !(isTaken || event.ctrlKey || event.altKey || event.metaKey) && actionFor(name);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || name.startsWith("Arrow")) action();
  });
}
