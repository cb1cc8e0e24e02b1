// What the page knows, and how it asks the server. The server says what is legal, and why anything else is not.

let state = { at: null }; // the game, as the server last sent it
let reviewed = null; // what is shown in place of the game: a round's end or a mistake, with its `table`
const reviews = new Map(); // by round
let turn = newTurn();
let isOffline = false;
let opponentTimer = null;
let queue = Promise.resolve();

// What the player has chosen or been told since the game last changed. `picked` has places in the hand.
function newTurn(picked = []) {
  return { picked, depth: null, ways: [], advice: null, complaint: "", opponentFailed: false };
}

const shown = () => reviewed?.table ?? state.table;
const isLive = () => !reviewed && state.table?.result === null;
const isOurs = () => isLive() && state.table.to_play === state.seat;
const isDrawing = () => isOurs() && 0 in state.draws;
const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase());
const button = (key, label, attributes = {}) => html("button", { type: "button", "data-key": key, ...attributes }, label);

// A browser that blocks cookies refuses storage too. The settings then last as long as the page.
const settings = { sort: "suit", pace: byId("pace").value };
try {
  Object.assign(settings, JSON.parse(localStorage.getItem("rummy")));
} catch {}

function remember(changes) {
  Object.assign(settings, changes);
  try {
    localStorage.setItem("rummy", JSON.stringify(settings));
  } catch {}
}

// Requests go one at a time, each naming the state that was shown when it was made.
function ask(action, fields = {}) {
  const body = JSON.stringify({ at: state.at, ...fields });
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  return (queue = queue.then(async () => {
    const answer = await fetch(action, request).then((response) => response.json()).catch(() => null);
    isOffline = !answer;
    if (answer?.state && answer.state.at !== state.at) adopt(answer.state);
    drawAlarm();
    return answer ?? {};
  }));
}

async function act(action, fields) {
  const answer = await ask(action, fields);
  if (answer.error) complain(answer.error);
  return answer;
}

function complain(text) {
  turn.complaint = sentence(text);
  draw();
}

function adopt(next) {
  const before = state;
  const cardsIn = ({ table, seat }) => table?.seats[seat].cards.join();
  // Cards picked while the others play stay picked.
  turn = newTurn(cardsIn(before) === cardsIn(next) ? turn.picked : []);
  state = next;
  byId("ask").close();
  if (!state.table) return showStart();
  if (before.record !== state.record) {
    reviewed = null;
    reviews.clear();
    return showGame();
  }
  goOn();
  if (!reviewed && state.table.moves > before.table.moves) animate(state.table);
}

// Draws what is shown, and sets going whatever comes next. Opponents wait while the player looks elsewhere.
function goOn() {
  clearTimeout(opponentTimer);
  if (byId("game").hidden) return;
  draw();
  followReview();
  findWays();
  if (isLive() && !isOurs() && !turn.opponentFailed) opponentTimer = setTimeout(askOpponent, readingTime(state.table));
}

// The pace is for a draw and a discard. The words of a longer turn stay longer, before the next player's replace them.
const PLAIN_TURN = "drew from the stock and discarded 10♦.".length;
const readingTime = ({ mover, to_play, caption }) =>
  settings.pace * ([to_play, state.seat].includes(mover) ? 1 : Math.max(1, caption.length / PLAIN_TURN));

async function askOpponent() {
  const { error } = await ask("next");
  if (isOffline) opponentTimer = setTimeout(goOn, 1000);
  turn.opponentFailed = Boolean(error);
  if (error) draw();
}

function drawAlarm() {
  const lost = "The server does not answer. If you have started it again, open the new address that it printed.";
  byId("alarm").textContent = [state.unsaved, isOffline && lost].filter(Boolean).join("\n");
  byId("alarm").hidden = !byId("alarm").textContent;
}
