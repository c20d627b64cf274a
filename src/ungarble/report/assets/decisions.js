// The choices on each card, and what follows them: the pictures, the code and the one command.

const { spellings, groups, others, turns, orders } = JSON.parse(document.getElementById("decisions").textContent);
const bar = document.getElementById("command");
const KEYWORDS = ["skip", "accept", "rival", "orient", "annotations"];
const PREVIEWS = 4; // images under each answer
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** The options that a group needs, each with its value. */
function* requests({ action, rival, suspected, variants, answers }) {
  const accepted = action !== "skip";
  if (accepted === suspected) yield [suspected ? "accept" : "skip", ""];
  if (accepted && rival !== "0") yield ["rival", rival];
  if (accepted && variants[answers].orient) yield ["orient", variants[answers].orient];
  if (action === "move" || action === "stay") yield ["annotations", action];
}

function showCommand() {
  const form = bar.querySelector("form").elements;
  const spelling = spellings[form.language.value];
  const items = structuredClone(spelling.fixed);
  groups.forEach((group, k) => {
    for (const [keyword, value] of requests(group)) {
      items[keyword].push(spelling.names[k] + (value && spelling.values[keyword].join(value)));
    }
  });
  const options = KEYWORDS.map((keyword) => {
    const [before, between, after] = spelling.options[keyword];
    return items[keyword].length ? before + items[keyword].join(between) + after : "";
  });
  const counts = [...groups.filter((group) => group.action !== "skip").map((group) => group.count), ...others];
  const start = counts.length ? spelling.start : spelling.idle_start;
  const overwrite = form.overwrite.checked ? spelling.overwrite : "";
  form.overwrite.parentElement.hidden = !spelling.overwrite;
  bar.querySelector("code").textContent = start + options.join("") + overwrite + spelling.end;
  bar.querySelector("output").value = counts.length
    ? `Repairs ${counted(counts.reduce((sum, count) => sum + count), "image")} in ${counted(counts.length, "group")}`
    : "Repairs nothing, and only copies";
}

/** The address of a repair after a turn and a channel order, either of which may be empty. */
function oriented({ original, tag }, turn, order) {
  if (!turn && !order) return original.src;
  // A turn acts on the stored pixels, and the page shows those as their EXIF tag has them.
  const [chosen, shown] = [turn || "as-is", tag].map((name) => new DOMMatrix([...turns[name], 0, 0]));
  const { a, b, c, d } = shown.multiply(chosen).multiply(shown.inverse());
  const { naturalWidth: across, naturalHeight: down } = original;
  const [width, height] = a ? [across, down] : [down, across];
  const context = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  context.setTransform(a, b, c, d, width / 2, height / 2);
  context.drawImage(original, -across / 2, -down / 2);
  if (order) {
    const pixels = context.getImageData(0, 0, width, height);
    const given = pixels.data.slice();
    orders[order].forEach((source, channel) => {
      for (let at = 0; at < given.length; at += 4) pixels.data[at + channel] = given[at + source];
    });
    context.putImageData(pixels, 0, 0);
  }
  return context.canvas.toDataURL();
}

/** Hides the answers that do not apply to a repair. If one of those was checked, another takes its place. */
function offer(card, offers) {
  for (const [kind, values] of Object.entries(offers)) {
    const inputs = [...card.querySelectorAll(`[name=${kind}]`)];
    if (!inputs.length) continue;
    inputs[0].form.hidden = !values.length;
    for (const input of inputs) input.parentElement.hidden = !values.includes(input.value);
    if (inputs.some((input) => input.checked && values.includes(input.value))) continue;
    // Whether annotations move is never answered for the user.
    const fallback = kind !== "action" ? "" : values.includes("accept") ? "accept" : "skip";
    inputs.find((input) => input.value === fallback).checked = true;
  }
}

/** Makes a group follow its card, and returns a promise that its pictures do. */
async function follow(group) {
  const card = document.getElementById(group.anchor);
  const answer = (kind) => card.querySelector(`[name=${kind}]:checked`)?.value ?? "";
  const repairs = [...card.querySelectorAll(".follows img:last-child")].map((image) => ({
    image,
    original: Object.assign(new Image(), { src: image.src }),
    tag: image.parentElement.dataset.turn ?? "as-is",
    gallery: image.closest("[data-rival]"),
  }));

  function decide({ target } = {}) {
    const rival = answer("rival") || "0";
    if (target?.name === "rival") {
      for (const open of card.querySelectorAll(':is([name=turn], [name=order])[value=""]')) open.checked = true;
    }
    offer(card, group.offers[rival]);
    Object.assign(group, { action: answer("action"), rival, answers: `${rival}/${answer("turn")}/${answer("order")}` });
    card.dataset.action = group.action;
    const repairing = rival === "0" ? "repairs these" : `applies rival ${rival}, which is never called exact`;
    card.querySelector(".fate").value = `The command ${group.action === "skip" ? "leaves these as found" : repairing}.`;
    for (const gallery of card.querySelectorAll("[data-rival]")) gallery.hidden = gallery.dataset.rival !== rival;
    for (const block of card.querySelectorAll("[data-follows]")) {
      const text = group.variants[group.answers][block.dataset.follows];
      block.querySelector("code").textContent = text;
      block.hidden = !text;
    }
  }

  function draw() {
    const chosen = { rival: group.rival, turn: answer("turn"), order: answer("order") };
    for (const repair of repairs.filter(({ gallery }) => !gallery.hidden)) {
      repair.image.src = oriented(repair, chosen.turn, chosen.order);
    }
    for (const input of card.querySelectorAll(':is([name=rival], [name=turn], [name=order]):not([value=""])')) {
      const { rival, turn, order } = { ...(input.name === "rival" ? {} : chosen), [input.name]: input.value };
      const sample = repairs.filter(({ gallery }) => gallery === card.querySelector(`[data-rival="${rival}"]`));
      const strip = input.parentElement.querySelector("span") ?? input.parentElement.appendChild(document.createElement("span"));
      strip.replaceChildren(
        ...sample.slice(-PREVIEWS).map((repair) => Object.assign(new Image(), { src: oriented(repair, turn, order), alt: "" })),
      );
    }
  }

  decide();
  card.addEventListener("change", (event) => {
    decide(event);
    showCommand();
  });
  if (!card.querySelector(".rival, .turn, .order")) return;
  await Promise.all(repairs.map(({ original }) => new Promise((done) => original.addEventListener("load", done))));
  card.addEventListener("change", draw);
  draw();
}

/** Keeps the choices in the entry of the browser's history, so that they outlast a reload. */
function remember() {
  const inputs = [...document.querySelectorAll("[type=radio], [type=checkbox]")];
  const key = bar.querySelector("code").textContent; // as the page was written
  if (history.state?.key === key) inputs.forEach((input, k) => (input.checked = history.state.checked[k]));
  addEventListener("change", () => history.replaceState({ key, checked: inputs.map((input) => input.checked) }, ""));
}

if (window === top) remember();
const drawn = groups.map(follow);
bar.addEventListener("change", showCommand);
showCommand();
await Promise.all(drawn);
bar.dataset.ready = "";
