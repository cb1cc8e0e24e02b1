// Clicks and keys. Whatever can be pressed has a `data-key`: the name of its action, and perhaps a number.

const ACTIONS = {
  hand: pick,
  pile: reach,
  draw: drawFrom,
  meld: () => playPicked("meld"),
  layoff: () => playPicked("layoff"),
  discard: () => playPicked("discard"),
  onto: (place) => choose(waysOnto(place)),
  way: (number) => lay(turn.ways[number]),
  deal: () => act("deal"),
  again() {
    turn.opponentFailed = false;
    goOn();
  },
  hint: () => advise("hint"),
  read: () => advise("beliefs"),
  undo: () => act("undo"),
  sort() {
    remember({ sort: settings.sort === "suit" ? "rank" : "suit" });
    setPicked([]);
  },
  more: () => byId("scores").scrollIntoView(),
  round: openRound,
  mistake: openMistake,
  worse: () => openMistake(shown().moves, 1),
  back: () => look(null),
  new: showStart,
  cancel: showGame,
};

document.addEventListener("click", (event) => {
  const [name, number] = event.target.closest("[data-key]")?.dataset.key.split(" ") ?? [];
  // A double click is one click, even if the first has been answered by the time of the second.
  const mayRepeat = ["hand", "sort", "worse"].includes(name);
  if (name && (event.detail < 2 || mayRepeat)) ACTIONS[name](Number(number));
});

const pressablesIn = (selector) => [...document.querySelectorAll(`:is(${selector}) [role="button"]`)];

function stepAlong(by) {
  const nodes = pressablesIn("#felt");
  const from = nodes.indexOf(document.activeElement);
  (from < 0 ? byId("hand").firstChild : nodes.at((from + by) % nodes.length)).focus();
}

function stepAcross(by) {
  const rows = [pressablesIn("#middle").reverse(), pressablesIn("#melds"), pressablesIn("#hand")].filter((row) => row.length);
  const from = rows.findIndex((row) => row.includes(document.activeElement));
  rows.at(from < 0 ? -1 : (from + by) % rows.length)[0].focus();
}

// T takes down to the pile card that has the focus, or else to the one that is picked, or else the top one.
function take() {
  const [name, number] = document.activeElement.dataset.key?.split(" ") ?? [];
  const depth = (name === "pile" && Number(number)) || turn.depth || 1;
  return state.draws[depth]?.owes ? reach(depth) : drawFrom(depth);
}

const pressFocused = () => document.activeElement.click();
const KEYS = {
  b: () => byId("read").click(),
  h: () => byId("hint").click(),
  u: () => byId("undo").click(),
  s: ACTIONS.sort,
  ArrowLeft: () => stepAlong(-1),
  ArrowRight: () => stepAlong(1),
  ArrowUp: () => stepAcross(-1),
  ArrowDown: () => stepAcross(1),
  " ": pressFocused,
  Enter: pressFocused,
  Escape() {
    Object.assign(turn, { depth: null, advice: null });
    setPicked([]);
  },
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => pick(digit - 1)])),
};
const OWN_TURN_KEYS = { d: () => reach(0), t: take, m: ACTIONS.meld, l: ACTIONS.layoff, x: ACTIONS.discard };

onKeys((name) => {
  if (byId("game").hidden || byId("ask").open || document.activeElement.closest("select")) return null;
  if (!isLive()) return name === "Escape" && ACTIONS.back;
  return KEYS[name] ?? (isOurs() && OWN_TURN_KEYS[name]);
});

byId("pace").value = settings.pace;
byId("pace").onchange = () => {
  remember({ pace: byId("pace").value });
  goOn();
};
onResize(() => byId("game").hidden || showGame());

// Another tab may move too.
async function follow() {
  await ask("state");
  setTimeout(follow, 1500);
}
follow();
