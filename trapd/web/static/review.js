// The field page's review. It has no accounts, so a phone tells its own steps by their ids.
import { startReview } from "/ui/review.js";
import { byId, drawCrop, randomId } from "/ui/widgets.js";

const photo = Object.assign(new Image(), { src: byId("tray").querySelector("image").getAttribute("href") });
const decoded = new Promise((resolve) => (photo.onload = resolve));
const phone = (localStorage.phone ??= randomId());

startReview({
  draw: (canvas, find) => decoded.then(() => drawCrop(canvas, photo, find.box)),
  newTapId: () => `${phone}_${randomId()}`,
  isOwnStep: ({ id }) => id.startsWith(phone) || !id.includes("_"),
});
