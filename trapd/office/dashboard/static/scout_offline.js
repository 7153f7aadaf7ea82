// The service worker that opens the scout's form with no signal.
const FORM = "/visit";
const FILES = ["/ui/page.css", "/ui/widgets.js", "/static/scout.css", "/static/scout.js", "/static/scout_unsent.js"];
const WAIT_MS = 3000; // with one bar of signal, a request can hang for minutes
let hasSignal = true;

async function keep(address, answer) {
  if (answer.ok && !answer.redirected) await (await caches.open("scout")).put(address, answer);
}

// The office's answer if it comes in time, or else the kept one. A late one is kept for next time.
async function newest(event, address) {
  const kept = await caches.match(address);
  if (kept && !hasSignal && address !== FORM) return kept;
  const asked = fetch(event.request);
  event.waitUntil(asked.then((answer) => keep(address, answer.clone())).catch(() => {}));
  if (!kept) return asked;
  const answer = await Promise.race([asked.catch(() => null), new Promise((resolve) => setTimeout(resolve, WAIT_MS))]);
  hasSignal = Boolean(answer) && answer.status < 500;
  return hasSignal ? answer : kept;
}

addEventListener("install", (event) => {
  const all = [FORM, ...FILES].map(async (address) => {
    const answer = await fetch(address);
    if (!answer.ok || answer.redirected) throw new Error(`${address} cannot be kept`);
    await keep(address, answer);
  });
  event.waitUntil(Promise.all(all).then(() => skipWaiting()));
});

addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const address = new URL(event.request.url).pathname;
  if (event.request.method === "GET" && [FORM, ...FILES].includes(address)) event.respondWith(newest(event, address));
});
