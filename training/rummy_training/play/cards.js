"use strict";
// Making elements, and drawing one card. All text is set as text.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, ...children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(document.querySelector("svg").namespaceURI, tag), attributes, ...children);

// Children that have not changed stay, so that a click on its way to one is not lost.
function put(parent, nodes) {
  nodes.forEach((node, place) => {
    const old = parent.children[place];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.children.length > nodes.length) parent.lastElementChild.remove();
}

const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const RANK_NAMES = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const sides = (...rows) => rows.flatMap((y) => [[39, y], [61, y]]);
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

const pip = (suit, x, y, size, turn = 0) =>
  svg("use", { href: `#pip-${suit}`, transform: `translate(${x} ${y}) scale(${size}) rotate(${turn})` });

function picture([rank, suit]) {
  if (rank === "X") return [svg("use", { href: "#jester" })];
  if (rank === "A") return [pip(suit, 50, 70, 2)];
  if (rank in PIPS) return PIPS[rank].map(([x, y]) => pip(suit, x, y, 0.85, y > 70 ? 180 : 0));
  const frame = svg("rect", { x: 29.5, y: 12, width: 41, height: 116, fill: "#f5efd9", stroke: "#3f6fc4" });
  return [frame, ...[0, 180].map((turn) => svg("use", { href: `#court-${rank}`, transform: `rotate(${turn} 50 70)` }))];
}

// The corner's rank is plain text, so that it stays readable however small the card is.
function corner([rank, suit], isJoker) {
  const sign = (name) => svg("svg", { viewBox: "-11 -11 22 22", class: `sign-${name}` }, pip(name, 0, 0, 1));
  const number = rank === "T" ? html("b", { class: "rank ten" }, "10") : html("b", { class: "rank" }, rank);
  return html("span", { class: "corner" }, rank ? number : "", suit ? sign(suit) : "", isJoker ? sign("X") : "");
}

function cardName(card) {
  if (card[0] === "X") return card.length > 1 ? `joker as ${cardName(card.slice(2))}` : "joker";
  return (RANK_NAMES[card[0]] ?? card[0]) + (card[1] ? ` of ${SUIT_NAMES[card[1]]}` : "");
}

// A card is "7H", a joker is "X" or "X=7H", and "" lies face down.
function drawCard(card) {
  const node = html("div", { class: "card", role: "img", "data-card": card });
  if (!card) return fill(node, { class: "card back", "aria-label": "face-down card" });
  const isJoker = card[0] === "X";
  const meant = isJoker ? card.slice(2) : card;
  node.classList.toggle("red", /[DH]$/.test(meant));
  node.classList.toggle("joker", isJoker);
  const art = svg("svg", { class: "art", viewBox: "0 0 100 140" },
    svg("g", { class: "large" }, ...picture(card)),
    svg("g", { class: "small" }, pip(isJoker ? "X" : card[1], 70, 110, 2.1)));
  return fill(node, { "aria-label": cardName(card) }, art, corner(meant, isJoker), corner(meant, isJoker));
}
