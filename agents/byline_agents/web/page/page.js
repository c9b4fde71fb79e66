// Nothing here parses HTML: whatever comes from the worker goes in as text nodes.

const INTERVAL = { pulse: 2000, author: 1000, resting: 100 }; // milliseconds between polls
const PATIENCE = { pulse: 5000, author: 10000 }; // a lookup may wait out a rebalance
const SAMPLES = 60; // in a tile's chart
const WATCHED = 120; // seconds in an author's chart
const TURNS = 12;
const BARS = 8;
const COLOURS = 6;
const UNSEEN = /([\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\u2060\ufeff])/u;
const STATES = {
  connecting: ["Connecting", ""],
  ready: ["Live"],
  paused: ["Paused", "This page is paused, so what it shows is old. The worker carries on."],
  waiting: ["Waiting for a model", "Posts wait in Kafka until a model is on the models topic."],
  recovering: ["Recovering", "This worker is joining its group, or catching up on its partitions."],
  "cut off": ["Cut off from Kafka", "This worker is running, but Kafka does not answer it."],
  gone: ["No answer", "The worker has stopped, or cannot be reached. This page keeps trying."],
};

let pulse = { state: "connecting" };
let paused = false;
let watch = null; // an author's name, and their readings since it was given
let pointing = false; // whether a mouse is over the list of changes
let listedAt = null; // the worker and its count of purges, when that list was drawn
const spreads = new Map(); // each attribute's block, which keeps its button's state and focus

// Pieces

const $ = (id) => document.getElementById(id);
const count = (number) => Math.round(number).toLocaleString("en");
const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
// Rounded down, as the worker rounds, so that nothing seems certain.
const percent = (probability) => `${(Math.floor(probability * 1000 + 1e-6) / 10).toFixed(1)}%`;

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Leave what has not changed alone, so that it stays selected and is not read out again. */
function put(element, ...children) {
  const next = element.cloneNode();
  next.append(...children);
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}

/** A name, with code points in place of characters that would hide, or reorder the rest. */
function text(name) {
  const code = (char) => `U+${char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const parts = name.split(UNSEEN).map((part, at) => (at % 2 ? make("span", "unseen", code(part)) : part));
  return make("bdi", "text", ...parts);
}

/** Classes have colours of their own only if there are few enough to tell apart. */
function tinted(element, { classes }, label) {
  const place = classes.length > COLOURS ? 0 : Math.max(classes.indexOf(label), 0);
  element.style.setProperty("--tint", label === null ? "var(--none)" : `var(--c${place})`);
  return element;
}

const named = (label) => (label === null ? make("i", "", "no label") : text(label));
const badge = (attribute, label) => tinted(make("span", "label", named(label)), attribute, label);
const said = (verdict) => ("value" in verdict ? String(verdict.value) : percent(verdict.probability));

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const path = (kind, d) => shape("path", { class: kind, d });

/** A line through points in a square of 100, and the area under it. */
function curve(points) {
  const line = `M${points.join("L")}`;
  return [path("area", `${line}V100H${points[0][0]}Z`), path("line", line)];
}

/** Neighbours that have the same key, together. */
function runs(items, key) {
  const found = [];
  items.forEach((item, at) => {
    if (!at || key(item) !== key(items[at - 1])) found.push([]);
    found.at(-1).push(item);
  });
  return found;
}

// The worker

function showState() {
  const state = paused ? "paused" : pulse.state;
  const [name, meaning] = STATES[state];
  $("state").dataset.state = state;
  put($("state"), name);
  put($("summary"), meaning ?? share());
  if (pulse.app) {
    put($("app"), pulse.app);
    $("sign-out").hidden = !pulse.hasToken;
  }
  document.title = `${name} · ${$("app").textContent} · byline`;
}

function share() {
  const { worker, workers, owned, partitions } = pulse;
  if (owned === partitions && workers === 1) {
    return `${worker} is the only worker, so its figures are the whole application’s.`;
  }
  return (
    `${worker} is one of ${several(workers, "worker")}, with ${owned} of the ` +
    `${several(partitions, "partition")} of authors. Figures are for its share alone; ` +
    "lookups reach every author."
  );
}

function showFlow() {
  const { rates = [], lags = [], lag = null, untallied, posts, deadLetters } = pulse;
  const latest = rates.slice(-2);
  const rate = latest.reduce((sum, each) => sum + each, 0) / latest.length;
  put($("rate"), !latest.length ? "–" : rate && rate < 10 ? rate.toFixed(1) : count(rate));
  const dead = deadLetters ? `, and ${several(deadLetters, "dead letter")}` : "";
  put($("rate-note"), posts === undefined ? "" : `${several(posts, "post")} since it started${dead}`);
  put($("lag"), lag === null ? "–" : count(lag));
  const evidence = untallied ? `, and ${several(untallied, "record")} of evidence` : "";
  put($("lag-note"), lag === null ? "" : `posts yet to be read${evidence}`);
  showHistory($("rates"), rates);
  showHistory($("lags"), lags);
}

function showHistory(chart, values) {
  const top = Math.max(1, ...values);
  const x = (at) => 100 - (100 * (values.length - 1 - at)) / (SAMPLES - 1);
  const points = values.map((value, at) => (value === null ? null : [x(at), 100 - (100 * value) / top]));
  const known = runs(points, Boolean).filter(([first]) => first);
  put(chart, path("rule", "M0,100H100"), ...known.flatMap(curve));
  const caption = known.length ? ["2 min", `peak ${count(Math.max(...values))}`] : [];
  put(chart.nextElementSibling, ...caption.map((words) => make("span", "", words)));
}

function showModel() {
  const { model } = pulse;
  put($("model"), model ? model.name : pulse.state === "waiting" ? "None yet" : "–");
  const before = model?.replaced ? `, in place of ${model.replaced}` : "";
  put($("model-note"), model ? `in use for ${duration(model.age)}${before}` : "");
  if (!model) return put($("model-facts"));
  const kind = ({ classes }) => (classes.length ? `${classes.length} classes` : "a number");
  const least = model.minProbability ? `, no label under ${percent(model.minProbability)}` : "";
  const attributes = model.attributes.flatMap((each) => [text(each.name), ` (${kind(each)}), `]);
  put($("model-facts"), ...attributes, `${model.codec} codec${least}`);
}

// Recent updates

function showSpreads() {
  const { updates, byOtherModels } = pulse;
  const others = byOtherModels ? ` Another model made ${count(byOtherModels)} of them.` : "";
  const note = `The latest ${count(updates)}. One author may have several.${others}`;
  put($("spread-note"), updates ? note : absence("No updates"));
  const blocks = updates ? pulse.model.attributes.map((each, at) => spreadOf(each, pulse.spreads[at])) : [];
  const shown = $("spreads").children;
  if (blocks.length !== shown.length || blocks.some((block, at) => block !== shown[at])) {
    $("spreads").replaceChildren(...blocks);
  }
}

function absence(what) {
  if (pulse.state !== "ready") return "Nothing to show until the worker is at work.";
  return `${what} yet. This starts afresh whenever a worker joins or leaves.`;
}

function spreadOf(attribute, rows) {
  if (!spreads.has(attribute.name)) spreads.set(attribute.name, emptySpread(attribute.name));
  const block = spreads.get(attribute.name);
  const [, table, more] = block.children;
  const isLong = attribute.classes.length > BARS;
  const isOpen = more.ariaExpanded === "true";
  const ranked = isLong ? [...rows].sort((one, other) => other[1] - one[1]) : rows;
  const rest = isLong ? ranked.slice(BARS) : [];
  const most = Math.max(...rows.map(([, updates]) => updates));
  const portion = (updates) => `${((100 * updates) / pulse.updates).toFixed(1)}%`;
  const row = ([label, updates]) => {
    const bar = tinted(make("div", "bar"), attribute, label);
    bar.style.width = `${(100 * updates) / most}%`;
    return make("tr", "", make("th", "", named(label)), make("td", "", bar), make("td", "", portion(updates)));
  };
  put(table, ...(isLong && !isOpen ? ranked.slice(0, BARS) : ranked).map(row));
  const hidden = portion(rest.reduce((sum, [, updates]) => sum + updates, 0));
  put(more, isOpen ? "Show fewer" : `Show ${rest.length} more (${hidden} in all)`);
  more.hidden = !isLong;
  return block;
}

function emptySpread(name) {
  const more = make("button", "link");
  more.ariaExpanded = "false";
  more.onclick = () => {
    more.ariaExpanded = String(more.ariaExpanded !== "true");
    showSpreads();
  };
  return make("div", "spread", make("h3", "", text(name)), make("table"), more);
}

// Label changes

/** The list holds still while someone chooses from it, unless a name may have been erased. */
function showTurns() {
  const list = $("turns");
  const now = pulse.turns ? `${pulse.worker} ${pulse.purges}` : null;
  const isChoosing = pointing || list.querySelector(":focus-visible");
  $("held").hidden = !(isChoosing && list.children.length && now === listedAt);
  if (!$("held").hidden) return;
  listedAt = now;
  const turns = (pulse.turns ?? []).filter((turn) => $("firsts").checked || !turn.first);
  if (list.contains(document.activeElement)) $("changes").focus({ preventScroll: true });
  put(list, ...turns.slice(0, TURNS).map(turnOf));
  const onlyNumbers = pulse.turns && pulse.model.attributes.every((each) => !each.classes.length);
  const empty = onlyNumbers ? "A number has no label to change." : absence("None");
  put($("turns-note"), turns.length ? "" : empty);
}

function turnOf({ author, attribute: place, first, former, now, age }) {
  const { attributes } = pulse.model;
  const attribute = attributes[place];
  const button = make("button", "link", text(author));
  button.value = author;
  const move = make("span", "move");
  if (attributes.length > 1) move.append(make("span", "note", text(attribute.name), ":"));
  move.append(make("span", "note", ...(first ? ["new"] : [named(former)]), " →"));
  if ("label" in now) move.append(badge(attribute, now.label));
  move.append(make("span", "label" in now ? "note" : "", said(now)));
  return make("li", "", button, move, make("span", "note", duration(age)));
}

// One author

function startWatching(name) {
  watch = { name, readings: [], wasKnown: false };
  put($("watched-name"), text(name));
  $("watched").hidden = false;
  $("watch-hint").hidden = true;
  showWatched("Looking…");
  const mine = watch;
  setPaused(false);
  keepPolling(() => readAuthor(mine), INTERVAL.author, () => watch === mine);
}

async function readAuthor(mine) {
  const { answer, trouble } = await ask("author", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(mine.name),
  });
  if (watch !== mine || paused) return;
  if (trouble) return showWatched(trouble);
  if (!answer) {
    mine.readings = [];
    const unknown = "No state. They have not posted, or none of their words is known to the model.";
    return showWatched(mine.wasKnown ? "No state any more: this author was erased." : unknown);
  }
  const at = performance.now() / 1000;
  mine.readings = [...mine.readings.filter((each) => at - each.at < WATCHED), { at, ...answer }];
  mine.wasKnown = true;
  showWatched();
}

function showWatched(trouble = "") {
  const latest = trouble ? null : watch.readings.at(-1);
  put($("watched-trouble"), trouble);
  put($("watched-note"), latest ? `Evidence: about ${several(latest.evidence, "n-gram")}` : "");
  const attributes = (latest && pulse.model?.attributes) || [];
  // A worker that came back on this port may have other attributes.
  const readingsOf = ({ name }) => watch.readings.filter((each) => Object.hasOwn(each.labels, name));
  const tracks = attributes.map((each) => [each, readingsOf(each)]).filter(([, found]) => found.length);
  put($("tracks"), ...tracks.map(([attribute, readings]) => trackOf(attribute, readings)));
}

function trackOf(attribute, readings) {
  const verdicts = readings.map(({ at, labels }) => ({ at, ...labels[attribute.name] }));
  const latest = verdicts.at(-1);
  const label = "label" in latest ? [badge(attribute, latest.label)] : [];
  const verdict = make("p", "verdict", text(attribute.name), ...label, make("strong", "", said(latest)));
  return make("div", "track", verdict, chartOf(attribute, verdicts));
}

function chartOf(attribute, verdicts) {
  const latest = verdicts.at(-1);
  const span = Math.max(latest.at - verdicts[0].at, 20);
  const [low, high] = rangeOf(attribute, verdicts);
  const point = ({ at, value, probability }) => [
    100 - (100 * (latest.at - at)) / span,
    (100 * (high - (value ?? probability))) / (high - low),
  ];
  const chart = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" });
  chart.ariaLabel = `From ${said(verdicts[0])} to ${said(latest)}`;
  chart.append(path("rule", "M0,0H100M0,50H100M0,100H100"));
  // The probability is that of the label of the moment, so each label has a line of its own.
  runs(verdicts, (each) => each.label).forEach((run, at, all) => {
    const points = run.map(point);
    const next = all[at + 1] && point(all[at + 1][0])[0];
    const end = next ? path("break", `M${next},0V100`) : path("dot", `M${points.at(-1)}h0`);
    if (next) points.push([next, points.at(-1)[1]]);
    const group = tinted(shape("g", {}), attribute, run[0].label);
    group.append(...curve(points), end);
    chart.append(group);
  });
  const tick = (value) => (attribute.classes.length ? `${100 * value}%` : String(+value.toPrecision(12)));
  const scale = make("div", "scale", make("span", "", tick(high)), make("span", "", tick(low)));
  const times = make("div", "span", make("span", "", `${Math.round(span)} s ago`), make("span", "", "now"));
  return make("div", "chart", scale, chart, times);
}

function rangeOf({ classes, unit = 1 }, verdicts) {
  if (classes.length) return [classes.length === 2 ? 0.5 : 0, 1];
  const step = 10 ** Math.floor(Math.log10(unit));
  const steps = verdicts.map(({ value }) => value / step);
  return [(Math.ceil(Math.min(...steps)) - 1) * step, (Math.floor(Math.max(...steps)) + 1) * step];
}

// Asking

async function ask(route, options = {}) {
  try {
    const signal = AbortSignal.timeout(PATIENCE[route]);
    const response = await fetch(`page/${route}`, { ...options, signal });
    if (response.ok) return { answer: await response.json() };
    if (response.status === 401) location.replace("./"); // which asks for the token again
    const isWorkers = response.headers.get("Content-Type")?.startsWith("text/plain");
    return { trouble: `No answer: ${isWorkers ? await response.text() : response.status}.` };
  } catch {
    return { trouble: "No answer from the worker." };
  }
}

async function readPulse() {
  const { answer } = await ask("pulse");
  if (paused) return;
  pulse = answer ?? { state: "gone" };
  for (const show of [showState, showFlow, showModel, showSpreads, showTurns]) show();
}

/** One request at a time, and none from a page that is paused or out of sight. */
async function keepPolling(read, interval, isWanted = () => true) {
  while (isWanted()) {
    const isResting = paused || document.hidden;
    if (!isResting) await read().catch(reportError);
    await new Promise((wake) => setTimeout(wake, isResting ? INTERVAL.resting : interval));
  }
}

function setPaused(wanted) {
  paused = wanted;
  put($("pause"), paused ? "Resume" : "Pause");
  showState();
}

$("pause").onclick = () => setPaused(!paused);
$("firsts").onchange = showTurns;
$("turns").onpointerenter = (event) => (pointing = event.pointerType === "mouse");
$("turns").onpointerleave = () => (pointing = false);
$("turns").onclick = (event) => {
  const author = event.target.closest("button")?.value;
  if (!author) return;
  $("name").value = author;
  startWatching(author);
  $("watched").focus();
};
$("search").onsubmit = (event) => {
  event.preventDefault();
  startWatching($("name").value);
};
keepPolling(readPulse, INTERVAL.pulse);
