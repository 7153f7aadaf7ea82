"""Gives a trap a reading of a drawn tray without running the model, for tests of Review."""

from contextlib import closing

from rigs.trays import drawn, encoded, insects
from trapd.files import write_whole
from trapd.hardware.clock import SystemClock
from trapd.records import Capture, Count, Moth, PhotoFile, new_id
from trapd.species import TARGETS
from trapd.storage.photos import photo_stem
from trapd.storage.store import Store
from trapd.tasks.catch.readings import record


def add_reading(
    site, new, old=1, doubtful=1, missed=1, buried=0, species="armyworm", groups=(), **count
):
    """Returns the capture, and the boxes of the moths that it missed.

    `groups` has the first finds' groups of look-alikes.
    """
    pixels, boxes = drawn(insects(new + old + doubtful + missed))
    finds = [
        Moth(box=box, species=species, score=0.9, new=not new <= n < new + old)
        for n, box in enumerate(map(tuple, boxes.clip(0, [2000, 1500] * 2).round().tolist()))
    ]
    for n, number in enumerate(groups):
        finds[n] = finds[n].but(group_number=number)
    moths, rest, config = finds[: new + old], finds[new + old :], site.config
    moths[:1] = [moth.but(buried=buried) for moth in moths[:1]]
    with closing(Store(site.storage, config.simulated)) as store:
        last = store.last_capture()
        capture = Capture(
            id=new_id(),
            sequence=last.sequence + 1 if last else 1,
            purpose="catch",
            stamp=SystemClock().read(),
            width_mm=400,
            count=Count(
                moths=moths,
                doubtful=rest[:doubtful],
                model="none",
                runtime="none",
                species=TARGETS,
                **count,
            ),
        )
        path = photo_stem(site.storage, capture).with_suffix(".jpg")
        write_whole(path, jpeg := encoded(pixels))
        photo = PhotoFile(file=path.name, width=2000, height=1500, size_bytes=len(jpeg), digest="")
        record(store, config, capture := capture.but(photo=photo))
    return capture, [moth.box for moth in rest[doubtful:]]
