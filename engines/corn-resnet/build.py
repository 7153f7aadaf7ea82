"""Makes the shipped bundle from every trap: `build.py SETS RUN OUT`, after `leave-one-out`."""

import json
import shutil
import sys
from pathlib import Path

from trapd.vision.bundle import Calibration, seal
from trapnet import bundling
from trapnet.data.sets import read_traps
from trapnet.recipe import load_recipe
from trapnet.traps import Start, Traps

SOURCES = (
    "TipDM Cup 2022, problem A (photos and labels), through Roboflow 100 pests-2xlvx, marked "
    "CC BY 4.0",
    "JorgeCSH/Proyecto-Final-Deteccion-de-Plagas-de-Polillas (photos, labels); no licence stated",
    "skeiros/MothDetector (photos); no licence file",
    "Bjerge et al. 2021, kimbjerge/MCC-trap (photos); no licence file",
    "RolnickLab/ami-data-companion (test images); the repository is AGPL-3.0",
    "Geissmann et al. 2022, sticky-pi/sticky-pi-ml (test images); no licence file",
    "insect-detection-psm58 by Roboflow user insecdiscern (photos and labels), CC BY 4.0",
    "EkaterinaAldridge/insect_counting and insect-detection (photos, labels); the repositories "
    "are GPL-3.0 and AGPL-3.0, and state no terms for the photos",
    "orttak/pest_detection_API (photos); no licence file",
    "EU Moths: Korsch, Bodesheim and Denzler 2021, doi:10.18420/informatik2021-036; "
    "no licence stated",
    "Wang et al. 2012, through tshivam8/Insect-Classification; no licence file",
    "HamzaAbbas0/Insects_Detection_With_Pytorch (photos; the species are model-labelled); "
    "no licence stated",
    "Most boxes on the trap photos are model-labelled",
    "ResNet18 by Wightman et al. 2021 (timm), Apache 2.0",
    "DINOv2-small by Meta AI, Apache 2.0",
)
# The detector goes on from the one that left this trap out, in rounds that learn from its mistakes.
START_WITHOUT = "delta-traps"
ROUNDS = ({"epochs": 8}, {"epochs": 2, "learning_rate": 0.0005})


def build(sets: Path, run: Path, out: Path) -> None:
    report = json.loads((run / "report.json").read_bytes())
    traps = Traps(read_traps(sets, 400), report["folds"], sets, load_recipe("corn-resnet"), run)
    fold = next(fold for fold in traps.folds if START_WITHOUT in fold)
    bundle = traps.detector(traps.without(fold))
    for changes in ROUNDS:
        stage = traps.recipe.stages[-1].model_copy(update=changes)
        bundle = traps.bundle(list(traps.sets), Start(bundle, stage))
    fitted = Calibration.model_validate(report["calibration"])
    manifest = bundling.with_calibration(bundle, fitted, report["threshold"]).manifest
    shutil.copytree(bundle.folder, out, dirs_exist_ok=True)
    accuracy = {"leave_one_out": report["traps"]}
    print(seal(out, manifest.model_copy(update={"learned_from": SOURCES, "accuracy": accuracy})).id)


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
