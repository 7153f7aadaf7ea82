"""A run's folder: its checkpoints, and the detectors that they or a bundle hold."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import torch

from trapd.errors import UsageError
from trapd.files import move_into_place
from trapd.vision.bundle import DETECTOR, Bundle
from trapnet.export import read_network, weights_of
from trapnet.networks.detector import Detector, build_detector
from trapnet.recipe import Recipe

CHECKPOINT = "detector.pt"
# What an export leaves out, and the norm that CBAM lacks in bundles of format 1 and 2.
_MAY_START_ANEW = "num_batches_tracked|for_teacher|input_norm"


def digest_of(*values: object) -> str:
    """A short name for what a kept result came from."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:8]


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, path.with_suffix(".part"))
    move_into_place(path.with_suffix(".part"), path)


def load_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UsageError(f"{path}: no checkpoint here; train first")
    return dict(torch.load(path, map_location="cpu", weights_only=True))


def load_detector(run: Path) -> tuple[Detector, Recipe, list[str]]:
    """The averaged weights of a run, ready to count."""
    state = load_checkpoint(run / CHECKPOINT)
    recipe = Recipe.model_validate(state["recipe"])
    detector = build_detector(recipe.network, len(state["classes"]))
    detector.load_state_dict(state["averaged"])
    return detector.eval(), recipe, state["classes"]


def detector_of(bundle: Bundle, recipe: Recipe, classes: list[str]) -> Detector:
    """A bundle's detector, to train further."""
    manifest = bundle.manifest
    same = manifest.network == recipe.network.model_dump(mode="json", exclude_defaults=True)
    if not same or list(manifest.detector.classes) != classes:
        raise UsageError(f"{bundle.id} has another network or other classes than {recipe.name}")
    detector = build_detector(recipe.network, len(classes))
    weights = weights_of(read_network(bundle.network(DETECTOR)))
    missing = detector.load_state_dict(weights, strict=False).missing_keys
    if lost := [key for key in missing if not re.search(_MAY_START_ANEW, key)]:
        raise UsageError(f"{bundle.id} cannot be trained further: it lacks {lost[0]}")
    return detector
