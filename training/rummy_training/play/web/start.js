// The start screen. Its fields are made once, from the server's list, and one that was set is never changed.

const BASICS = ["players", "target", "teams"];
const PLACES = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];
const form = byId("start");
const typed = {}; // by field, what the player has set
let offers = null;

const field = (name) => form.elements[name];
const labelled = (text, control) => html("label", {}, html("span", {}, text), control);
const optionsOf = (labels) => Object.entries(labels).map(([value, label]) => html("option", { value }, label));
const menu = (name, labels) => html("select", { name }, ...optionsOf(labels));

function drawField({ name, label, span, choices, blank, is_switch }) {
  if (is_switch) return labelled(label, html("input", { name, type: "checkbox" }));
  if (!span) return labelled(label, menu(name, choices));
  const words = Object.values(choices).map((value) => html("option", { value }));
  const how = words.length ? { list: `${name}-words` } : { inputmode: "numeric" };
  const input = html("input", { name, placeholder: blank || "As usual", title: blank, autocomplete: "off", ...how });
  return fill(labelled(label, input), {}, html("datalist", { id: `${name}-words` }, ...words));
}

function buildForm({ presets, preset, options, agents, seat }) {
  const fields = (isBasic) => options.filter(({ name }) => BASICS.includes(name) === isBasic).map(drawField);
  const names = Object.fromEntries(agents.map((name) => [name, name]));
  byId("basics").append(labelled("Rules", menu("preset", presets)), ...fields(true));
  byId("options").append(...fields(false));
  byId("players").append(labelled("You play", menu("seat", PLACES)),
    ...PLACES.slice(1).map((_, step) => labelled("", menu(`against ${step}`, names))));
  [field("preset").value, field("seat").value] = [preset, seat];
}

function drawValues(values) {
  for (const { name, span, choices, is_switch } of offers.options.filter(({ name }) => !(name in typed))) {
    const value = values[name];
    if (is_switch) field(name).checked = value;
    else field(name).value = (span && choices[value]) ?? value ?? "";
  }
  for (const option of field("seat").options) option.hidden = option.disabled = option.index >= values.players;
  if (field("seat").selectedIndex >= values.players) field("seat").selectedIndex = values.players - 1;
  [...byId("players").children].slice(1).forEach((label, step) => {
    label.hidden = step >= values.players - 1;
    label.firstChild.textContent = values.teams && step % 2 ? "Your partner" : "Opponent";
    label.lastChild.value = typed[`against ${step}`] ?? offers.against[step] ?? field("against 0").value;
  });
}

function drawRecord({ name, saved, heading, score, command, is_offered }) {
  const date = new Date(1000 * saved).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const how = is_offered ? [] : [html("small", {}, `Its opponent must be loaded in the terminal: ${command}`)];
  const node = html("button", { type: "button" }, html("b", {}, score), html("small", {}, `${heading} ${date}, ${name}`), ...how);
  return Object.assign(node, { disabled: !is_offered, onclick: () => begin("resume", { record: name }) });
}

function setup() {
  const rules = offers.options.filter(({ name }) => name in typed).map(({ name }) => [name, typed[name]]);
  const against = [...byId("players").querySelectorAll("label:not([hidden]) select")].slice(1).map((node) => node.value);
  return { preset: field("preset").value, typed: Object.fromEntries(rules), seat: field("seat").selectedIndex, against };
}

async function refreshStart() {
  const answer = offers ? await ask("setup", setup()) : {};
  byId("start-error").textContent = sentence(answer.error ?? "");
  if (!answer.setup) return false;
  drawValues(answer.setup.values);
  byId("start-rules").textContent = answer.setup.rules;
  return true;
}

// One game is begun, however often its button is pressed.
async function begin(how, fields) {
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  await queue; // for the fields themselves, on a page that has only just opened
  if (fields || (await refreshStart())) byId("start-error").textContent = sentence((await ask(how, fields ?? setup())).error ?? "");
  form.ariaBusy = null;
}

async function showStart() {
  [form.hidden, byId("game").hidden, byId("new").hidden, byId("cancel").hidden] = [false, true, true, !state.table];
  byId("heading").textContent = "A new game";
  goOn();
  const answer = await ask("offers");
  if (!answer.offers) return;
  if (!offers) buildForm(answer.offers);
  offers = answer.offers;
  byId("records").replaceChildren(...offers.records.map(drawRecord));
  byId("unfinished").hidden = !offers.records.length;
  refreshStart();
}

function showGame() {
  [form.hidden, byId("game").hidden, byId("new").hidden] = [true, false, false];
  scrollTo(0, 0);
  goOn();
}

form.oninput = ({ target }) => {
  typed[target.name] = target.type === "checkbox" ? target.checked : target.value;
  refreshStart();
};
form.onsubmit = (event) => {
  event.preventDefault();
  begin("start");
};
