// The start screen. The server lists the options, checks them and puts them in words.

const BASICS = ["players", "target", "teams"];
let setup = { preset: "", changes: {} };
let seating = null;
let typing = null; // the field whose text the server has not been sent yet

const labelled = (text, control) => html("label", {}, text, control);

function menu(name, choices, value, onchange, label = String) {
  const node = html("select", { "data-key": name }, ...choices.map((choice) => html("option", { value: choice }, label(choice))));
  return Object.assign(node, { value, onchange: () => onchange(node.value) });
}

function drawField({ name, label, value, choices }) {
  const change = (to) => refreshStart({ preset: setup.preset, changes: { ...setup.changes, [name]: to } });
  if (choices.length) return labelled(label, menu(name, choices, value, change, (choice) => choice.replace("_", " ")));
  const node = html("input", { type: typeof value === "boolean" ? "checkbox" : "text", "data-key": name });
  if (node.type === "checkbox") return labelled(label, Object.assign(node, { checked: value, onchange: () => change(node.checked) }));
  const read = (text) => (text === "" ? null : /^-?\d+$/.test(text) ? Number(text) : text);
  const placeholder = name === "target" ? "one round" : "as usual";
  return labelled(label, Object.assign(node, { value: value ?? "", placeholder, onchange: () => change(read(node.value.trim())) }));
}

function drawPlayers({ fields, agents }) {
  const { players, teams } = Object.fromEntries(fields.map(({ name, value }) => [name, value]));
  const seats = [...Array(players).keys()];
  seating = { seat: Math.min(seating.seat, players - 1), against: seats.slice(1).map((step) => seating.against[step - 1] ?? seating.against[0]) };
  return [
    labelled("Your seat", menu("seat", seats, seating.seat, (to) => (seating.seat = Number(to)), (seat) => (seat ? `${seat}` : "0, first to play"))),
    ...seating.against.map((name, step) => labelled(teams && step % 2 ? "Your partner" : "Opponent",
      menu(`against ${step}`, agents, name, (to) => (seating.against[step] = to)))),
  ];
}

// Controls that are still the same are kept, so that a click or a Tab on its way to one is not lost.
function update(parent, labels) {
  labels.forEach((label, place) => {
    const [old, next] = [parent.children[place], label.lastChild];
    if (old?.firstChild.data !== label.firstChild.data || old.lastChild.length !== next.length) return old ? old.replaceWith(label) : parent.append(label);
    if (next.type === "checkbox") old.lastChild.checked = next.checked;
    else if (old.lastChild !== typing) old.lastChild.value = next.value;
  });
  while (parent.children.length > labels.length) parent.lastChild.remove();
}

async function refreshStart(wanted) {
  setup = wanted;
  const { setup: screen, error } = await ask("setup", wanted);
  byId("start-error").textContent = error ?? "";
  if (!screen) return;
  seating ??= { seat: screen.seat, against: screen.against };
  const preset = labelled("Preset", menu("preset", screen.presets, screen.preset, (to) => refreshStart({ preset: to, changes: {} })));
  const fields = (isBasic) => screen.fields.filter(({ name }) => BASICS.includes(name) === isBasic).map(drawField);
  update(byId("basics"), [preset, ...fields(true)]);
  update(byId("options"), fields(false));
  update(byId("players"), drawPlayers(screen));
  byId("start-rules").textContent = screen.rules;
  byId("records").replaceChildren(...screen.records.map((record) => button(`Go on with ${record}`, () => begin("resume", { record }))));
}

async function begin(how, fields) {
  byId("start-error").textContent = (await ask(how, fields)).error ?? "";
}

function showStart() {
  [byId("start").hidden, byId("game").hidden, byId("new").hidden, byId("cancel").hidden] = [false, true, true, !state.table];
  byId("heading").textContent = "";
  refreshStart(setup);
}

function showGame() {
  [byId("start").hidden, byId("game").hidden, byId("new").hidden] = [true, false, false];
  draw();
}

byId("start").onsubmit = async (event) => {
  event.preventDefault();
  const { at } = state;
  await queue; // for the answer to a field that has just been left
  begin("start", { at, ...setup, ...seating });
};
byId("start").oninput = (event) => (typing = event.target);
byId("start").onchange = () => (typing = null);
byId("new").onclick = showStart;
byId("cancel").onclick = showGame;

// Another tab may move too, and a restarted server must be found again.
async function follow() {
  await ask("state");
  setTimeout(follow, 1500);
}
follow();
