"""A recipe: which parts make a detector, and how it is trained."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from trapd.config.documents import Section, read_yaml
from trapd.errors import UsageError
from trapd.vision.bundle import Geometry, Suppression

RECIPES = Path(__file__).with_name("recipes")
Share = Annotated[float, Field(ge=0, le=1)]


class Network(Section):
    backbone: Literal["cspdarknet53", "mobilenetv3", "efficientnet", "resnet18", "resnet50", "elan"]
    layers: int = Field(22, ge=4, le=49)
    deformable: bool = False
    attention: Literal["none", "se", "cbam", "eca", "gam"] = "none"
    attend_upsample: bool = False
    neck: Literal["yolov4", "yolov7", "yolox", "none"] = "yolov4"
    widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (128, 256, 512)
    asff: bool = False
    head: Literal["yolov3", "rep", "decoupled", "yolov2", "centres"] = "yolov3"
    narrow: float = Field(1, gt=0, le=1)
    whole_backbone: bool = False  # narrow only the neck and head, so that public weights fit

    @model_validator(mode="after")
    def _parts_fit(self) -> "Network":
        if self.backbone == "resnet50" and self.neck != "none":
            raise ValueError("the cut ResNet has one output, so its neck is none")
        if self.deformable and self.backbone != "elan":
            raise ValueError("deformable is for the last stage of the elan backbone")
        if (self.backbone == "resnet18") != (self.head == "centres"):
            raise ValueError("the centres head goes with the resnet18 backbone")
        if self.head == "centres" and self.attention not in ("none", "se"):
            raise ValueError("the centres head takes attention se or none")
        return self

    @property
    def anchors_per_cell(self) -> int:
        return {"decoupled": 1, "yolov2": 5}.get(self.head, 3)

    def channels(self, full: int) -> int:
        return max(8, round(full * self.narrow / 8) * 8)


class Loss(Section):
    assign: Literal["shape", "simota"] = "shape"
    box: Literal["ciou", "eiou", "focal-eiou"] = "ciou"
    score: Literal["quality-focal", "varifocal"] = "quality-focal"


class Pictures(Section):
    """`composed` and `mixup` are shares of all pictures, and `mosaic` of those not composed.

    `heaps` is a share of the composed ones. An epoch has `per_photo` pictures for each photo, up
    to `per_epoch`.
    """

    composed: Share = 0
    heaps: Share = 0
    mosaic: Share = 1
    mixup: Share = 0
    zoom: Annotated[float, Field(ge=1)] = 1.5
    per_photo: PositiveInt | None = None
    per_epoch: PositiveInt | None = None

    def in_an_epoch(self, photos: int) -> int:
        if self.per_photo is None:
            return self.per_epoch or photos
        return min(self.per_photo * photos, self.per_epoch or self.per_photo * photos)


class Stage(Section):
    """With `false_finds`, the detector also learns from its own mistakes: in the stage's second
    half, or from the start if it goes on from a bundle.

    With `teacher`, a centres detector also learns to tell what DINOv2 sees.
    """

    frozen: Literal["backbone", "stem", "nothing"]
    epochs: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    side: Annotated[int, Field(ge=64)]
    false_finds: bool = False
    teacher: bool = False


class Recipe(Geometry):
    name: str
    finds: Literal["moths", "species"]
    network: Network
    anchors: Literal["kmeans", "kmeans++"] = "kmeans"
    loss: Loss = Loss()
    pictures: Pictures = Pictures()
    stages: tuple[Stage, ...] = Field(min_length=1)
    suppression: Suppression = Suppression()

    @model_validator(mode="after")
    def _geometry_fits(self) -> "Recipe":
        if self.pictures.composed and self.px_per_mm is None:
            raise ValueError("pictures.composed needs px_per_mm")
        if any(side % 32 for side in (*self.input_size, *(s.side for s in self.stages))):
            raise ValueError("input_size and each stage's side must be multiples of 32")
        if self.network.head == "centres" and self.finds != "moths":
            raise ValueError("the centres head finds moths, and leaves species to the identifier")
        return self

    def but(self, **changes: Any) -> "Recipe":
        """A dict changes only the keys that it has."""
        own = self.model_dump()
        merged = {k: own[k] | v if isinstance(v, dict) else v for k, v in changes.items()}
        return Recipe.model_validate(own | merged)

    def for_training(self) -> "Recipe":
        """Without what changes no weight, so that recipes which differ only there share a run."""
        return self.but(name=self.network.backbone, suppression=Suppression())

    def lasting(self, epochs: int) -> "Recipe":
        """The stages shortened in proportion. The last always has an epoch."""
        total = sum(stage.epochs for stage in self.stages)
        shares = [epochs * stage.epochs // total for stage in self.stages[:-1]]
        lengths = zip(self.stages, [*shares, epochs - sum(shares)], strict=True)
        return self.but(stages=[s.model_copy(update={"epochs": n}) for s, n in lengths if n])


def load_recipe(name_or_file: str) -> Recipe:
    known = {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}
    path = known.get(name_or_file.lower(), Path(name_or_file))
    if not path.is_file():
        raise UsageError(f"no recipe {name_or_file}; give a YAML file or one of {', '.join(known)}")
    return read_yaml(path, Recipe)
