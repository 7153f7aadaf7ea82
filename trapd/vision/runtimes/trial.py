"""A drawn picture with the outputs that a bundle's networks should give, to try an engine on."""

import io

import numpy as np

from trapd.vision.boxes import iou
from trapd.vision.bundle import DETECTOR, IDENTIFIER, TRIAL, Bundle
from trapd.vision.counter import Counter
from trapd.vision.embedder import Embedder
from trapd.vision.runtimes import Network, as_input
from trapd.vision.scores import sigmoid
from trapd.vision.synthetic.tray import trial_tray


def make_trial(bundle: Bundle) -> bytes:
    """Worked out by ONNX Runtime, in 32 bits."""
    from trapd.vision.runtimes.onnx import onnx_network

    def load(file: str) -> Network:
        return onnx_network(bundle.network(file))

    tray, boxes = trial_tray(bundle.manifest.detector.input_size)
    tray &= 0b11111000  # without its faint noise, it packs into a third of the room
    rows = load(DETECTOR)(as_input([tray]))[0]
    rows[:, 4:] = rows[:, 4:].round(3)
    rows[:, :4] = (rows[:, :4] * 8).round() / 8
    arrays = {"tray": tray, "boxes": boxes, "rows": rows}
    if spec := bundle.manifest.identifier:
        arrays |= Embedder(spec, load(IDENTIFIER)).see(tray, boxes)._asdict()
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def disagreement(counter: Counter) -> str | None:
    """How a counter's networks differ from what is expected, if by more than rounding."""
    bundle = counter.bundle
    carried = TRIAL in bundle.manifest.sha256  # format 1 has none
    with np.load(io.BytesIO(bundle.read(TRIAL) if carried else make_trial(bundle))) as file:
        trial = dict(file)
    wanted, got = trial["rows"], counter.detector(as_input([trial["tray"]]))[0]
    if not np.isfinite(got).all():
        return "the detector's output is not a number"
    detector = bundle.manifest.detector
    scores = np.s_[:, 4 : 4 + len(detector.classes)]
    if (error := np.abs(wanted[scores] - got[scores]).max()) > 0.06:
        return f"a score is off by {error:.2f}"
    best = np.argsort(-wanted[scores].max(1))[:100]
    if (fit := iou(wanted[best, :4], got[best, :4]).diagonal().min()) < 0.85:
        return f"a box overlaps its twin by only {fit:.2f}"
    if detector.sees_heaps and (error := np.abs(wanted - got)[best, -1].max()) > 0.2:
        return f"a moth's neighbours are off by {error:.2f}"
    if counter.embedder:
        try:
            seen = counter.embedder.see(trial["tray"], trial["boxes"])
        except FloatingPointError as fault:
            return str(fault)
        alike = (trial["embeddings"] * seen.embeddings).sum(1).min()
        if alike < 0.98 or np.abs(sigmoid(trial["logits"]) - sigmoid(seen.logits)).max() > 0.1:
            return f"the identifier differs, with embeddings only {alike:.3f} alike"
    return None
