"""What each paper claims for the parts that it adds, and how to take those parts out."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from trapnet.recipe import Recipe

_NO_ATTENTION = {"network": {"attention": "none", "attend_upsample": False}}
_WITHOUT: dict[str, dict[str, Any]] = {
    "SE": _NO_ATTENTION,
    "CBAM": _NO_ATTENTION,
    "GAM": _NO_ATTENTION,
    "Soft-NMS": {"suppression": {"method": "plain"}},
    "MixUp": {"pictures": {"mixup": 0}},
    "DCNv2": {"network": {"deformable": False}},
    "K-means++": {"anchors": "kmeans"},
    "Focal-EIoU": {"loss": {"box": "ciou"}},
    "MobileNetV3": {"network": {"backbone": "elan"}},
    "ASFF": {"network": {"asff": False}},
    "EIoU": {"loss": {"box": "ciou"}},
    "varifocal loss": {"loss": {"score": "quality-focal"}},
    "layers 11 to 22": {"network": {"layers": 10}},
}


class Claim(NamedTuple):
    """The `points` of AP that `parts` gain, in a system that lacks its `absent` parts."""

    parts: tuple[str, ...]
    points: str
    absent: tuple[str, ...] = ()

    def recipes(self, system: Recipe) -> tuple[Recipe, Recipe]:
        """With the parts, and without them."""
        return _without(system, self.absent), _without(system, self.absent + self.parts)


def _without(recipe: Recipe, parts: Iterable[str]) -> Recipe:
    for part in parts:
        recipe = recipe.but(**_WITHOUT[part])
    return recipe


def _alone(part: str, points: str, of: tuple[str, ...]) -> Claim:
    return Claim((part,), points, tuple(other for other in of if other != part))


_DUAN, _LIU = ("SE", "Soft-NMS"), ("DCNv2", "SE", "K-means++", "Focal-EIoU")
_LOSSES = ("EIoU", "varifocal loss")
_DUAN_CLAIMS = (
    Claim(_DUAN, "1.8 to 7.0"),
    _alone("SE", "1.5 to 5.0", _DUAN),
    _alone("Soft-NMS", "1.1 to 5.7", _DUAN),
)
# A paper's first claim is for all of its parts. The others follow its own table's order of adding.
CLAIMS = {
    "corn-resnet": _DUAN_CLAIMS,
    "yolov4-corn": _DUAN_CLAIMS,
    "dcnse-yolov7": (
        Claim(("MixUp", *_LIU), "3.5"),
        Claim(("MixUp",), "0.7", _LIU),
        _alone("DCNv2", "1.1", _LIU),
        _alone("SE", "1.6", _LIU),
        _alone("K-means++", "0.3", _LIU),
        _alone("Focal-EIoU", "0.2", _LIU),
    ),
    "yolov7-mobilenetv3-gam": (
        Claim(("MobileNetV3", "GAM"), "0.1"),
        Claim(("GAM",), "more than 0"),
    ),
    "ad-asff-yolox": (
        Claim(("CBAM", "ASFF", *_LOSSES), "2.1"),
        Claim(("CBAM",), "0.4", ("ASFF", *_LOSSES)),
        Claim(("ASFF",), "1.5", _LOSSES),
        Claim(_LOSSES, "0.2"),
    ),
    "yolov2-resnet50": (Claim(("layers 11 to 22",), "more than 0"),),
}
