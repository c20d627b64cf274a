// A permutation's correlation maps, and the animation of its pixels moving home.

const ZOOM = 12;
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

function painter(canvas, { height, width }) {
  Object.assign(canvas, { height: height * ZOOM, width: width * ZOOM });
  const context = canvas.getContext("2d");
  return (row, column, colour) => {
    context.fillStyle = colour;
    context.fillRect(Math.round(column * ZOOM), Math.round(row * ZOOM), ZOOM, ZOOM);
  };
}

function correlationMaps(figure, data) {
  const { height, width, places } = data;
  const signals = bytes(data.signals);
  const length = signals.length / places.length;
  const units = places.map((_, pixel) => {
    const values = Array.from(signals.subarray(pixel * length, (pixel + 1) * length));
    const mean = values.reduce((sum, value) => sum + value) / length;
    const size = Math.hypot(...values.map((value) => value - mean)) || 1;
    return values.map((value) => (value - mean) / size);
  });
  const views = [places.map((_, pixel) => pixel), places].map((cells, k) => {
    const canvas = figure.querySelectorAll("canvas")[k];
    return { cells, canvas, paint: painter(canvas, data) };
  });
  let chosen;

  function choose(pixel) {
    chosen = pixel;
    units.forEach((unit, other) => {
      const heat = Math.max(unit.reduce((sum, value, k) => sum + value * units[pixel][k], 0), 0) ** 2;
      const colour = other === pixel ? "#f0c" : `hsl(${240 - 190 * heat} 75% ${10 + 62 * heat}%)`;
      for (const { cells, paint } of views) paint(Math.floor(cells[other] / width), cells[other] % width, colour);
    });
    figure.querySelector("output").value = `row ${Math.floor(pixel / width)}, column ${pixel % width}`;
  }

  for (const { cells, canvas } of views) {
    const within = (value, size) => Math.min(Math.max(Math.floor(value), 0), size - 1);
    const go = (row, column) => choose(cells.indexOf(within(row, height) * width + within(column, width)));
    canvas.addEventListener("pointermove", (event) =>
      go((event.offsetY / canvas.clientHeight) * height, (event.offsetX / canvas.clientWidth) * width));
    canvas.addEventListener("keydown", (event) => {
      const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
      if (!step) return;
      event.preventDefault();
      go(Math.floor(cells[chosen] / width) + step[0], (cells[chosen] % width) + step[1]);
    });
  }
  choose(Math.floor(height / 2) * width + Math.floor(width / 2));
}

function journey(figure, data) {
  const { width, places } = data;
  const [canvas, button, slider] = ["canvas", "button", "input"].map((tag) => figure.querySelector(tag));
  const colours = bytes(data.colours);

  function draw() {
    const paint = painter(canvas, data);
    const way = (1 - Math.cos((Math.PI * slider.value) / 100)) / 2;
    const between = (from, to) => from + way * (to - from);
    places.forEach((place, home) => {
      const row = between(Math.floor(place / width), Math.floor(home / width));
      paint(row, between(place % width, home % width), `rgb(${colours.subarray(3 * home, 3 * home + 3)})`);
    });
  }

  const PACE = 20; // milliseconds for each of the slider's steps
  let frame;
  function play(began, now) {
    slider.value = (now - began) / PACE;
    draw();
    if (slider.valueAsNumber < 100) frame = requestAnimationFrame((time) => play(began, time));
  }
  button.addEventListener("click", () => {
    cancelAnimationFrame(frame);
    const gone = (slider.valueAsNumber % 100) * PACE; // it goes on from the slider, or starts again
    frame = requestAnimationFrame((time) => play(time - gone, time));
  });
  slider.addEventListener("input", () => {
    cancelAnimationFrame(frame);
    draw();
  });
  draw();
}

const permutation = document.getElementById("permutation");
if (permutation) {
  const data = JSON.parse(permutation.textContent);
  correlationMaps(document.getElementById("maps"), data);
  journey(document.getElementById("journey"), data);
}
