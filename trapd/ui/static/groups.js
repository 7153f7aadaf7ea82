// Shows a review's finds as crops, in groups of look-alikes. A crop never moves once it is placed.
import { NOT_A_MOTH, asShown, isOpen } from "./finds.js";
import { byId, filled } from "./widgets.js";

const CROP_PX = 240;
const PLACES = { moth: "moths", doubt: "doubts", added: "added" };
const made = (name, properties) => Object.assign(document.createElement(name), properties);

// Where the model gave no group, moths go by their present name. Named ones stay apart from the others.
const keyOf = (find) => (find.kind === "added" ? find.kind : [find.kind, find.name, find.group ?? find.name ?? find.guess].join());

// The ids of the crops in sight, in the order of the page.
export const idsIn = (part) => [...part.querySelectorAll(".crop:not([hidden])")].map((crop) => crop.value);
export const groupsInSight = () => [...document.querySelectorAll(".group:not([hidden])")];

// `draw` paints a find on a canvas.
export function cropGroups(labels, texts, draw) {
  const [crops, groups] = [new Map(), new Map()];

  function addGroup(key, kind) {
    const group = made("section", { className: "group" });
    group.append(made("button", { className: "title", type: "button", tabIndex: -1 }), made("div", { className: "crops" }));
    groups.set(key, byId(PLACES[kind]).appendChild(group));
  }

  function addCrop(find) {
    const crop = made("button", { className: "crop", type: "button", value: find.id, tabIndex: -1 });
    const [score, certainty] = [find.score, find.certainty].map((share) => `${Math.round(100 * share)} %`);
    crop.title = filled(texts.scores, { score, certainty });
    crop.append(made("canvas", { width: CROP_PX, height: CROP_PX }), made("span"));
    crops.set(find.id, groups.get(keyOf(find)).lastChild.appendChild(crop));
    draw(crop.firstChild, find);
  }

  // Open groups come first, and of those the largest, where one tap does most.
  function place(finds) {
    const alike = new Map();
    for (const find of finds) alike.set(keyOf(find), [...(alike.get(keyOf(find)) ?? []), find]);
    const inOrder = [...alike].sort(([, one], [, other]) => isOpen(other[0]) - isOpen(one[0]) || other.length - one.length);
    for (const [key, members] of inOrder) {
      if (!groups.has(key)) addGroup(key, members[0].kind);
      members.forEach(addCrop);
    }
  }

  function caption(find) {
    const name = labels[asShown(find)]?.name ?? asShown(find);
    if (find.name) return `✓ ${name}`;
    return find.kind === "doubt" ? `? ${texts.notCounted}` : (name ?? texts.noName);
  }

  function showCrop(find, isMarked) {
    const crop = crops.get(find.id);
    crop.classList.toggle("reviewed", Boolean(find.name));
    crop.classList.toggle("waiting", Boolean(find.waiting));
    crop.classList.toggle("in-conflict", Boolean(find.disputed));
    crop.classList.toggle("struck", find.name === NOT_A_MOTH);
    crop.setAttribute("aria-pressed", isMarked);
    crop.lastChild.textContent = caption(find);
    crop.lastChild.style.borderColor = labels[asShown(find)]?.colour ?? "#d9d6cc";
  }

  function show(finds, marked) {
    const shown = [...finds.values()].filter((find) => find.new);
    place(shown.filter((find) => !crops.has(find.id)));
    for (const [id, crop] of crops) crop.hidden = !finds.has(id);
    for (const find of shown) showCrop(find, marked.has(find.id));
    for (const [key, group] of groups) {
      const n = idsIn(group).length;
      group.hidden = !n;
      group.firstChild.textContent = key === "added" ? texts.added : filled(texts.group, { n });
    }
    byId("doubts-title").hidden = !idsIn(byId("doubts")).length;
  }

  return { show, cropOf: (id) => crops.get(id), groupOf: (id) => crops.get(id)?.closest(".group") };
}
