// Beside the table: the tools, hints, the score sheet, the moves so far, and the review.

let review = null;
let reviewTimer = null;

function drawSheet() {
  const { seats } = state.table;
  const sides = seats.map((_, seat) => seat).slice(0, state.teams ? 2 : undefined);
  const title = (seat) => (!state.teams ? seats[seat].name : seat === state.seat % 2 ? "Your team" : "The others");
  const signed = (score) => (score > 0 ? `+${score}` : `${score}`);
  const rounds = state.sheet.map(([round]) => button(`${round}`, () => openReview(round), { title: `Review round ${round}`, "data-key": `round ${round}` }));
  const columns = [
    [html("span", { class: "note" }, "Round"), ...rounds, "Total"],
    ...sides.map((seat) => [html("span", { style: `color: ${colours[seat]}` }, title(seat)),
      ...state.sheet.map(([, scores]) => signed(scores[seat])), html("b", {}, `${seats[seat].total}`)]),
  ];
  // A few players fit side by side, as on paper. More go one below the other.
  const rows = sides.length > 3 ? columns : columns[0].map((_, row) => columns.map((column) => column[row]));
  byId("sheet").replaceChildren(...rows.map((cells, row) => html("tr", {}, ...cells.map((cell) => html(row ? "td" : "th", {}, cell)))));
}

function drawLog() {
  const turns = [];
  for (const { seat, text, gained_text } of state.log) {
    if (turns.at(-1)?.seat !== seat) turns.push({ seat, moves: [] });
    turns.at(-1).moves.push(gained_text ? `${text} (${gained_text})` : text);
  }
  byId("log").replaceChildren(...turns.reverse().map(({ seat, moves }) =>
    html("li", { style: `--seat: ${colours[seat]}` }, html("b", {}, state.table.seats[seat].name), moves.join(", "))));
}

function drawAside() {
  byId("hint").disabled = byId("read").disabled = !isOurs() || mistake !== null;
  byId("undo").disabled = !state.can_take_back || mistake !== null;
  byId("sort").textContent = kept("sort", "suit") === "suit" ? "By rank" : "By suit";
  byId("rules").textContent = state.rules;
  byId("notices").textContent = [...state.notices, `The record is ${state.record}.`].join("\n");
  drawSheet();
  drawLog();
}

async function advise(what) {
  const { opinion } = await act(what);
  if (!opinion) return;
  const isHint = what === "hint";
  advised = isHint ? opinion.best : null;
  const verdict = opinion.forced ? `${opinion.best.text} is the only move` : `${opinion.agent} would play ${opinion.best.text}`;
  byId("advice-label").textContent = isHint ? verdict : `What ${opinion.agent} believes`;
  byId("preferences").replaceChildren(...(isHint ? opinion.moves : []).map(([text, value, share]) =>
    html("li", { style: `--share: ${100 * share}%` }, text, html("span", { class: "value" }, value))));
  byId("beliefs").replaceChildren(...(isHint ? [] : opinion.beliefs).flatMap((belief) => drawBelief(state.table, belief)));
  byId("advice").hidden = false;
  draw();
  if (!isHint) byId("advice").scrollIntoView({ block: "nearest" });
}

function closeReview() {
  clearTimeout(reviewTimer);
  review = null;
  byId("review").hidden = true;
}

async function openReview(round) {
  clearTimeout(reviewTimer);
  const wanted = (review = review?.round === round ? review : { round });
  const answer = await ask("review", { round });
  if (review !== wanted) return;
  if (answer.offline || answer.review?.is_done === false) reviewTimer = setTimeout(() => openReview(round), 500);
  if (!answer.review) return;
  const hasGrown = review.mistakes?.length !== answer.review.mistakes.length;
  Object.assign(review, answer.review);
  drawReview(hasGrown);
}

function drawReview(listToo) {
  const { round, mistakes, is_done, progress: [done, total], notes } = review;
  const lost = mistakes.reduce((sum, each) => sum + each.loss, 0).toFixed(0);
  const summary = !is_done ? "pricing your moves" : mistakes.length ? `your mistakes cost about ${lost} points` : "no clear mistake";
  byId("review-label").textContent = `Review of round ${round}: ${summary}`;
  Object.assign(byId("progress"), { hidden: is_done, max: total || 1, value: done });
  byId("review-notes").textContent = is_done ? notes.join(" ") : "";
  byId("review").hidden = false;
  if (!listToo) return;
  const focused = document.activeElement.dataset.mistake;
  byId("mistakes").replaceChildren(...mistakes.map((each) => html("li", {}, fill(
    button("", () => showMistake(each), { "aria-pressed": mistake?.number === each.number, "data-mistake": each.number }), {},
    [html("b", {}, `\u2212${each.loss.toFixed(1)}`), html("span", {}, each.played.text, html("br", {}), html("span", { class: "note" }, `better: ${each.better.text}`))]))));
  document.querySelector(`[data-mistake="${focused}"]`)?.focus({ preventScroll: true });
}

function showMistake(which) {
  [mistake, complaint] = [which, ""];
  draw();
  if (review?.mistakes) drawReview(true);
  if (which) byId("felt").scrollIntoView({ block: "nearest" });
}

once(byId("hint"), () => advise("hint"));
once(byId("read"), () => advise("beliefs"));
once(byId("undo"), () => act("undo"));
once(byId("sort"), () => {
  localStorage.setItem("sort", kept("sort", "suit") === "suit" ? "rank" : "suit");
  picked.clear();
  draw();
});
byId("pace").value = kept("pace", byId("pace").value);
byId("pace").onchange = () => localStorage.setItem("pace", byId("pace").value);
