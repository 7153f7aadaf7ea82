"""Times the peers on one photo. It runs in their own venv, and prints JSON.

YOLO11n has untrained weights here, so it finds nothing and its time has no NMS in it.
"""

import json
import os
import statistics
import sys
import time

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": os.getcwd()}

from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from ultralytics import YOLO, settings


def median_ms(job, times):
    job()
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        job()
        taken.append(time.perf_counter() - began)
    return 1000 * statistics.median(taken)


def main(photo):
    settings.update(sync=False)
    YOLO("yolo11n.yaml").save("untrained.pt")
    onnx = YOLO(YOLO("untrained.pt").export(format="onnx", imgsz=(768, 1024), simplify=False))
    sliced = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path="untrained.pt", device="cpu"
    )

    def sahi():
        get_sliced_prediction(photo, sliced, slice_height=640, slice_width=640, verbose=0)

    def one_pass():
        onnx.predict(photo, imgsz=(768, 1024), device="cpu", verbose=False)

    print(json.dumps({"one_pass": median_ms(one_pass, 15), "sahi": median_ms(sahi, 3)}))


if __name__ == "__main__":
    main(sys.argv[1])
