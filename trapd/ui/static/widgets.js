// What the scripts of the field page and of the dashboard share.
export const byId = (id) => document.getElementById(id);
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
export const filled = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
export const randomId = () => [...crypto.getRandomValues(new Uint8Array(6))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

let toastTimer;
export function toast(text) {
  const box = byId("toast");
  box.textContent = text;
  box.hidden = !text;
  box.onclick = () => (box.hidden = true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(box.onclick, 6000);
}

// A request up to this size is sent even if the page is left. A browser fails a larger one that asks for that.
const KEEPALIVE_BYTES = 30_000;

// Returns the server's answer, which has `problem` and `status` if it was refused or never came.
export async function ask(address, body) {
  const token = document.querySelector("meta[name=token]").content;
  const headers = { Accept: "application/json", "X-CSRFToken": token };
  try {
    const method = body ? "POST" : "GET";
    const keepalive = Boolean(body) && `${body}`.length < KEEPALIVE_BYTES;
    const answer = await fetch(address, { method, headers, body, keepalive });
    if ([401, 403].includes(answer.status) && performance.now() > 3000) location.reload();
    return { status: answer.status, ...(await answer.json()) };
  } catch {
    return { status: 0, problem: document.body.dataset.offline };
  }
}

export function shape(parent, name, attributes) {
  const made = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
  Object.entries(attributes).forEach((pair) => made.setAttribute(...pair));
  return made;
}

// Where a picture was tapped, as shares of its width and height.
export function tapped(event, picture) {
  const frame = picture.getBoundingClientRect();
  const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
  return shares.map((share) => Math.min(1, Math.max(0, share)));
}

// The corners of an outline, with the nearest one moved to where the picture was tapped.
export function withCornerAt(event, picture, corners) {
  const [point, { width, height }] = [tapped(event, picture), picture.getBoundingClientRect()];
  const distances = corners.map(([x, y]) => Math.hypot((x - point[0]) * width, (y - point[1]) * height));
  const nearest = distances.indexOf(Math.min(...distances));
  return corners.map((corner, n) => (n === nearest ? point : corner));
}

// A square about a box, which is given in the image's pixels.
export function drawCrop(canvas, image, [x1, y1, x2, y2]) {
  const side = 1.3 * Math.max(x2 - x1, y2 - y1);
  const [left, top, scale] = [(x1 + x2 - side) / 2, (y1 + y2 - side) / 2, canvas.width / side];
  const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "#fff", lineWidth: 2 });
  pen.drawImage(image, left, top, side, side, 0, 0, canvas.width, canvas.width);
  pen.strokeRect((x1 - left) * scale, (y1 - top) * scale, (x2 - x1) * scale, (y2 - y1) * scale);
}

// The picture grows inside a frame that keeps its size, and is moved with a finger.
for (const buttons of document.querySelectorAll(".zoom")) {
  const frame = buttons.previousElementSibling;
  buttons.addEventListener("click", ({ target }) => {
    if (!target.value) return;
    const picture = frame.firstElementChild;
    const { width, height } = picture.viewBox.baseVal;
    const x = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
    const y = (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight;
    frame.style.aspectRatio = width / height;
    picture.style.width = `${target.value * 100}%`;
    frame.scrollTo(x * frame.scrollWidth - frame.clientWidth / 2, y * frame.scrollHeight - frame.clientHeight / 2);
    for (const button of buttons.children) button.setAttribute("aria-pressed", button === target);
    picture.dispatchEvent(new Event("zoom"));
  });
}
