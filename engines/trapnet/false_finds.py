"""What a detector in training takes for moths in its own photos, and is none."""

import cv2
import torch

from trapd.vision.boxes import Detections, intersections
from trapd.vision.nms import suppress
from trapnet.data.samples import Samples
from trapnet.networks.detector import Detector

_LEAST_SCORE, _MOST_A_PHOTO, _MOST_PHOTOS = 0.25, 12, 600


@torch.no_grad()
def false_finds(detector: Detector, samples: Samples) -> dict[int, torch.Tensor]:
    """For each photo, boxes in its scene that touch neither a moth nor an unsure box."""
    finds, device = {}, next(detector.parameters()).device
    for n in range(0, len(samples.photos), len(samples.photos) // _MOST_PHOTOS + 1):
        scene = samples.scene(n)
        height, width = scene.pixels.shape[:2]
        pixels = cv2.copyMakeBorder(
            scene.pixels, 0, -height % 32, 0, -width % 32, cv2.BORDER_REPLICATE
        )
        batch = torch.from_numpy(pixels).to(device).permute(2, 0, 1)[None].float()
        rows = detector(batch)[0].float().cpu().numpy()
        found = Detections.of(rows, samples.recipe.network.head == "centres", _LEAST_SCORE)
        boxes = suppress(found, samples.recipe.suppression, _LEAST_SCORE).boxes
        apart = boxes[~intersections(boxes, scene.boxes).any(1)]
        if len(apart):
            finds[n] = torch.from_numpy(apart[:_MOST_A_PHOTO])
    return finds
