import cv2
import numpy as np
import pytest

from rigs.trays import drawn, insects, noise
from trapd.files import photos_in
from trapd.vision.photo import Photo, read_photo
from trapd.vision.quality import frame_digest, is_crowded, judge

GOOD = drawn(insects(25))[0]


def doubt(*arguments):
    return judge(*arguments).doubt


def misted(pixels, blur_px, veil):
    spoilt, third = pixels.copy(), np.s_[:, : pixels.shape[1] // 3]
    spoilt[third] = cv2.blur(pixels[third], (blur_px, blur_px)) * (1 - veil) + 215 * veil
    return spoilt


def grey(pixels, tint=(1, 1, 1)):
    return (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None] * tint).astype(np.uint8)


def card(ground, ink, words="NO VIDEO"):
    pixels = np.full(GOOD.shape, ground, np.uint8)
    return cv2.putText(pixels, words, (500, 780), 0, 5, ink, 12, cv2.LINE_AA)


def bars(pixels):
    colours = [[(191 * (n >> 1 & 1), 191 * (n >> 2), 191 * (n & 1)) for n in range(7, 0, -1)]]
    return cv2.resize(np.uint8(colours), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def even_tray(level=225):
    grain = noise("even tray").normal(0, 2, (750, 1000, 1))
    return (np.array([level, level - 2, level - 8]) + grain).astype(np.uint8)


def leaf(pixels):
    shade = cv2.circle(np.ones(pixels.shape[:2], np.float32), (500, 700), 520, 0, -1)
    shade = cv2.blur(shade, (151, 151))[..., None]
    return (pixels * shade + (1 - shade) * (40, 60, 30)).astype(np.uint8)


def captioned(pixels):
    return cv2.putText(pixels.copy(), "2027-06-01 07:00:03", (40, 90), 0, 2.5, (255,) * 3, 6)


SPOILT = {
    "dark": (lambda p: p // 10, "dark"),
    "glare": (lambda p: cv2.convertScaleAbs(p, alpha=2.5), "glare"),
    "a patch of glare": (lambda p: cv2.circle(p.copy(), (900, 700), 450, (255,) * 3, -1), "glare"),
    "out of focus": (lambda p: cv2.GaussianBlur(p, (0, 0), 8), "blurred"),
    "out of focus, with a caption": (
        lambda p: captioned(cv2.GaussianBlur(p, (0, 0), 8)),
        "blurred",
    ),
    "fog": (lambda p: cv2.convertScaleAbs(p, alpha=0.25, beta=140), "fogged"),
    "blocked": (lambda p: np.full_like(p, (120, 90, 60)), "blocked"),
    "partly blocked": (leaf, "blocked"),
    "a thumbnail": (lambda p: cv2.resize(p, (320, 240)), "coarse"),
    "a message": (lambda p: card(128, (255,) * 3), "message"),
    "a message on blue": (lambda p: card((0, 0, 200), (255,) * 3, "No signal"), "message"),
    "a dark message on white": (lambda p: card(225, (0, 0, 0), "Camera offline"), "message"),
    "colour bars": (bars, "test card"),
    "a plain grey card": (lambda p: np.full_like(p, 200), "no detail"),
    "black and white": (grey, "black and white"),
    "infrared": (lambda p: grey(p, (1, 0.85, 1)), "black and white"),
    "pink": (lambda p: (p * (1, 0.72, 0.92)).astype(np.uint8), "colour"),
    "mist on a third": (lambda p: misted(p, 25, 0.4), "misted"),
    "thick mist on a third": (lambda p: misted(p, 81, 0.85), "misted"),
    "noise": (lambda p: np.random.default_rng(0).integers(0, 255, p.shape, np.uint8), "message"),
    "faded": (lambda p: cv2.addWeighted(p, 0.1, grey(p), 0.9, 0), "black and white"),
    "green": (lambda p: (p * (0.75, 1, 0.75)).astype(np.uint8), "colour"),
    "a grey end": (
        lambda p: np.pad(p[:1000], ((0, 500), (0, 0), (0, 0)), constant_values=128),
        "missing",
    ),
    "a repeated row": (lambda p: np.pad(p[:1000], ((0, 500), (0, 0), (0, 0)), "edge"), "missing"),
    "enlarged": (
        lambda p: cv2.resize(cv2.resize(p, (480, 360), None, 0, 0, cv2.INTER_AREA), (2000, 1500)),
        "blurred",
    ),
    "fewer pixels": (lambda p: cv2.resize(p, (640, 480)), "size"),
    "another shape": (lambda p: p[190:-190], "size"),
    "turned aside": (lambda p: np.pad(p[:, :-500], ((0, 0), (500, 0), (0, 0)), "edge"), "moved"),
    "zoomed in": (lambda p: cv2.resize(p[250:-250, 333:-333], (2000, 1500)), "moved"),
}


@pytest.mark.parametrize(("spoil", "words"), SPOILT.values(), ids=SPOILT)
def test_a_spoilt_photo_is_named(spoil, words):
    assert words in doubt(Photo.of(spoil(GOOD)), 400, None, Photo.of(GOOD))


HARMLESS = {
    "dimmer": lambda p: cv2.convertScaleAbs(p, alpha=0.55),
    "evening light": lambda p: (p * (1, 0.9, 0.75)).astype(np.uint8),
    "more pixels": lambda p: cv2.resize(p, (2400, 1800)),
    "nudged": lambda p: np.roll(p, 25, 1),
    "swept": lambda p: drawn([])[0],
}


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_change_is_neither_refused_nor_flagged(change):
    assert judge(Photo.of(change(GOOD)), 400, None, Photo.of(GOOD)) == (None, ())


@pytest.mark.parametrize(
    ("fault", "flag"),
    [("black and white", "no_colour"), ("mist on a third", "misted"), ("fewer pixels", "coarse")],
)
def test_with_no_history_a_lesser_fault_is_flagged(fault, flag):
    assert judge(Photo.of(SPOILT[fault][0](GOOD)), 400) == (None, (flag,))


def test_a_clean_even_tray_is_usable_at_first_and_after_a_sweep_and_so_are_pale_moths_on_it():
    clean, catch, pale = even_tray(), even_tray(190), even_tray()
    for n in range(8):
        cv2.ellipse(catch, (120 + 100 * n, 300), (45, 20), 90, 0, 360, (90, 60, 30), -1)
        cv2.ellipse(
            pale, (120 + 100 * n, 200 + 50 * n), (45, 20), 40 * n, 0, 360, (200, 180, 120), -1
        )
    clean, catch, pale = map(Photo.of, (clean, catch, pale))
    verdicts = [
        judge(clean, 200),
        judge(clean, 200, None, catch, True),
        judge(pale, 200, None, clean),
    ]
    assert verdicts == [(None, ())] * 3


@pytest.mark.long
def test_a_heap_outside_the_outline_is_no_crowding_and_one_inside_a_small_outline_is():
    pixels = drawn([])[0]
    pixels[:750, :1000] = drawn(insects(420))[0][375:1125, 500:1500]
    right, corner = ((0.5, 0), (1, 0), (1, 1), (0.5, 1)), ((0, 0), (0.3, 0), (0.3, 0.3), (0, 0.3))
    assert [is_crowded(Photo.of(pixels), 400, part) for part in (right, corner)] == [False, True]


def test_an_empty_tray_is_usable_even_if_it_is_clean_and_fills_the_frame():
    empty = drawn([])[0]
    assert doubt(Photo.of(empty), 400) is None
    inner = np.s_[100:-100, 100:-100]
    clean = Photo.of(cv2.medianBlur(empty, 21)[inner])
    assert doubt(clean, 360, None, Photo.of(GOOD[inner]), True) is None


@pytest.mark.long
def test_a_large_catch_is_no_blocked_lens_and_a_heap_is_crowded():
    many, heap = (Photo.of(drawn(insects(moths))[0]) for moths in (130, 420))
    assert [doubt(photo, 400, None, Photo.of(drawn([])[0])) for photo in (many, heap)] == [None] * 2
    assert (is_crowded(many, 400), is_crowded(heap, 400)) == (False, True)


def test_a_frozen_frame_is_known_under_a_running_caption_and_a_live_one_is_not():
    assert frame_digest(Photo.of(captioned(GOOD))) == frame_digest(Photo.of(GOOD))
    assert frame_digest(Photo.of(drawn(insects(25))[0])) != frame_digest(Photo.of(GOOD))


# A folder of photos from several cameras is no history.
REAL = {
    "belt": (200, True),
    "belt-unlabelled": (200, True),
    "round-tray": (500, True),
    "traps/orchard-liners": (330, True),
    "traps/light-table": (330, True),
    "traps/delta-traps": (230, False),
    "traps/light-screens": (330, False),
    "traps/yellow-cards": (135, False),
}


@pytest.mark.long
@pytest.mark.parametrize("folder", REAL)
def test_no_real_photo_is_refused_or_flagged_alone_or_after_another(data, folder):
    (width_mm, one_camera), previous, faulted = REAL[folder], None, {}
    for path in photos_in(data / folder):
        photo = read_photo(path, 4.5 * width_mm)
        for reference in (None, previous) if one_camera else (None,):
            if any(verdict := judge(photo, width_mm, None, reference)):
                faulted[path.name] = verdict
        previous = photo
    assert previous is not None
    assert faulted == {}


def test_a_faintly_ruled_empty_tray_is_usable_on_its_own_and_a_fogged_catch_is_not():
    ruled = np.full((1500, 2000, 3), 220, np.uint8)
    for start in range(3):
        ruled[start::100] = ruled[:, start::100] = 160
    assert doubt(Photo.of(ruled), 400) is None
    assert "fogged" in doubt(Photo.of(SPOILT["fog"][0](GOOD)), 400)


@pytest.mark.parametrize("part", [np.s_[:, :], np.s_[100:-100, 100:-100]], ids=["rim", "no rim"])
def test_fog_as_bright_as_the_tray_is_no_empty_tray(part):
    fogged = cv2.convertScaleAbs(cv2.blur(GOOD[part], (61, 61)), alpha=0.3, beta=150)
    assert "fogged" in doubt(Photo.of(fogged), 400, None, Photo.of(drawn([])[0][part]))
