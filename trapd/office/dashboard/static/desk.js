// The desk's review: its crops come from the trap's small pictures, and it can settle conflicts.
import { choose, first, isSettled, startReview } from "/ui/review.js";
import { sendLeftTaps } from "/ui/unsent.js";
import { ask, byId, drawCrop } from "/ui/widgets.js";

const { address, images, layout } = first;

const loaded = {};
function load(kind) {
  return (loaded[kind] ??= new Promise((resolve) => {
    const image = Object.assign(new Image(), { src: images[kind].address, onload: () => resolve(image) });
  }));
}

// From the sharpest picture that shows the moth.
async function draw(canvas, { id, box }) {
  const place = images.photo ? -1 : (images.crops?.moth_ids.indexOf(id) ?? -1);
  const kind = images.photo ? "photo" : place >= 0 ? "crops" : "tray";
  if (!images[kind]) return;
  const image = await load(kind);
  if (place < 0) return drawCrop(canvas, image, box.map((value) => (value * image.width) / first.size[0]));
  const side = image.width / layout.columns;
  const [wide, high] = [box[2] - box[0], box[3] - box[1]];
  const half = side / layout.margin / Math.max(wide, high) / 2;
  const [x, y] = [((place % layout.columns) + 0.5) * side, (Math.floor(place / layout.columns) + 0.5) * side];
  drawCrop(canvas, image, [x - wide * half, y - high * half, x + wide * half, y + high * half]);
}

function drawConflicts(finds) {
  for (const one of byId("conflicts").children) {
    if (finds.has(one.dataset.moth)) draw(one.querySelector("canvas"), finds.get(one.dataset.moth));
  }
}

byId("conflicts").addEventListener("click", ({ target }) => {
  if (target.matches("button")) choose(target.closest(".conflict").dataset.moth, target.value);
});

// Going on ends the review. Should this call be lost, the office sends it after a pause.
byId("next")?.addEventListener("click", async (event) => {
  event.preventDefault();
  if (!(await isSettled())) return;
  if (byId("bar")) await ask(address, JSON.stringify({ taps: [], send: true }));
  location.assign(byId("next").href);
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

startReview({ draw, onSheet: drawConflicts });
if (byId("bar")) sendLeftTaps(first.user, address);
