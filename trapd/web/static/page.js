// What every page does.
import { sendLeftTaps } from "/ui/unsent.js";
import { ask, byId, pause, toast } from "/ui/widgets.js";

if (document.querySelector("nav")) sendLeftTaps("", location.pathname);

byId("lures")?.addEventListener("change", async ({ target }) => {
  const { problem } = await ask("/service/tick", new URLSearchParams({ lure: target.value, ticked: target.checked }));
  if (problem) {
    target.checked = !target.checked;
    toast(problem);
  }
});

document.querySelector("[data-most]")?.addEventListener("change", ({ target }) => {
  target.setCustomValidity(target.files[0]?.size > target.dataset.most ? target.dataset.tooLarge : "");
  target.reportValidity();
});

let leaving = false;
document.addEventListener("submit", ({ submitter }) => {
  leaving = true;
  if (!submitter?.dataset.busy) return;
  submitter.classList.add("waiting");
  submitter.textContent = submitter.dataset.busy;
});
addEventListener("beforeunload", () => (leaving = true));
addEventListener("pageshow", (event) => event.persisted && location.reload());

// Reloading the answer to a form must not send the form again.
if (document.body.dataset.address) history.replaceState(null, "", document.body.dataset.address);

async function reloadOnProgress(shown) {
  for (;;) {
    await pause(1);
    if (document.hidden) continue;
    const { now } = await ask("/progress");
    if (now && !leaving && JSON.stringify(now) !== JSON.stringify(shown)) return location.reload();
  }
}
if (document.body.dataset.progress) reloadOnProgress(JSON.parse(document.body.dataset.progress));
