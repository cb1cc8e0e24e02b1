"use strict";
// The cards, seats and melds of the replay page and of play in the browser. All text is set as text.

const colours = {{ colours | tojson }};
const byId = (id) => document.getElementById(id);
const cardsOf = (text) => (text ? text.split(" ") : []);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(document.querySelector("svg").namespaceURI, tag), attributes, children);

// Cards

const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const sides = (...rows) => rows.flatMap((y) => [[38, y], [62, y]]);
const centre = (...rows) => rows.map((y) => [50, y]);
const PIPS = {
  2: centre(30, 110),
  3: centre(30, 70, 110),
  4: sides(30, 110),
  5: [...sides(30, 110), ...centre(70)],
  6: sides(30, 70, 110),
  7: [...sides(30, 70, 110), ...centre(50)],
  8: [...sides(30, 70, 110), ...centre(50, 90)],
  9: [...sides(28, 56, 84, 112), ...centre(70)],
  T: [...sides(28, 56, 84, 112), ...centre(42, 98)],
};

const ink = (suit) => (suit === "H" || suit === "D" ? "#c8202f" : "#1b1d24");
const pip = (suit, x, y, size, turned = false) =>
  svg("use", { href: `#pip-${suit}`, transform: `translate(${x} ${y}) scale(${size}) rotate(${turned ? 180 : 0})` });
const bothWays = (...parts) => [
  ...parts,
  svg("g", { transform: "rotate(180 50 70)" }, ...parts.map((part) => part.cloneNode(true))),
];

function index([rank, suit], y) {
  const narrow = rank === "T" ? { textLength: 23, lengthAdjust: "spacingAndGlyphs" } : {};
  const label = svg("text", { x: 15, y, ...narrow }, rank === "T" ? "10" : rank);
  return svg("g", { fill: ink(suit) }, label, ...(suit ? [pip(suit, 15, y + 16, 0.95)] : []));
}

function face(card) {
  if (card === null) return [svg("rect", { x: 6, y: 6, width: 88, height: 128, rx: 5, fill: "url(#weave)" })];
  const [rank, suit] = card;
  if (rank === "X") {
    const star = svg("g", { fill: "#6b35b5" }, pip("X", 15, 18, 1.15));
    return [svg("use", { href: "#jester" }), ...bothWays(star), ...(suit ? [index(card.slice(2), 54)] : [])];
  }
  let middle;
  if (rank === "A") middle = [pip(suit, 50, 70, 2.1)];
  else if (rank in PIPS) middle = PIPS[rank].map(([x, y]) => pip(suit, x, y, 0.9, y > 70));
  else {
    const frame = svg("rect", { x: 29.5, y: 12, width: 41, height: 116, fill: "#f5efd9", stroke: "#3f6fc4" });
    middle = [frame, ...bothWays(svg("use", { href: `#court-${rank}` }))];
  }
  return [svg("g", { fill: ink(suit) }, ...middle), ...bothWays(index(card, 27))];
}

function cardName(card) {
  if (card === null) return "face-down card";
  if (card[0] === "X") return card.length > 1 ? `joker as ${cardName(card.slice(2))}` : "joker";
  return card[0].replace("T", "10") + (card[1] ? ` of ${SUIT_NAMES[card[1]]}` : "");
}

function drawCard(card, tag = "div") {
  const paper = svg("rect", { class: "paper", x: 0.5, y: 0.5, width: 99, height: 139, rx: 8 });
  const picture = svg("svg", { viewBox: "0 0 100 140", role: "img", "aria-label": cardName(card) }, paper, ...face(card));
  return html(tag, { class: "card", "data-card": card ?? "" }, picture);
}

// The table

// Gives a class to one drawn card for each of these. A joker is found whatever it stands for.
function mark(within, cards, name) {
  const nodes = [...within.querySelectorAll(".card")].reverse();
  for (const card of cards) {
    const fits = (node) => [card, card.split("=")[0]].includes(node.dataset.card) && !node.classList.contains(name);
    nodes.find(fits)?.classList.add(name);
  }
}

function drawPoints(table, seat) {
  const points = [...(table.counts_melds ? [`melded ${seat.melded}`] : []), `total ${seat.total}`];
  return html("span", { class: "note points" }, ...points.map((text) => html("span", {}, text)));
}

function drawSeat(table, number, shown) {
  const seat = table.seats[number];
  const hand = [...Array(seat.size - shown.length).fill(null), ...shown];
  const node = html(
    "section",
    { class: number === table.to_play ? "seat to-play" : "seat", style: `--seat: ${colours[number]}` },
    html("p", {}, html("b", { class: "name" }, seat.name),
      drawPoints(table, seat)),
    html("div", { class: "fan" }, ...hand.map((card) => drawCard(card))),
  );
  if (number === table.to_play && table.owed) mark(node, [table.owed], "owed");
  return node;
}

function drawMeld(table, meld, tag = "div") {
  const scored = (seat) => ({ style: `--seat: ${colours[seat]}`, title: `Played by ${table.seats[seat].name}` });
  return html(tag, { class: "fan" }, ...meld.map(([card, seat]) => fill(drawCard(card), seat === null ? {} : scored(seat), [])));
}

function drawBelief(table, [seat, cards]) {
  const figures = cards.map(([card, chance]) => html("figure", {}, drawCard(card), html("figcaption", {}, chance)));
  return [html("p", { class: "note" }, `Unseen cards likeliest to be with ${table.seats[seat].name}`), html("div", {}, ...figures)];
}
