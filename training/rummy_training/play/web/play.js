// The table in play. It knows no rules: the server says what is legal, and why anything else is not.

let state = { at: null };
let picked = new Set(); // places in the hand as it is sorted
let depth = 0; // of the pile card that is picked
let advised = null; // the move that a hint lights up
let mistake = null; // of the review, whose position is shown in place of the game's
let complaint = "";
let timer = null;
let queue = Promise.resolve();

const kept = (key, usual) => localStorage.getItem(key) ?? usual;
const isOurs = () => state.table?.to_play === state.seat;
const isInPlay = () => state.table && state.table.to_play !== null;
const button = (label, action, attributes = {}) => once(html("button", { type: "button", ...attributes }, label), action);

// A double click is one click, even if the first has been answered by the time of the second.
const once = (node, action) => Object.assign(node, { onclick: (event) => event.detail > 1 || action() });

// Requests go one at a time, each naming the state that was shown when it was made.
function ask(action, fields = {}) {
  const body = JSON.stringify({ at: state.at ?? "", ...fields });
  return (queue = queue.then(async () => {
    let answer = { offline: true };
    try {
      answer = await (await fetch(action, { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
    } catch {}
    byId("offline").hidden = !answer.offline;
    if (answer.state && answer.state.at !== state.at) adopt(answer.state);
    return answer;
  }));
}

async function act(action, fields) {
  const answer = await ask(action, fields);
  if (answer.error) {
    complaint = answer.error;
    draw();
  }
  return answer;
}

function adopt(next) {
  const before = state;
  // Cards picked while the others play stay picked.
  if (!next.table || !before.table || ownCards(next.table, next.seat).join() !== ownCards(before.table, before.seat).join()) picked.clear();
  [state, depth, advised, complaint] = [next, 0, null, ""];
  if (before.record !== state.record || isInPlay()) mistake = null;
  if (before.record !== state.record || (isInPlay() && before.table.to_play === null)) closeReview();
  byId("ask").close();
  byId("advice").hidden = true;
  if (!state.table) return showStart();
  if (before.record !== state.record) showGame();
  draw(before.record === state.record && state.log.length > before.log.length);
  if (!isInPlay() && state.sheet.length) openReview(state.sheet.at(-1)[0]);
  awaitOpponent();
}

function awaitOpponent() {
  clearTimeout(timer);
  if (!isInPlay() || isOurs()) return;
  timer = setTimeout(async () => (await act("next")).offline && setTimeout(awaitOpponent, 1000), Number(byId("pace").value));
}

// Moves

async function move(text, more = {}) {
  const { choices } = await act("move", { text, ...more });
  if (!choices) return;
  byId("choices").replaceChildren(...choices.map((way, choice) =>
    fill(button("", () => move(text, { ...more, choice }), { "aria-label": way.text }), {}, way.melds.map((meld) => drawMeld(state.table, meld)))));
  byId("ask").showModal();
}

function play(verb, more) {
  const cards = ownCards(state.table, state.seat).filter((_, place) => picked.has(place));
  if (cards.length) return move(`${verb} ${cards.join(" ")}`, more);
  complaint = "Pick the cards from your hand first.";
  draw();
}

function pick(place) {
  if (place < ownCards(state.table, state.seat).length && !picked.delete(place)) picked.add(place);
  complaint = "";
  draw();
}

// The first touch shows what would be taken, and the second takes it.
function reach(to) {
  if (to === depth || !state.pickups[to]) return move(`take ${to}`);
  [depth, complaint] = [to, ""];
  draw();
}

// Drawing

function ownCards(table, seat) {
  const cards = cardsOf(table.seats[seat].cards); // by rank, with the jokers last
  const order = (card) => "CDSH".indexOf(card[1]) >>> 0;
  return kept("sort", "suit") === "suit" ? cards.sort((a, b) => order(a) - order(b)) : cards;
}

function cardButton(card, key, enabled, onclick) {
  return Object.assign(fill(drawCard(card, "button"), { type: "button", "data-key": key }, []), { disabled: !enabled, onclick });
}

function drawOther(table, seat) {
  const tag = state.partners.includes(seat) ? [html("b", { class: "partner" }, "partner")] : [];
  return fill(drawSeat(table, seat, cardsOf(table.seats[seat].cards)), {}, tag);
}

function drawPile(table, isLive) {
  const choosing = isLive && state.kinds.includes("draw");
  const pile = cardsOf(table.pile);
  const stock = once(cardButton(null, "stock", choosing), () => move("draw"));
  stock.ariaLabel = "Draw from the stock";
  stock.classList.toggle("empty", !table.stock);
  stock.classList.toggle("takeable", choosing);
  byId("stock").replaceChildren(stock);
  byId("stock-label").textContent = `Stock: ${table.stock}`;
  const key = !choosing ? "" : Object.values(state.pickups).some((each) => each.owes) ? ". Green is free; gold would be owed" : "";
  byId("pile-label").textContent = pile.length ? `Pile: ${pile.length}${key}` : "Pile: empty";
  byId("pile").replaceChildren(...pile.map((card, place) => {
    const own = pile.length - place;
    const pickup = choosing && state.pickups[own];
    const node = cardButton(card, `pile ${own}`, choosing, () => reach(own));
    if (pickup) node.title = node.ariaLabel = pickup.label;
    for (const [name, on] of Object.entries({ takeable: pickup, owes: pickup?.owes, picked: isLive && own <= depth })) node.classList.toggle(name, Boolean(on));
    return node;
  }));
}

function drawHand(table, isLive) {
  const seat = table.seats[state.seat];
  byId("own").className = isLive && isOurs() ? "to-play" : "";
  byId("own-label").style.setProperty("--seat", colours[state.seat]);
  byId("own-label").replaceChildren(html("b", {}, seat.name), drawPoints(table, seat));
  byId("hand").replaceChildren(...ownCards(table, state.seat).map((card, place) => {
    const node = cardButton(card, `hand ${place}`, isLive, () => pick(place));
    node.ariaPressed = node.classList.toggle("picked", isLive && picked.has(place));
    return node;
  }));
  if (table.to_play === state.seat && table.owed) mark(byId("hand"), [table.owed], "owed");
}

function actions() {
  const named = (key, label, action, kind = "") => button(label, action, { class: kind, "data-key": key });
  if (mistake) return [named("back", "Back to the table", () => showMistake(null), "main")];
  if (state.is_over) return [named("again", "New game", showStart, "main")];
  if (!isInPlay()) return [named("deal", "Next round", () => act("deal"), "main")];
  if (!isOurs()) return complaint ? [named("next", "Ask again", () => act("next"))] : [];
  if (state.kinds.includes("draw")) {
    const pickup = state.pickups[depth || 1];
    const take = pickup && named("take", pickup.label, () => move(`take ${depth || 1}`), depth ? "main" : "");
    return [named("draw", state.draw_ends_round ? "Draw, to end the round" : "Draw", () => move("draw"), depth ? "" : "main"), take ?? ""];
  }
  const likely = picked.size === 1 ? "discard" : picked.size > 2 ? "meld" : picked.size ? "layoff" : "";
  return Object.entries({ meld: "Meld", layoff: "Lay off", discard: "Discard" }).map(([kind, label]) =>
    named(kind, label, () => play(kind), !state.kinds.includes(kind) ? "idle" : kind === likely ? "main" : ""));
}

function lightUp({ kind, cards, depth: taken }, name) {
  if (kind === "draw") byId("stock").firstChild.classList.add(name);
  for (const node of taken ? [...byId("pile").children].slice(-taken) : []) node.classList.add(name);
  mark(byId("hand"), cards, name);
}

function lightUpLastMove(isNew) {
  const last = state.log.at(-1);
  for (const name of !last ? [] : isNew ? ["fresh", "arrives"] : ["fresh"]) {
    mark(byId(last.kind === "discard" ? "pile" : "melds"), last.cards, name);
    const holder = last.seat === state.seat ? byId("hand") : byId("seats").children[seatsAfterOurs().indexOf(last.seat)];
    mark(holder, last.kind === "draw" && !last.gained.length && isInPlay() ? [""] : last.gained, name);
  }
}

const seatsAfterOurs = () => state.table.seats.slice(1).map((_, step, rest) => (state.seat + 1 + step) % (rest.length + 1));

function statusText() {
  if (complaint) return complaint[0].toUpperCase() + complaint.slice(1);
  if (mistake) return `Move ${mistake.number}: ${mistake.verdict}`;
  const last = state.log.at(-1);
  if (!isInPlay()) return `${state.table.status}\n${state.table.sums}`;
  if (isOurs()) return state.table.status;
  const name = state.table.seats[state.table.to_play].name;
  return last?.seat === state.table.to_play ? `${name}: ${last.text}` : `${name} is to play.`;
}

function draw(isNew = false) {
  if (!state.table) return;
  const table = mistake?.table ?? state.table;
  const isLive = !mistake && isInPlay();
  const focused = document.activeElement.dataset.key;
  byId("heading").textContent = table.heading;
  byId("seats").className = table.seats.length > 3 ? "many" : "";
  byId("seats").replaceChildren(...seatsAfterOurs().map((seat) => drawOther(table, seat)));
  drawPile(table, isLive);
  const isTarget = isLive && isOurs() && picked.size > 0;
  byId("melds-label").textContent = !table.melds.length ? "Melds: none" : isTarget && state.kinds.includes("layoff") ? "Melds: choose one to lay off there" : "Melds";
  byId("melds").replaceChildren(...table.melds.map((meld, onto) =>
    Object.assign(once(drawMeld(table, meld, "button"), () => play("layoff", { onto })), { disabled: !isTarget })));
  drawHand(table, isLive);
  if (mistake) lightUp(mistake.played, "played");
  else lightUpLastMove(isNew);
  if (mistake ?? advised) lightUp(mistake?.better ?? advised, "better");
  byId("status").textContent = statusText();
  byId("status").className = complaint ? "error" : "";
  byId("actions").replaceChildren(...actions());
  drawAside();
  if (focused) (document.querySelector(`[data-key="${focused}"]:enabled`) ?? byId("hand").querySelector(":enabled"))?.focus({ preventScroll: true });
}

// Keys

function step(by) {
  const cards = [...byId("felt").querySelectorAll("button.card:enabled")];
  const from = cards.indexOf(document.activeElement);
  (from < 0 ? byId("hand").firstChild : cards.at((from + by) % cards.length))?.focus();
}

const KEYS = {
  d: () => move("draw"),
  t: () => move(`take ${depth || 1}`),
  m: () => play("meld"),
  l: () => play("layoff"),
  x: () => play("discard"),
  h: () => byId("hint").click(),
  b: () => byId("read").click(),
  u: () => byId("undo").click(),
  s: () => byId("sort").click(),
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Escape() {
    [picked, depth, complaint] = [new Set(), 0, ""];
    showMistake(null);
  },
};
for (let place = 0; place < 9; place++) KEYS[place + 1] = () => pick(place);

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const isElsewhere = byId("game").hidden || byId("ask").open || event.target.closest("select");
  if (!action || isElsewhere || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  if ((mistake || !isInPlay()) && event.key !== "Escape") return;
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
byId("never-mind").onclick = () => byId("ask").close();
