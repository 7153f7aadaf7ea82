// The boxes on a review's tray, and the rings that show what is marked.
import { NOT_A_MOTH, isCounted, middleOf } from "./finds.js";
import { shape } from "./widgets.js";

export function trayBoxes(tray, labels) {
  const boxes = shape(tray, "g", {});
  const { width, height } = tray.viewBox.baseVal;

  // `missed` is the place of a moth that is being added, as shares of the photo.
  function show(finds, marked, missed) {
    boxes.replaceChildren();
    for (const find of finds.values()) {
      const [x, y, x2, y2] = find.box;
      const kind = !isCounted(find) ? "box doubt" : find.new ? "box" : "box old";
      const stroke = labels[find.name ?? find.guess]?.colour || "#666";
      if (find.name !== NOT_A_MOTH) shape(boxes, "rect", { class: kind, x, y, width: x2 - x, height: y2 - y, stroke });
      const [cx, cy] = middleOf(find);
      if (marked.has(find.id)) shape(boxes, "circle", { class: "marker", cx, cy, r: 0.75 * Math.max(x2 - x, y2 - y) });
    }
    if (missed) shape(boxes, "circle", { class: "marker missed", cx: missed[0] * width, cy: missed[1] * height, r: width / 60 });
  }

  // A zoomed tray follows the mark.
  function follow() {
    const ring = tray.querySelector(".marker")?.getBoundingClientRect();
    if (!ring) return;
    const frame = tray.parentElement.getBoundingClientRect();
    const middle = (box) => [box.left + box.width / 2, box.top + box.height / 2];
    tray.parentElement.scrollBy(middle(ring)[0] - middle(frame)[0], middle(ring)[1] - middle(frame)[1]);
  }

  tray.addEventListener("zoom", follow);
  return { show, follow };
}
