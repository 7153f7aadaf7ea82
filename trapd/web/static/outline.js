// The tray's outline on a preview. A tap moves the nearest corner, which also works when zoomed.
import { byId, shape, withCornerAt } from "/ui/widgets.js";

const WHOLE_PHOTO = [[0, 0], [1, 0], [1, 1], [0, 1]];

// Returns the function that takes each new preview.
export function editOutline() {
  const [picture, form] = [byId("outline"), byId("mend")];
  const saved = JSON.parse(form.dataset.saved);
  const marks = shape(picture, "g", {});
  let mended = JSON.parse(sessionStorage.getItem("outline"));
  let proposed, size;
  const corners = () => mended || saved || proposed || WHOLE_PHOTO;

  function show() {
    if (!size) return;
    const points = corners().map(([x, y]) => [x * size[0], y * size[1]]);
    const r = (7 * size[0]) / picture.getBoundingClientRect().width;
    marks.replaceChildren();
    shape(marks, "path", { class: "outside", d: `M0 0H${size[0]}V${size[1]}H0ZM${points.join("L")}Z` });
    for (const [cx, cy] of points) shape(marks, "circle", { class: "pin", cx, cy, r });
    form.elements.corners.value = JSON.stringify(corners());
  }

  function mend(changed) {
    mended = changed;
    sessionStorage.setItem("outline", JSON.stringify(mended));
    show();
  }

  picture.addEventListener("zoom", show);
  picture.addEventListener("click", (event) => mend(withCornerAt(event, picture, corners())));
  byId("four-corners").addEventListener("click", () => mend(WHOLE_PHOTO));
  form.addEventListener("submit", () => sessionStorage.removeItem("outline"));

  return (seen) => {
    [size, proposed, form.hidden] = [seen.size, seen.outline_is_proposed && seen.outline, false];
    show();
  };
}
