// A review, on a trap's page or at the office's desk. Some moths are marked, and a label names them.
// Each step shows at once, and is confirmed when the server has stored it.
import { NOT_A_MOTH, asShown, findAt, isCounted, isOpen, middleOf, withTaps } from "./finds.js";
import { cropGroups, groupsInSight, idsIn } from "./groups.js";
import { trayBoxes } from "./tray.js";
import { unsentTaps } from "./unsent.js";
import { byId, filled, pause, randomId, tapped, toast } from "./widgets.js";

export const first = JSON.parse(byId("first-sheet").textContent);
const { texts, size } = first;
const labels = Object.fromEntries(first.labels.map((label) => [label.key, label]));
const [bar, tray] = [byId("bar"), byId("tray")];
const boxes = tray && trayBoxes(tray, labels);
const unsent = unsentTaps(first.address, first.user);

let { sheet } = first;
let site, groups; // see startReview
let finds, steps; // the sheet, with the unsent taps. Only the person's own steps are kept
let marked = new Set();
let marksRest = false;
let missed = null; // while a moth is being added: its place, as shares of the photo
let redoable = [];
let withheld = {}; // names that wait for the person's word, since they would replace another's
let addingAnyway = null; // likewise a moth that would be added inside another's box
let said = "";

const findsOf = (ids) => [...ids].map((id) => finds.get(id)).filter(Boolean);
const openIn = (part) => idsIn(part).filter((id) => isOpen(finds.get(id)));
const inPixels = (shares) => shares.map((share, axis) => share * size[axis]);
const countedAt = (shares) => findAt([...finds.values()].filter(isCounted), inPixels(shares));
const isOwn = (find) => steps.some((step) => step.names[find.id] === find.name);

// Such as "bollworm × 12, not a moth × 2".
function inWords(names) {
  const counts = new Map();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => `${labels[name]?.name ?? name} × ${count}`).join(", ");
}

// Showing

function update() {
  ({ finds, steps } = withTaps(sheet, unsent.read(), size));
  steps = steps.filter(site.isOwnStep);
  groups.show(finds, marked);
  boxes?.show(finds, marked, missed);
  if (!bar) return;
  showBar();
  showQuestion();
}

function advice(chosen, all) {
  if (missed) return texts.point;
  if (!chosen.length) return all.length && !all.some(isOpen) ? texts.finished : "";
  const areDoubts = chosen.every((find) => isOpen(find) && !isCounted(find));
  return filled(areDoubts ? texts.markedDoubts : texts.marked, { n: chosen.length });
}

function showBar() {
  const all = [...finds.values()].filter((find) => find.new);
  const [open, chosen] = [all.filter(isOpen), findsOf(marked)];
  for (const number of bar.querySelectorAll("[data-count]")) {
    number.textContent = all.filter((find) => (find.name || isCounted(find)) && asShown(find) === number.dataset.count).length;
  }
  byId("said").textContent = [said, advice(chosen, all)].filter(Boolean).join(" · ");
  byId("checked").textContent = `${all.length - open.length}/${all.length}`;
  byId("left").textContent = theRest().length;
  byId("rest").firstChild.textContent = open.length && !open.some(isCounted) ? texts.restNoMoths : texts.restRight;
  byId("rest").disabled = byId("all").disabled = !open.length;
  byId("undo").disabled = !steps.length;
  byId("redo").disabled = !redoable.length;
  byId("right").disabled = !chosen.some(asShown);
  byId("add")?.setAttribute("aria-pressed", Boolean(missed));
}

const inQuestion = () => findsOf(Object.keys(withheld)).filter((find) => find.name && find.name !== withheld[find.id]);

function showQuestion() {
  const box = byId("question");
  const theirs = inWords(inQuestion().map(asShown));
  const mine = inWords(inQuestion().map((find) => withheld[find.id]));
  box.hidden = !addingAnyway && !theirs;
  [box.firstElementChild.textContent, byId("no").textContent, byId("yes").textContent] = addingAnyway
    ? [addingAnyway.text, texts.addNone, texts.addAnyway]
    : [filled(texts.theirs, { theirs, mine }), texts.keepTheirs, texts.useMine];
}

function showSheet() {
  for (const [id, html] of Object.entries(sheet.html)) byId(id).innerHTML = html;
  update();
  site.onSheet(finds);
}

// Marking

function mark(ids, { rest = false, scroll = true } = {}) {
  [marked, marksRest, missed, addingAnyway] = [new Set(ids), rest, null, null];
  update();
  if (!scroll) return;
  const inOrder = idsIn(document).filter((id) => marked.has(id));
  for (const id of [inOrder.at(-1), inOrder[0]]) groups.cropOf(id)?.scrollIntoView({ block: "nearest" });
  boxes?.follow();
}

// Doubtful finds are never marked along with counted moths, so that they are named only on purpose.
function theRest() {
  const open = [...finds.values()].filter(isOpen);
  return (open.some(isCounted) ? open.filter(isCounted) : open).map((find) => find.id);
}

// The group's open moths. In one that is done, those with its commonest name, so strays keep theirs.
function membersOf(group) {
  if (openIn(group).length) return openIn(group);
  const all = findsOf(idsIn(group));
  const alike = all.map((find) => all.filter((other) => other.name === find.name));
  return alike.sort((one, other) => other.length - one.length)[0].map((find) => find.id);
}

const markedGroup = () => groupsInSight().find((group) => idsIn(group).some((id) => marked.has(id)));

function markNext() {
  if (marksRest) return mark(theRest(), { rest: true });
  const all = groupsInSight();
  const here = Math.max(all.indexOf(markedGroup()), 0);
  const next = [...all.slice(here), ...all.slice(0, here)].find((group) => openIn(group).length);
  mark(next ? openIn(next) : []);
}

// A tap takes a moth out of the marked ones, or puts it back. Elsewhere it marks that moth alone.
function toggle(id) {
  const isBeside = idsIn(groups.groupOf(id)).some((other) => marked.has(other));
  if (!isBeside && !(marksRest && theRest().includes(id))) return mark([id], { scroll: false });
  if (!marked.delete(id)) marked.add(id);
  update();
}

function pointAt(shares) {
  [marked, marksRest, missed, addingAnyway] = [new Set(), false, shares, null];
  update();
}

function move(across, down, fine) {
  if (missed) {
    const step = fine ? 0.004 : 0.02;
    pointAt([missed[0] + across * step, missed[1] + down * step].map((share) => Math.min(1, Math.max(0, share))));
    return boxes.follow();
  }
  const [all, ids] = [groupsInSight(), idsIn(document)];
  if (!ids.length) return;
  if (down) return mark(membersOf(all[all.indexOf(markedGroup()) + down] ?? markedGroup() ?? all[0]));
  const here = Math.max(ids.findIndex((id) => marked.has(id)), 0);
  mark([ids[marked.size === 1 ? here + across : here] ?? ids[here]]);
}

// Steps

let sending = null;
async function sendAll() {
  do {
    const answer = await unsent.send();
    if (answer.finds) [sheet, withheld] = [answer, { ...withheld, ...answer.withheld }];
    if (Object.keys(answer.withheld ?? {}).length) said = "";
    const problem = answer.finds ? answer.refusals.join(" ") : answer.status ? answer.problem : first.offline;
    if (problem) toast(problem);
    showSheet();
    if (!answer.isOver) await pause(2);
  } while (unsent.read().length);
  sending = null;
}

function send(tap) {
  unsent.add({ ...tap, seen: sheet.seen, id: site.newTapId() });
  sending ??= sendAll();
  update();
}

// Another person's name is replaced only if this one `insists`.
function giveNames(names, insists = false) {
  const changed = findsOf(Object.keys(names)).filter((find) => find.disputed || find.name !== names[find.id]);
  const tap = { names: {}, was: {} };
  for (const find of changed) {
    if (find.name && find.name !== names[find.id] && !isOwn(find) && !insists) {
      withheld[find.id] = names[find.id];
    } else {
      tap.names[find.id] = names[find.id];
      if (find.name) tap.was[find.id] = find.name;
      delete withheld[find.id];
    }
  }
  said = inWords(Object.values(tap.names));
  if (said) send(tap);
}

function addMoth(point, label, id = randomId()) {
  said = inWords([label]);
  send({ point, label, moth_id: id, anyway: Boolean(countedAt(point)) });
}

function nameMissed(label) {
  const counted = countedAt(missed);
  if (label !== NOT_A_MOTH && counted) {
    addingAnyway = { label, text: counted.new ? texts.counted : texts.old };
    return update();
  }
  const uncounted = findAt([...finds.values()].filter((find) => find.new && !isCounted(find)), inPixels(missed));
  if (uncounted) giveNames({ [uncounted.id]: label });
  else if (label !== NOT_A_MOTH) addMoth(missed, label);
  mark([], { scroll: false });
}

// With no label, each is right as it is shown.
function name(chosen, label) {
  const named = chosen.map((find) => [find.id, label ?? asShown(find)]);
  redoable = [];
  giveNames(Object.fromEntries(named.filter(([, given]) => given)));
}

export function choose(id, label) {
  redoable = [];
  giveNames({ [id]: label }, true);
}

const actions = {
  undo() {
    const step = steps.at(-1);
    const [ids, [find]] = [Object.keys(step.names), findsOf(Object.keys(step.names))];
    const isAddition = find?.kind === "added" && !step.was[find.id];
    const point = isAddition && middleOf(find).map((value, axis) => value / size[axis]);
    redoable.push({ ...step, point });
    said = filled(texts.undone, { what: inWords(Object.values(step.names)) });
    send({ undo: true, undoes: step.id });
    if (!isAddition) return mark(withoutDoubts(ids));
    pointAt(point);
    tray?.parentElement.scrollIntoView({ block: "nearest" });
    boxes?.follow();
  },
  redo() {
    const { names, was, point } = redoable.pop();
    const [[id, label]] = Object.entries(names);
    const isAsBefore = findsOf(Object.keys(names)).every((find) => find.name === (was[find.id] ?? null));
    if (point) addMoth(point, label, id);
    else giveNames(names, isAsBefore);
    said &&= filled(texts.redone, { what: said });
    if (point) mark([], { scroll: false });
    else markNext();
  },
  all: () => mark(theRest(), { rest: true }),
  right() {
    name(findsOf(marked));
    markNext();
  },
  rest() {
    name([...finds.values()].filter(isOpen));
    if (theRest().length) said = filled(texts.needName, { n: theRest().length });
    actions.all();
  },
  add() {
    if (missed) return markNext();
    pointAt([0.5, 0.5]);
    tray.parentElement.scrollIntoView({ block: "nearest" });
  },
  yes() {
    redoable = [];
    if (addingAnyway) addMoth(missed, addingAnyway.label);
    else giveNames({ ...withheld }, true);
    actions.no();
  },
  no() {
    if (addingAnyway) return mark([], { scroll: false });
    withheld = {};
    update();
  },
};

// Unless there is nothing else.
function withoutDoubts(ids) {
  const sure = findsOf(ids).filter((find) => find.kind !== "doubt");
  return sure.length ? sure.map((find) => find.id) : ids;
}

function pressLabel(label) {
  if (missed) {
    redoable = [];
    nameMissed(label);
  } else if (marked.size) {
    name(findsOf(marked), label);
    markNext();
  }
}

// Input

function onClick(event) {
  const button = event.target.closest("button");
  if (button?.type !== "button" || !button.closest(".group, #bar, [data-press]")) return;
  if (event.detail) button.blur(); // or Enter would press it again
  if (event.detail > 1 && button.matches("#right, #labels [value]")) return; // it would name the next group unseen
  said = "";
  if (button.matches(".crop")) toggle(button.value);
  else if (button.matches(".title")) mark(membersOf(button.parentElement), { scroll: false });
  else if (button.id) actions[button.id]();
  else pressLabel(button.value);
}

function onTrayClick(event) {
  const point = tapped(event, tray);
  const under = findAt([...finds.values()], inPixels(point));
  said = !missed && under && !under.new ? texts.old : "";
  if (!missed && under) mark(under.new ? [under.id] : [], { scroll: false });
  else if (bar) pointAt(point);
}

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
function keyOf(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return { z: event.shiftKey ? "y" : "u", y: "y" }[key];
  return event.altKey ? null : key;
}

function onKey(event) {
  const key = keyOf(event);
  if (!key || byId("moths").closest("[hidden]") || (key === "enter" && event.target.closest("a, button"))) return;
  const pressed = [...document.querySelectorAll("[data-press]")].find((one) => one.dataset.press === key);
  if (ARROWS[key]) move(...ARROWS[key], event.shiftKey);
  else if (key === "escape" && missed) actions.add();
  else if (!pressed) return;
  else if (!event.repeat) pressed.click();
  event.preventDefault();
}

// Waits until the server has each tap. False if the person has a question to answer first.
export async function isSettled() {
  await sending;
  return !bar || byId("question").hidden;
}

// A site says how to `draw` a find on a canvas. It may have its own ids for taps, tell its own steps
// from other people's, and act on each sheet.
export function startReview(own) {
  site = { newTapId: randomId, isOwnStep: () => true, onSheet() {}, ...own };
  groups = cropGroups(labels, texts, site.draw);
  showSheet();
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  tray?.addEventListener("click", onTrayClick);
  if (!bar) return;
  mark(groupsInSight().map(openIn).find((ids) => ids.length) ?? [], { scroll: false });
  addEventListener("pagehide", () => unsent.read().length && unsent.send());
  addEventListener("storage", ({ key }) => key === unsent.key && (sending ??= sendAll())); // another tab
  if (unsent.read().length) sending = sendAll();
}
