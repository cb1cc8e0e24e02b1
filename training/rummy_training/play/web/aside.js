// Beside the table: advice, the review, the score sheet and the moves so far. All are of the position shown.

let reviewTimer = null;

const roundInReview = () => (isLive() ? null : shown()?.round);
const reviewShown = () => reviews.get(roundInReview());

// The totals stay beside the names, and the latest round comes next.
function drawSheet(table) {
  const rounds = table.sheet.toReversed();
  const title = (seat) => (state.teams ? (seat === state.seat % 2 ? "Your team" : "The others") : seatName(table, seat));
  const first = (name, total) => html("th", {}, html("div", {}, html("span", {}, name), html("b", {}, total)));
  const rows = table.seats.slice(0, state.teams ? 2 : undefined).map(({ total }, seat) =>
    html("tr", {}, first(title(seat), total), ...rounds.map(([, scores]) => html("td", {}, signed(scores[seat])))));
  const heads = rounds.map(([round]) => html("th", {}, button(`round ${round}`, `R${round}`, { title: `Review round ${round}` })));
  put(byId("sheet"), [html("tr", {}, first("", "Total"), ...heads), ...rows]);
}

function reviewButton() {
  const { mistakes = [], is_done, notes } = reviewShown() ?? {};
  if (reviewed?.played) return button("worse", "Next mistake", mistakes.length > 1 ? {} : { disabled: "" });
  if (mistakes.length) return button("worse", "See your mistakes");
  return button("worse", !is_done ? "Reviewing…" : notes ? "No clear mistake" : "No review", { disabled: "" });
}

function drawReview() {
  const review = reviewShown();
  byId("review").hidden = !review;
  if (!review) return;
  const { mistakes, is_done, notes, progress: [done, total] } = review;
  const lost = mistakes.reduce((sum, each) => sum + each.loss, 0).toFixed(0);
  let summary = mistakes.length ? `your mistakes cost about ${lost} points` : "no clear mistake";
  if (!notes) summary = is_done ? "it failed, and the terminal says why" : "weighing your moves";
  byId("review-label").textContent = `Review of round ${roundInReview()}: ${summary}`;
  Object.assign(byId("progress"), { hidden: is_done, max: total || 1, value: done });
  put(byId("mistakes"), mistakes.map(({ table, loss, played, better }) => fill(
    button(`mistake ${table.moves}`, html("b", {}, `−${loss.toFixed(1)}`)), { "aria-pressed": table.moves === shown().moves },
    html("span", {}, sentence(played.text), html("small", {}, `Better: ${better.text}`)))));
}

function drawAside(table) {
  byId("hint").disabled = byId("read").disabled = !isOurs();
  byId("undo").disabled = !isLive() || !state.can_take_back;
  byId("advice").hidden = !isOurs() || !turn.advice;
  drawOpinion(table, turn.advice);
  drawReview();
  drawSheet(table);
  put(byId("log"), table.log.toReversed().map(([seat, text]) => html("li", {}, ...saidOf(table, seat, text))));
  byId("rules").textContent = state.rules;
  const notices = [...(reviewShown()?.notes ?? []), ...state.notices, state.unsaved ? "" : `Saved as ${state.record}.`];
  byId("notices").textContent = notices.join("\n");
}

async function advise(what) {
  const advice = (turn.advice = turn.advice?.what === what ? null : { what, verdict: "Thinking…" }); // a second press puts it away
  draw();
  if (!advice) return;
  const answer = await ask(what);
  Object.assign(advice, answer.advice ?? { verdict: sentence(answer.error ?? "") });
  draw();
}

async function fetchReview(round) {
  const { record } = state;
  const { review } = await ask("review", { round });
  if (review && record === state.record) reviews.set(round, review);
}

async function followReview() {
  if (isLive() || reviewShown()?.is_done) return;
  await fetchReview(roundInReview());
  if (byId("game").hidden) return;
  drawPanels(shown());
  clearTimeout(reviewTimer);
  reviewTimer = setTimeout(followReview, 500);
}

function look(position) {
  reviewed = position;
  goOn();
}

async function openRound(round) {
  await fetchReview(round);
  if (!reviews.has(round)) return;
  scrollTo(0, 0);
  look({ table: reviews.get(round).ending });
}

function openMistake(moves, by = 0) {
  const { mistakes } = reviewShown();
  look(mistakes[(mistakes.findIndex(({ table }) => table.moves === moves) + by) % mistakes.length]);
}
