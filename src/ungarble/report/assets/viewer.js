// Any picture, enlarged. Before and after stand side by side, or lie one over the other.

const viewer = document.getElementById("viewer");
const controls = viewer.querySelector("form").elements;
const views = viewer.querySelector(".views");
let shown; // a figure of the page

function view(image, _, all) {
  const figure = document.createElement("figure");
  const caption = Object.assign(document.createElement("figcaption"), { textContent: all.length > 1 ? image.alt : "" });
  const frame = document.createElement("div");
  frame.append(image.cloneNode());
  figure.append(caption, frame);
  return figure;
}

function show(figure) {
  if (!figure) return;
  shown = figure;
  const all = [...figure.parentElement.children];
  views.replaceChildren(...[...figure.querySelectorAll("img")].map(view));
  controls.caption.value = `${figure.querySelector("figcaption").textContent} · ${all.indexOf(figure) + 1} of ${all.length}`;
  adjust();
}

function adjust() {
  viewer.classList.toggle("several", views.children.length > 1);
  viewer.classList.toggle("overlaid", views.children.length > 1 && controls.overlay.checked);
  views.style.setProperty("--zoom", controls.zoom.value);
  views.style.setProperty("--wipe", `${controls.wipe.value}%`);
}

document.querySelector("body").addEventListener("click", ({ target }) => {
  const figure = target.closest(".pictures figure");
  if (!figure || !target.closest("button")) return;
  show(figure);
  viewer.showModal();
});
controls.previous.addEventListener("click", () => show(shown.previousElementSibling));
controls.next.addEventListener("click", () => show(shown.nextElementSibling));
viewer.addEventListener("input", adjust);
viewer.addEventListener("keydown", ({ key, target }) => {
  if (target.type !== "range") ({ ArrowLeft: controls.previous, ArrowRight: controls.next })[key]?.click();
});

// All views zoom in on the place that is pointed at in any of them.
views.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const box = target.closest("figure > div")?.getBoundingClientRect();
  if (box) views.style.setProperty("--centre", `${clientX - box.left}px ${clientY - box.top}px`);
});
