// A review's finds: what the server has stored, with the taps that are still on their way.
// A find has the model's `guess`, and a `name` once a person has given one.
export const NOT_A_MOTH = "not_a_moth";

export const isOpen = (find) => find.new && !find.name;
export const isCounted = (find) => (find.name ? find.name !== NOT_A_MOTH : find.kind === "moth");
export const middleOf = ({ box }) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

// The name that "is right" gives. A doubtful find stays uncounted, and a moth with no name gets none.
export function asShown(find) {
  if (find.name) return find.name;
  if (find.kind === "doubt") return NOT_A_MOTH;
  return find.guess === "unidentified" ? null : find.guess;
}

// Of those whose boxes hold the point, the one whose middle is nearest.
export function findAt(finds, [x, y]) {
  const distance = (find) => Math.hypot(middleOf(find)[0] - x, middleOf(find)[1] - y);
  const under = finds.filter(({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]);
  return under.sort((one, other) => distance(one) - distance(other))[0];
}

// Returns the finds by their ids, and the steps that can be undone. `size` is the photo's.
export function withTaps(sheet, taps, size) {
  const finds = new Map(sheet.finds.map((find) => [find.id, { ...find }]));
  let steps = [...sheet.steps];

  // A name that has changed in the meantime stays, as it will on the server.
  function rename(ids, from, to) {
    for (const find of ids.map((id) => finds.get(id))) {
      if (!find || (find.name && find.name !== from[find.id])) continue;
      Object.assign(find, { name: to[find.id] ?? null, disputed: false, waiting: true });
      if (find.kind === "added" && !find.name) finds.delete(find.id);
    }
  }

  for (const tap of taps) {
    if (tap.undo) {
      const step = steps.find(({ id }) => id === tap.undoes);
      if (step) rename(Object.keys(step.names), step.names, step.was);
      steps = steps.filter((other) => other !== step);
    } else if (!steps.some(({ id }) => id === tap.id)) {
      const added = tap.moth_id ?? tap.id;
      const step = { id: tap.id, names: tap.point ? { [added]: tap.label } : tap.names, was: tap.was ?? {} };
      if (tap.point && !finds.has(added)) {
        const [x, y, reach] = [tap.point[0] * size[0], tap.point[1] * size[1], sheet.moth_length / 2];
        const box = [x - reach, y - reach, x + reach, y + reach];
        finds.set(added, { id: added, box, kind: "added", new: true, score: 1, certainty: 1 });
      }
      rename(Object.keys(step.names), step.was, step.names);
      steps.push(step);
    }
  }
  return { finds, steps };
}
