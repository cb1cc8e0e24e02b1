// The table in play: making moves, and drawing whichever position is shown.

function ownCards() {
  const cards = [...shown().seats[state.seat].cards]; // by rank, with the jokers last
  const order = (card) => (card === "X" ? 4 : "CDSH".indexOf(card[1]));
  return settings.sort === "suit" ? cards.sort((a, b) => order(a) - order(b)) : cards;
}
const pickedCards = () => ownCards().filter((_, place) => turn.picked.includes(place));
const waysOnto = (place) => turn.ways.filter(({ melds }) => melds.length === 1 && melds[0].place === place);

function setPicked(picked) {
  Object.assign(turn, { picked, ways: [], complaint: "" });
  draw();
  findWays();
}

function pick(place) {
  if (!isLive() || place >= ownCards().length) return;
  setPicked(turn.picked.includes(place) ? turn.picked.filter((each) => each !== place) : [...turn.picked, place]);
}

async function findWays() {
  const { picked } = turn;
  if (!isOurs() || isDrawing() || !picked.length) return;
  const { ways, refusals } = await ask("ways", { cards: pickedCards() });
  if (!ways || picked !== turn.picked) return;
  Object.assign(turn, { ways, refusals });
  draw();
}

// A pickup, or a draw that ends the round, is shown at the first touch and made at the second.
function reach(depth) {
  const move = state.draws[depth];
  if (!move || depth === turn.depth || !(depth || move.ends_round)) return drawFrom(depth);
  Object.assign(turn, { depth, complaint: "" });
  draw();
}
const drawFrom = (depth) => act("move", { move: depth ? `take ${depth}` : "draw" });

async function playPicked(kind) {
  if (isDrawing()) return complain("first draw from the stock, or take from the pile");
  if (!turn.picked.length) return complain("first pick the cards from your hand");
  if (kind === "discard") {
    return turn.picked.length > 1 ? complain("pick one card to discard") : act("move", { move: `discard ${pickedCards()[0]}` });
  }
  await queue; // for the ways to play these cards
  const ways = turn.ways.filter((way) => way.kind === kind);
  if (ways.length) choose(ways);
  else complain(turn.refusals?.[kind] ?? "");
}

// One way onto one meld is on the table already. Any other is shown before it is played.
function choose(ways) {
  if (ways.length === 1 && ways[0].melds.length === 1) return lay(ways[0]);
  put(byId("choices"), ways.map((way) =>
    fill(button(`way ${turn.ways.indexOf(way)}`, "", { "aria-label": way.text }), {}, ...way.melds.map(drawLanding))));
  byId("ask").showModal();
}
const lay = ({ kind, way }) => act("lay", { kind, way, cards: pickedCards() });

// Drawing

const pressable = (node, key) => fill(node, { role: "button", tabindex: 0, "data-key": key });

function drawLanding({ cards, added }) {
  const node = drawMeld(state.table, cards);
  mark(node, added, "landing");
  return node;
}

function offerDraws({ stock, pile }) {
  [stock.firstChild, ...[...pile.children].reverse()].forEach((node, depth) => {
    const move = state.draws[depth];
    pressable(node, `pile ${depth}`);
    if (move) fill(node, { title: sentence(move.text), "aria-label": move.text }).classList.add(move.owes ? "owes" : "free");
    node.classList.toggle("picked", depth === turn.depth || (depth > 0 && depth < turn.depth));
  });
}

// Each meld that can get all the picked cards is a button, and shows them if they fit in only one way.
function offerMelds(melds) {
  for (const place of Array(melds.children.length + 1).keys()) {
    const [ways, old] = [waysOnto(place), melds.children[place]];
    if (!ways.length) continue;
    const node = ways.length === 1 ? drawLanding(ways[0].melds[0]) : old ?? fan(pickedCards(), "meld undecided");
    pressable(node, `onto ${place}`).ariaLabel = ways.map((way) => way.text).join(", or ");
    if (old) old.replaceWith(node);
    else melds.append(node);
  }
}

function lightUp({ stock, pile, hand }, { kind, cards, depth }, name) {
  if (kind === "draw") stock.firstChild.classList.add(name);
  for (const node of depth ? [...pile.children].slice(-depth) : []) node.classList.add(name);
  mark(hand, cards, name);
}

function actions() {
  const [main, idle] = [{ class: "main" }, { class: "idle" }];
  if (reviewed) return [button("back", "Back to the game", main), reviewButton()];
  if (!isLive()) return [state.is_over ? button("new", "New game", main) : button("deal", "Next round", main), reviewButton()];
  if (!isOurs()) return turn.opponentFailed ? [button("again", "Ask again", main)] : [];
  if (isDrawing()) {
    return [...new Set([0, turn.depth || 1])].filter((depth) => depth in state.draws).map((depth) =>
      button(`draw ${depth}`, sentence(state.draws[depth].text), depth === turn.depth ? main : {}));
  }
  const fits = (kind) => (kind === "discard" ? state.discards.includes(pickedCards().join()) : turn.ways.some((way) => way.kind === kind));
  return Object.entries({ meld: "Meld", layoff: "Lay off", discard: "Discard" }).map(([kind, label]) =>
    button(kind, label, fits(kind) ? main : idle));
}

function drawOwn(table) {
  const failure = isLive() && turn.opponentFailed && `${table.seats[table.to_play].name} failed to move. The terminal says why.`;
  const problem = failure || (!reviewed && turn.complaint);
  const legend = byId("pile").querySelector(".owes") ? " A gold-lined card would be owed." : "";
  Object.assign(byId("status"), { textContent: problem || table.status + legend, className: problem ? "error" : "" });
  fill(byId("own"), { class: isOurs() ? "to-play" : "", "data-seat": state.seat });
  byId("hand").style.setProperty("--count", table.seats[state.seat].size);
  const label = drawLabel(table, state.seat);
  if (state.teams) label.querySelector(".total")?.append(`, theirs ${table.seats[1 - (state.seat % 2)].total}`);
  put(byId("own-label"), [label]);
  put(byId("actions"), actions());
}

function drawPanels(table) {
  drawOwn(table);
  drawAside(table);
  fit(state.record, table.round, isLive() || table.moves, Boolean(turn.advice));
}

function draw() {
  const table = shown();
  if (byId("game").hidden) return;
  const focused = document.activeElement.dataset.key;
  const others = table.seats.slice(1).map((_, step) => (state.seat + 1 + step) % table.seats.length);
  const parts = tableParts(table, others, fan(ownCards()));
  for (const [step, node] of state.teams ? [...parts.seats.children].entries() : []) {
    node.querySelector(".total")?.remove(); // both teams' are beside your hand
    if (step % 2) node.firstChild.append(html("span", { class: "partner" }, "partner"));
  }
  for (const [place, node] of isLive() ? [...parts.hand.children].entries() : []) {
    pressable(node, `hand ${place}`).ariaPressed = node.classList.toggle("picked", turn.picked.includes(place));
  }
  if (isDrawing()) offerDraws(parts);
  if (isOurs()) offerMelds(parts.melds);
  const better = reviewed ? reviewed.better : turn.advice?.best;
  if (reviewed?.played) lightUp(parts, reviewed.played, "played");
  if (better) lightUp(parts, better, "better");
  showTable(table, parts);
  drawPanels(table);
  keepInSight(table);
  if (focused) (document.querySelector(`[data-key="${focused}"]`) ?? byId("hand").firstChild)?.focus({ preventScroll: true });
}

// Where the table is taller than the window, the page follows the play, unless the player has scrolled past it.
let followedTo = 0;
function keepInSight(table) {
  if (scrollY > Math.max(followedTo, overflow()) + 2) return;
  scrollTo(0, 0);
  const wanted = table.result ? "#result, #own" : isOurs() || reviewed ? "#own, #panel" : "#caption, #table .latest";
  for (const node of document.querySelectorAll(wanted)) node.scrollIntoView({ block: "nearest" });
  followedTo = scrollY;
}
