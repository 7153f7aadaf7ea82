// Previews, and the two taps on the ruler. A new preview changes only the picture under them.
import { editOutline } from "./outline.js";
import { ask, byId, pause, shape, tapped } from "/ui/widgets.js";

const PREVIEW_MINUTES = 10; // a forgotten phone must not keep the trap awake
const MM_PER_UNIT = { mm: 1, cm: 10 };

function start() {
  const [ruler, form, take, repeat] = ["ruler", "measure", "take", "repeat"].map(byId);
  const { distance, unit } = form.elements;
  const kept = JSON.parse(sessionStorage.getItem("ruler") || "{}");
  let pins = kept.pins || [];
  let size;
  const showOutline = editOutline();
  distance.value = kept.distance || "";
  if (kept.unit) unit.value = kept.unit;

  function showMeasure() {
    sessionStorage.setItem("ruler", JSON.stringify({ pins, distance: distance.value, unit: unit.value }));
    if (!size) return;
    const [width, height] = size;
    const points = pins.map(([x, y]) => [x * width, y * height]);
    const radius = (5 * width) / ruler.getBoundingClientRect().width;
    byId("pins").replaceChildren();
    points.forEach(([cx, cy], n) => {
      shape(byId("pins"), "circle", { class: "pin", cx, cy, r: radius });
      form.elements[`x${n + 1}`].value = cx / width;
      form.elements[`y${n + 1}`].value = cy / width;
    });
    form.querySelector("button").disabled = pins.length < 2;
    const apart = pins.length === 2 && Math.hypot(points[0][0] - points[1][0], points[0][1] - points[1][1]);
    const typed = apart / (distance.value * MM_PER_UNIT[unit.value]);
    const pxPerMm = [typed, width / form.dataset.width].find((scale) => scale && isFinite(scale)) || 0;
    byId("to-scale").setAttribute("transform", `translate(${width / 2} ${height / 2}) scale(${pxPerMm})`);
  }

  function showPreview({ seen, problem }) {
    Object.assign(byId("preview-problem"), { textContent: problem, hidden: !problem });
    if (!seen) {
      // An old picture and its sharpness would pass for what the camera sees now.
      size = null;
      byId("preview").hidden = byId("mend").hidden = form.querySelector("button").disabled = true;
      return;
    }
    size = seen.size;
    const image = { href: `data:image/jpeg;base64,${seen.jpeg_base64}`, width: size[0], height: size[1] };
    for (const picture of [ruler, byId("outline")]) {
      Object.entries(image).forEach((pair) => picture.firstChild.setAttribute(...pair));
      picture.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    }
    showOutline(seen);
    byId("preview").hidden = false;
    document.querySelector(".figure b").textContent = seen.sharpness;
    document.querySelector(".figure span").textContent = size.join("×");
    showMeasure();
  }

  async function takePreviews() {
    if (take.disabled) return;
    const [label, until] = [take.textContent, Date.now() + PREVIEW_MINUTES * 60000];
    Object.assign(take, { disabled: true, textContent: take.dataset.busy });
    do {
      let answer = await ask("/setup/preview", new URLSearchParams());
      while (answer.running) answer = await pause(0.3).then(() => ask("/setup/preview"));
      showPreview(answer);
      if (answer.problem) await pause(repeat.checked ? 2 : 0);
    } while (repeat.checked && Date.now() < until);
    Object.assign(take, { disabled: false, textContent: label });
    repeat.checked = false;
  }

  take.addEventListener("click", takePreviews);
  repeat.addEventListener("change", () => repeat.checked && takePreviews());
  form.addEventListener("input", showMeasure);
  ruler.addEventListener("zoom", showMeasure);
  ruler.addEventListener("click", (event) => {
    pins = [...(pins.length === 2 ? [] : pins), tapped(event, ruler)];
    showMeasure();
  });
  const first = JSON.parse(byId("first-preview").textContent);
  showPreview(first);
  if (first.running) takePreviews();
}

if (byId("ruler")) start();
