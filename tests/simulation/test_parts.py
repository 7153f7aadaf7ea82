import pytest

from trapd.simulation.parts import DrawingPhotographer
from trapd.simulation.world import BAD_PHOTOS
from trapd.tasks.catch.capture import take_capture


@pytest.mark.parametrize("fault", [None, *BAD_PHOTOS])
def test_the_real_checks_refuse_or_flag_each_bad_photo_of_the_seasons(bench, fault):
    trap = bench.trap
    trap.worker.take_photo = DrawingPhotographer(trap.config, bench.world).take
    bench.land(12)
    assert take_capture(trap, "catch").usable
    bench.land(12)
    bench.suffer(fault)
    photo = take_capture(trap, "catch").photo
    assert bool(photo.doubt or photo.flags) == (fault is not None)
