// Visits wait on the phone until the office has them. Photos are too large for localStorage.
const REFUSED = [400, 403, 404, 413, 422];
const TOKEN_MS = 20_000;
const UPLOAD_MS = 300_000;

async function inStore(mode, act) {
  const opening = indexedDB.open("scout");
  opening.onupgradeneeded = () => opening.result.createObjectStore("unsent", { keyPath: "visit.id" });
  await new Promise((resolve, reject) => Object.assign(opening, { onsuccess: resolve, onerror: reject }));
  const transaction = opening.result.transaction("unsent", mode, { durability: "strict" });
  const request = act(transaction.objectStore("unsent"));
  await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
  opening.result.close();
  return request.result;
}

// Each has a `visit`, its trap's `name`, and may have a `photo`, or the `problem` that the office found.
export const keep = (entry) => inStore("readwrite", (store) => store.put(entry));
export const forget = (entry) => inStore("readwrite", (store) => store.delete(entry.visit.id));
export async function unsent() {
  const all = await inStore("readonly", (store) => store.getAll());
  return all.sort((a, b) => a.visit.at.localeCompare(b.visit.at));
}

async function ask(address, ms, options = {}) {
  const headers = { Accept: "application/json", ...options.headers };
  try {
    const answer = await fetch(address, { ...options, headers, signal: AbortSignal.timeout?.(ms) });
    return { status: answer.status, ...(await answer.json()) };
  } catch {
    return { status: 0 };
  }
}

// Oldest first. The office stores a visit once by its id, so one whose answer is lost is just sent again.
// Returns false if the scout must log in.
export async function sendAll(onAnswer, refusedToo) {
  const entries = (await unsent()).filter((entry) => refusedToo || !entry.problem);
  if (!entries.length) return true;
  const { token, status } = await ask("/visit/token", TOKEN_MS);
  if (!token) return status !== 401;
  for (const entry of entries) {
    const body = new FormData();
    body.set("visit", JSON.stringify(entry.visit));
    if (entry.photo) body.set("photo", new Blob([entry.photo]));
    const answer = await ask("/visit", UPLOAD_MS, { method: "POST", body, headers: { "X-CSRFToken": token } });
    if (answer.stored === entry.visit.id) await forget(entry);
    else if (REFUSED.includes(answer.status)) await keep({ ...entry, problem: answer.problem });
    else continue;
    onAnswer(entry, answer);
  }
  return true;
}
