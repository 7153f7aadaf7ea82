// Keeps the element with `data-follow` up to date from that address, until it has none.
import { pause } from "./widgets.js";

let shown = document.querySelector("[data-follow]");
while (shown?.dataset.follow) {
  await pause(1);
  if (document.hidden) continue;
  // A server that is starting again does not answer for a while.
  const text = await fetch(shown.dataset.follow).then((answer) => answer.text()).catch(() => "");
  const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(shown.id);
  if (fresh && !fresh.isEqualNode(shown)) {
    shown.replaceWith(fresh);
    shown = fresh;
  }
}
