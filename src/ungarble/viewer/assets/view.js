// The controls of `ungarble view`. The server does all decoding and searching.

const byId = (id) => document.getElementById(id);
const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const TOKEN = new URLSearchParams(location.search).get("token");
const STOPPED = "The server has stopped. Run ungarble view again, and open the address that it prints.";
const KEYS = {
  ArrowLeft: ["width", -1], ArrowRight: ["width", 1], ArrowUp: ["offset", -1], ArrowDown: ["offset", 1],
  PageUp: ["frame", -1], PageDown: ["frame", 1],
};
const SNAP = 0.02; // of a plot's range, within which a click goes to the best value
const PAUSE = 150; // milliseconds without a change, after which the plots follow

const files = []; // each has a name, its answers, its state and the names of its locked controls
let file, largest, zoom = 0, drawing = false, outdated = false, plotTimer;

function say(words, failed = false) {
  byId("message").textContent = words;
  byId("message").classList.toggle("failed", failed);
}

function address(action, state = file.state, more = []) {
  const query = new URLSearchParams([["token", TOKEN], ["state", JSON.stringify(state)], ...more]);
  return `/files/${files.indexOf(file)}/${action}?${query}`;
}

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(STOPPED)));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const askForJson = async (...request) => (await ask(...request)).json();
/** Wraps a handler so that its error is shown on the page. */
const reporting = (work) => (...values) => work(...values).catch((error) => say(error.message, true));

function change(values) {
  file.state = { ...file.state, ...values };
  for (const button of byId("answers").children) button.ariaPressed = false;
  redraw();
}

/** Draws the latest state. Changes that come meanwhile are drawn as one. */
async function redraw() {
  outdated = true;
  if (drawing) return;
  drawing = true;
  delete document.body.dataset.drawn;
  clearTimeout(plotTimer);
  while (outdated) {
    outdated = false;
    const results = await Promise.allSettled([showPicture(), showControls(), showCommands()]);
    const failure = results.find(({ reason }) => reason)?.reason;
    byId("picture").classList.toggle("stale", Boolean(failure));
    if (failure) say(failure.message, true);
    if (failure) byId("shell").textContent = byId("python").textContent = "";
    else if (!outdated) plotTimer = setTimeout(showPlots, PAUSE);
  }
  drawing = false;
  document.body.dataset.drawn = "";
}

async function showPicture() {
  const picture = make("img", { id: "picture", alt: byId("picture").alt, src: address("picture") });
  // An image element hides the reason for a failure, so the server is then asked again.
  await picture.decode().catch(async (error) => Promise.reject(await ask(picture.src).then(() => error)));
  picture.style.cssText = byId("picture").style.cssText;
  byId("picture").replaceWith(picture);
  setZoom(zoom);
}

async function showCommands() {
  const { shell, python } = await askForJson(address("commands"));
  byId("shell").textContent = shell || "The picture is as it was found, so there is nothing to run.";
  byId("python").textContent = python;
}

function makeControl({ name, label, kind, options, lockable, plotted }) {
  const choices = options.map((value) => make("option", { value, textContent: value }));
  const input = kind === "choice" ? make("select", {}, ...choices) : make("input", { type: kind, autocomplete: "off" });
  Object.assign(input, { id: `value-${name}`, name });
  const row = make("div", { className: "control" }, make("label", { htmlFor: input.id, textContent: label }), input);
  if (kind === "text" && choices.length) {
    row.append(make("datalist", { id: `options-${name}` }, ...choices));
    input.setAttribute("list", `options-${name}`);
  }
  input.addEventListener("input", () => {
    if (lockable) lock.checked = input.value !== ""; // a value that is set by hand is meant
    if (lockable) lock.dispatchEvent(new Event("change"));
    change({ [name]: kind !== "number" ? input.value : input.value === "" ? null : Number(input.value) });
  });
  const lock = make("input", { type: "checkbox", id: `lock-${name}`, checked: file.locked.has(name), ariaLabel: `Lock ${label}` });
  lock.addEventListener("change", () => file.locked[lock.checked ? "add" : "delete"](name));
  row.append(lockable ? make("label", { className: "lock" }, lock, "lock") : make("span"));
  if (plotted) row.append(make("canvas", { id: `plot-${name}`, title: `Code length for each ${name}` }));
  return row;
}

/** Makes the form hold the state's controls. Those that stay are kept, with their focus. */
async function showControls() {
  const form = byId("controls");
  const controls = await askForJson(address("controls"));
  const wanted = controls.map(({ name }) => `value-${name}`);
  for (const row of [...form.children]) if (!wanted.includes(row.children[1].id)) row.remove();
  controls.forEach((control, place) => {
    if (!byId(wanted[place])) form.insertBefore(makeControl(control), form.children[place]);
    const input = byId(wanted[place]);
    input.labels[0].textContent = control.label;
    input.placeholder = control.automatic ?? "";
    if (file.state[control.name] > (control.automatic ?? Infinity)) input.labels[0].append(` (${control.automatic} fit)`);
    if (!outdated) input.value = file.state[control.name] ?? "";
  });
  byId("search").hidden = byId("help").hidden = !controls.some(({ lockable }) => lockable);
}

function showPlots() {
  for (const canvas of document.querySelectorAll("#controls canvas")) {
    const name = canvas.id.replace("plot-", "");
    askForJson(address("plot", file.state, [["control", name]])).then(
      (plot) => drawPlot(canvas, name, plot),
      () => drawPlot(canvas, name, { values: [], bits: [] }),
    );
  }
}

function drawPlot(canvas, name, { values, bits }) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  const [first, span] = [values[0], values.at(-1) - values[0] || 1];
  const [low, high] = [Math.min(...bits), Math.max(...bits)];
  const across = (value) => 2 + ((value - first) / span) * (width - 4);
  context.fillStyle = context.strokeStyle = getComputedStyle(canvas).color;
  values.forEach((value, k) => context.lineTo(across(value), 2 + ((high - bits[k]) / (high - low || 1)) * (height - 4)));
  context.stroke();
  context.globalAlpha = 0.3;
  context.fillRect(across(file.state[name]) - 2, 0, 4, height);
  canvas.dataset.range = `${first} ${span}`;
  canvas.onclick = ({ offsetX }) => {
    const clicked = first + (offsetX / canvas.clientWidth) * span;
    const reach = Math.max(SNAP * span, span / values.length);
    const near = [...values.keys()].filter((k) => Math.abs(values[k] - clicked) <= reach);
    if (near.length) change({ [name]: values[near.reduce((best, k) => (bits[k] < bits[best] ? k : best))] });
  };
}

/** Sets the size of a pixel, and keeps the middle in view. Zero fits the picture to the stage. */
function setZoom(factor) {
  const [picture, stage] = [byId("picture"), byId("stage")];
  const { naturalWidth: width, naturalHeight: height } = picture;
  const middle = [(stage.scrollLeft + stage.clientWidth / 2) / stage.scrollWidth, (stage.scrollTop + stage.clientHeight / 2) / stage.scrollHeight];
  const fitting = Math.min(stage.offsetWidth / width, stage.offsetHeight / height);
  const scale = (zoom = factor) || (fitting > 1 ? Math.floor(fitting) : fitting);
  picture.style.width = `${Math.max(Math.floor(width * scale), 1)}px`;
  picture.style.imageRendering = scale < 1 ? "auto" : "";
  picture.dataset.scale = scale;
  stage.scrollTo(middle[0] * stage.scrollWidth - stage.clientWidth / 2, middle[1] * stage.scrollHeight - stage.clientHeight / 2);
  say(`${width} wide and ${height} high, at ${Math.round(100 * scale)}%.`);
}

function stepZoom(sign) {
  const level = Math.log2(byId("picture").dataset.scale);
  setZoom(2 ** Math.min(Math.max(sign > 0 ? Math.floor(level) + 1 : Math.ceil(level) - 1, -5), 6));
}

function showAnswers() {
  const buttons = file.answers.map(({ label, state }) => {
    const thumbnail = make("img", { src: address("picture", state, [["thumbnail", ""]]), alt: "", loading: "lazy" });
    const button = make("button", { ariaPressed: state.answer === file.state.answer }, thumbnail, label);
    button.addEventListener("click", () => {
      file.state = {};
      change(state);
      button.ariaPressed = true;
    });
    return button;
  });
  byId("answers").replaceChildren(...buttons);
}

function showFile(number) {
  file = files[number];
  byId("files").replaceChildren(...files.map(({ name }) => make("option", { textContent: name })));
  byId("files").selectedIndex = number;
  byId("controls").replaceChildren();
  zoom = 0;
  showAnswers();
  redraw();
}

/** Takes in the server's list of files. Those that are known keep their state. */
function addFiles(listing) {
  largest = listing.largest;
  for (const each of listing.files.slice(files.length)) files.push({ ...each, state: each.answers[0].state, locked: new Set() });
}

const upload = reporting(async (chosen) => {
  for (const body of chosen) {
    if (body.size > largest) throw new Error(`${body.name} has over ${largest >> 20} MiB: give it to ungarble view instead.`);
    say(`Scanning ${body.name}…`);
    addFiles(await askForJson(`/files?${new URLSearchParams({ token: TOKEN, name: body.name })}`, { method: "POST", body }));
    showFile(files.length - 1);
  }
});

byId("search").addEventListener("click", reporting(async () => {
  const searched = file;
  say("Searching…");
  const found = await askForJson(address("search", file.state, [...file.locked].map((name) => ["locked", name])));
  const earlier = searched.answers.filter(({ label }) => !found.some((each) => each.label === label));
  Object.assign(searched, { answers: [...found, ...earlier], state: found[0].state });
  showFile(files.indexOf(searched));
}));
for (const button of document.querySelectorAll("[data-save]")) {
  button.addEventListener("click", reporting(async () => {
    const response = await ask(address(button.dataset.save));
    const download = decodeURIComponent(response.headers.get("File-Name"));
    make("a", { href: URL.createObjectURL(await response.blob()), download }).click();
  }));
}
byId("stage").addEventListener("keydown", (event) => {
  const [name, step] = KEYS[event.key] ?? [];
  if (["+", "=", "-"].includes(event.key)) stepZoom(event.key === "-" ? -1 : 1);
  if (!(name in file.state)) return;
  event.preventDefault();
  change({ [name]: Math.max(file.state[name] + step * (event.shiftKey ? 16 : 1), name === "width" ? 1 : 0) });
});
byId("in").addEventListener("click", () => stepZoom(1));
byId("out").addEventListener("click", () => stepZoom(-1));
byId("fit").addEventListener("click", () => setZoom(0));
byId("files").addEventListener("change", ({ target }) => showFile(target.selectedIndex));
byId("more").addEventListener("change", ({ target }) => upload([...target.files]));
byId("controls").addEventListener("submit", (event) => event.preventDefault());
addEventListener("resize", () => setZoom(zoom));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  upload([...event.dataTransfer.files]);
});

await reporting(async () => {
  addFiles(await askForJson(`/files?token=${TOKEN}`));
  if (files.length) showFile(0);
  else say("Drop a raw buffer or a picture on this page.");
})();
