import json

import pytest

from trapd.errors import TrapError
from trapd.vision.labels import LabelFiles

VOC = (
    "<annotation><size><width>{}</width><height>{}</height></size><object><name>黏虫</name><bndbox>"
    "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object></annotation>"
)
COCO = {
    "images": [{"id": 4, "file_name": "C:\\拍摄\\托盘.JPG", "width": 200, "height": 100}],
    "categories": [{"id": 9, "name": "黏虫"}],
    "annotations": [{"image_id": 4, "category_id": 9, "bbox": [20, 10, 40, 20]}],
}
SAME = {
    "VOC": {"Annotations/托盘.XML": VOC.format(200, 100, 20, 10, 60, 30)},
    "VOC with a mark and decimals": {"托盘.xml": "\ufeff" + VOC.format(0, 0, "20.0", 10, 60, 30)},
    "VOC of a larger copy": {"托盘.xml": VOC.format(400, 200, 40, 20, 120, 60)},
    "VOC with swapped corners": {"托盘.xml": VOC.format(200, 100, 60, 30, 20, 10)},
    "YOLO": {"labels/托盘.txt": "1 0.2 0.2 0.2 0.2", "data.yaml": "names: [a, 黏虫]"},
    "YOLO from Windows": {
        "托盘.txt": "\ufeff\r\n0\t0.2\t0.2\t0.2\t0.2\r\n",
        "classes.txt": "\ufeff黏虫\r\n",
    },
    "YOLO with decimal commas": {"托盘.txt": "0 0,2 0,2 0,2 0,2", "classes.txt": "黏虫"},
    "YOLO with commas between": {"托盘.txt": "0,0.2,0.2,0.2,0.2", "classes.txt": "黏虫"},
    "YOLO polygon": {"托盘.txt": "0 0.1 0.1 0.3 0.2 0.2 0.3", "data.yaml": "names: {0: 黏虫}"},
    "COCO": {"_annotations.coco.json": json.dumps(COCO)},
}


def read(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return LabelFiles(folder).boxes(folder / "images" / "托盘.JPG", 200, 100)


@pytest.mark.parametrize("files", SAME.values(), ids=SAME)
def test_every_format_gives_the_same_box(tmp_path, files):
    boxes = read(tmp_path, files)
    assert boxes.boxes[0] == pytest.approx([20, 10, 60, 30])
    assert boxes.names == ("黏虫",)


def test_a_box_past_the_edge_is_clipped_and_reported(tmp_path):
    boxes = read(tmp_path, {"托盘.xml": VOC.format(200, 100, -9, 10, 260, 30)})
    assert (boxes.boxes.tolist(), len(boxes.faults)) == ([[0, 10, 200, 30]], 1)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"托盘.xml": VOC.format(100, 200, 1, 1, 9, 9)}, "EXIF"),
        ({"托盘.xml": "<annotation>"}, "cannot read"),
        ({"托盘.txt": "0 20 20 5 5", "classes.txt": "a"}, "line 1 is no box"),
        ({"托盘.txt": "3 0.2 0.2 0.1 0.1", "classes.txt": "a"}, "names class 3"),
    ],
)
def test_labels_that_cannot_be_trusted_are_refused(tmp_path, files, words):
    with pytest.raises(TrapError, match=words):
        read(tmp_path, files)
