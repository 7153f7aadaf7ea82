// A review's taps wait in the browser until the server has them, so a closed tab loses none.
import { ask, toast } from "./widgets.js";

const REFUSED = [400, 404, 413];

// The taps for one address. Where people log in by name, each `user` has their own.
export function unsentTaps(address, user = "") {
  const key = `taps:${user && `${encodeURIComponent(user)}:`}${address}`;
  const read = () => JSON.parse(localStorage.getItem(key) || "[]");
  const write = (taps) => (taps.length ? localStorage.setItem(key, JSON.stringify(taps)) : localStorage.removeItem(key));

  // Returns the server's answer. A tap that it refuses is dropped, but takes no other with it.
  async function send(most = 100) {
    const taps = read().slice(0, most);
    const answer = await ask(address, JSON.stringify({ taps }));
    const isRefused = REFUSED.includes(answer.status);
    if (isRefused && taps.length > 1) return send(1);
    const isOver = isRefused || Boolean(answer.finds);
    if (isOver) write(read().filter((tap) => !taps.some((sent) => sent.id === tap.id)));
    return { ...answer, isOver };
  }
  return { key, read, send, add: (tap) => write([...read(), tap]) };
}

// Sends what other reviews have left behind. The one at `ownAddress` sends its own.
export async function sendLeftTaps(user = "", ownAddress = null) {
  const start = unsentTaps("", user).key;
  for (const key of Object.keys(localStorage)) {
    const address = key.slice(start.length);
    if (!key.startsWith(`${start}/`) || address === ownAddress) continue;
    const unsent = unsentTaps(address, user);
    while (unsent.read().length) {
      const { isOver, warning, problem } = await unsent.send();
      if (!isOver) return;
      if (warning || problem) toast(warning || problem);
    }
  }
}
