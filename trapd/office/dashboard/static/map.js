// The office draws the map. This asks it for another view, and turns a click into a place.
const RADIANS = Math.PI / 180;
const DRAG_PIXELS = 8;
const frame = document.querySelector(".map.card");
const form = document.getElementById("place");
const drawing = () => [...frame.querySelectorAll("svg")].find((svg) => svg.clientWidth);
const view = () => drawing().dataset.view.split(",").map(Number);

// Only the figures are replaced, so that a half-filled form stays.
let lastAsked = location.href;
async function show(changes, address = lastAsked) {
  const url = (lastAsked = new URL(address));
  for (const [name, value] of Object.entries(changes)) url.searchParams.set(name, value);
  const text = await fetch(url).then((answer) => answer.text(), () => "");
  if (lastAsked !== url) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!page.getElementById("ranked")) return location.assign(url);
  const focused = document.activeElement.id;
  for (const part of ["#choice", "#map", "#ranked", "header .language"]) {
    document.querySelector(part).replaceWith(page.querySelector(part));
  }
  document.getElementById(focused)?.focus();
  history.replaceState(null, "", url);
}

// The place that lies so many pixels right of the map's middle, and below it.
function placeAt(right, down) {
  const [east, north, degrees] = view();
  const scale = degrees / drawing().clientWidth;
  return [((east + right * scale + 540) % 360) - 180, north - down * scale];
}

function choosePlace(event) {
  const box = frame.getBoundingClientRect();
  const [left, top] = [event.clientX - box.left, event.clientY - box.top];
  const [east, north] = placeAt(left - box.width / 2, top - box.height / 2);
  form.elements.longitude.value = east.toFixed(5);
  form.elements.latitude.value = (Math.atan(Math.sinh(north * RADIANS)) / RADIANS).toFixed(5);
  frame.querySelector(".pin")?.remove();
  const pin = Object.assign(document.createElement("b"), { className: "pin", textContent: "★" });
  Object.assign(pin.style, { left: `${left}px`, top: `${top}px` });
  document.getElementById("map").append(pin);
}

let pressed;
let wasDragged = false;
const movedBy = (event) => [event.clientX - pressed.clientX, event.clientY - pressed.clientY];
frame.addEventListener("dragstart", (event) => event.preventDefault());
frame.addEventListener("pointerdown", (event) => ([pressed, wasDragged] = [event, false]));
document.addEventListener("pointermove", (event) => {
  if (pressed) wasDragged ||= Math.hypot(...movedBy(event)) > DRAG_PIXELS;
  if (pressed && wasDragged) drawing().style.translate = `${movedBy(event).join("px ")}px`;
});
document.addEventListener("pointerup", (event) => {
  if (pressed && wasDragged) show({ view: [...placeAt(...movedBy(event).map((by) => -by)), view()[2]] });
  pressed = null;
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("#choice a[href]");
  const factor = event.target.dataset.zoom;
  const [east, north, degrees] = view();
  if (factor) {
    show({ view: [east, north, degrees * factor] });
  } else if (link) {
    event.preventDefault();
    show({}, link.href);
  } else if (event.target.closest("#map") && (form || wasDragged)) {
    event.preventDefault();
    if (!wasDragged) choosePlace(event);
  }
});
// A date that is being typed is whole, and wrong, after each digit of its year.
document.addEventListener("change", ({ target }) => {
  if (target.name === "week" && target.value >= "1901") show(Object.fromEntries(new FormData(target.form)));
});
