import { sendLeftTaps } from "/ui/unsent.js";
import { byId } from "/ui/widgets.js";

sendLeftTaps(byId("toast").dataset.user);
