// The scout's form. A visit is saved on the phone first, and then sent.
import { byId, filled, randomId, shape, withCornerAt } from "/ui/widgets.js";
import { forget, keep, sendAll, unsent } from "./scout_unsent.js";

const LONGEST_SIDE = 2800; // enough for a liner, and a quarter of the bytes of a phone's own photo
const WHOLE_PHOTO = [[0, 0], [1, 0], [1, 1], [0, 1]];
const RETRY_MS = 20_000;
const { traps, texts, most } = JSON.parse(byId("given").textContent);
const form = byId("visit");
const fields = form.elements;
const picture = byId("liner");
// What is on the form beside its fields. A visit keeps its `id` when its photo is taken again.
let draft = {};
let lastSaved = null;

const chosenTrap = () => traps.find((trap) => trap.id === fields.trap.value);
const dayOf = (moment) => new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
const element = (name, properties) => Object.assign(document.createElement(name), properties);

function say(text, kind) {
  Object.assign(byId("said"), { textContent: text, className: `notice ${kind}`, hidden: !text });
  if (text) scrollTo(0, 0);
}

function start(trapId) {
  form.reset();
  fields.trap.value = traps.some((trap) => trap.id === trapId) ? trapId : "";
  draft = { id: randomId() + randomId(), opened: dayOf(new Date()) };
  fields.day.value = draft.opened;
  const trap = chosenTrap();
  const boxes = (trap?.species ?? []).map(({ key, name }) => {
    const label = element("label", { textContent: name });
    label.append(element("input", { type: "number", name: `count-${key}`, min: 0, max: most, inputMode: "numeric" }));
    return label;
  });
  byId("counts").lastElementChild.replaceChildren(...boxes);
  byId("fields").hidden = !trap;
  byId("camera").hidden = !trap?.takesPhotos;
  showPhoto();
}

function showPhoto() {
  const { photo, size, corners } = draft;
  byId("shot").hidden = byId("no-photo").hidden = !photo;
  byId("counts").hidden = byId("counts").disabled = Boolean(photo);
  if (!photo) return;
  const marks = picture.lastElementChild;
  const points = (corners ?? WHOLE_PHOTO).map(([x, y]) => [x * size[0], y * size[1]]);
  marks.replaceChildren();
  marks.classList.toggle("found", !corners);
  shape(marks, "path", { class: "outside", d: `M0 0H${size[0]}V${size[1]}H0ZM${points.join("L")}Z` });
  for (const [cx, cy] of points) shape(marks, "circle", { class: "pin", cx, cy, r: Math.max(...size) / 40 });
}

// Drawing it turns it upright, so the office sees the corners where the scout did.
async function takePhoto(file) {
  const image = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const size = [Math.round(image.width * scale), Math.round(image.height * scale)];
  const canvas = element("canvas", { width: size[0], height: size[1] });
  Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(image, 0, 0, ...size);
  const href = canvas.toDataURL("image/jpeg", 0.88);
  const photo = Uint8Array.from(atob(href.split(",")[1]), (letter) => letter.charCodeAt(0));
  Object.assign(draft, { photo, size, corners: null });
  picture.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  picture.style.maxWidth = `${(70 * size[0]) / size[1]}vh`;
  Object.entries({ href, width: size[0], height: size[1] }).forEach((pair) => picture.firstElementChild.setAttribute(...pair));
}

// Returns null if the scout wants to look at it again.
function visitOnForm(trap) {
  const typed = draft.photo ? [] : trap.species.filter(({ key }) => fields[`count-${key}`].value !== "");
  const counts = Object.fromEntries(typed.map(({ key }) => [key, Number(fields[`count-${key}`].value)]));
  const farOut = typed.filter(({ key, most }) => counts[key] > most);
  if (!farOut.every(({ key, name }) => confirm(filled(texts.farOut, { count: counts[key], species: name })))) return null;
  if (!typed.length && !draft.photo && !confirm(texts.noCount)) return null;
  const isNow = [draft.opened, dayOf(new Date())].includes(fields.day.value);
  return {
    id: draft.id,
    trap: trap.id,
    at: (isNow ? new Date() : new Date(`${fields.day.value}T12:00`)).toISOString(),
    timezone: Intl.DateTimeFormat().resolvedOptions().timeZone || "UTC",
    counts,
    sure: farOut.length > 0,
    emptied: fields.emptied.value === "yes",
    new_lure: fields.new_lure.checked,
    stage: fields.stage.value || null,
    note: fields.note.value,
    corners: draft.photo ? draft.corners : null,
  };
}

function reopen(visit) {
  start(visit.trap);
  draft.id = visit.id;
  fields.day.value = dayOf(new Date(visit.at));
  fields.emptied.value = visit.emptied ? "yes" : "no";
  fields.new_lure.checked = visit.new_lure;
  fields.stage.value = visit.stage;
  fields.note.value = visit.note;
}

function line({ name, visit }, problem) {
  const textContent = [`${name} · ${dayOf(new Date(visit.at))}`, problem].filter(Boolean).join(" · ");
  return element("li", { textContent, className: problem ? "bad" : "" });
}

async function showUnsent() {
  const lines = (await unsent()).map((entry) => {
    const shown = line(entry, entry.problem);
    const onclick = () => confirm(texts.reallyRemove) && forget(entry).then(showUnsent);
    if (entry.problem) shown.append(element("button", { className: "plain", textContent: texts.remove, onclick }));
    return shown;
  });
  byId("unsent").lastElementChild.replaceChildren(...lines);
  byId("unsent").hidden = !lines.length;
}

function showAnswer(entry, { stored, refused, warning, problem }) {
  showUnsent();
  if (stored) {
    byId("sent").lastElementChild.prepend(line(entry, warning));
    byId("sent").hidden = false;
  }
  if (entry.visit.id !== lastSaved) return;
  if (refused && !chosenTrap()) {
    reopen(entry.visit);
    say(`${texts.again} (${warning})`, "bad");
  } else if (warning || problem) {
    say(`${entry.name} · ${warning || problem}`, "bad");
  } else if (!chosenTrap()) {
    say(filled(texts.sent, entry), "good");
  }
}

let sending = Promise.resolve();
let inLine = 0;
function send(refusedToo = false) {
  if (inLine > 1) return;
  inLine += 1;
  sending = sending
    .then(async () => (byId("logged-out").hidden = await sendAll(showAnswer, refusedToo)))
    .catch(() => {})
    .finally(() => (inLine -= 1));
}

fields.trap.addEventListener("change", () => {
  say("");
  start(fields.trap.value);
});
fields.photo.addEventListener("change", async () => {
  if (!fields.photo.files.length) return;
  byId("save").disabled = true;
  await takePhoto(fields.photo.files[0]).then(() => say(""), () => say(texts.noPhoto, "bad"));
  fields.photo.value = "";
  byId("save").disabled = false;
  showPhoto();
});
byId("no-photo").addEventListener("click", () => {
  draft.photo = null;
  showPhoto();
});
picture.addEventListener("click", (event) => {
  draft.corners = withCornerAt(event, picture, draft.corners ?? WHOLE_PHOTO);
  showPhoto();
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const trap = chosenTrap();
  const entry = { visit: visitOnForm(trap), name: trap.name, photo: draft.photo };
  if (!entry.visit) return;
  try {
    await keep(entry);
  } catch {
    return say(texts.notSaved, "bad");
  }
  lastSaved = entry.visit.id;
  history.replaceState(null, "", location.pathname);
  start("");
  say(filled(texts.saved, entry), "note");
  await showUnsent();
  send();
});
addEventListener("online", () => send());
document.addEventListener("visibilitychange", () => send());
setInterval(send, RETRY_MS);

const scanned = new URLSearchParams(location.search).get("trap");
start(scanned);
if (scanned && !chosenTrap()) say(texts.unknown, "bad");
document.querySelector(".language").search = new URLSearchParams({ lang: document.querySelector(".language").lang, ...(scanned && { trap: scanned }) });
showUnsent().then(() => send(true));

// A browser has service workers only under HTTPS that it trusts.
try {
  await navigator.serviceWorker.register("/visit-offline.js", { scope: "/visit" });
  navigator.storage.persist?.();
  await navigator.serviceWorker.ready;
  byId("ready").hidden = false;
} catch {
  byId("not-offline").hidden = Boolean(navigator.serviceWorker?.controller);
}
