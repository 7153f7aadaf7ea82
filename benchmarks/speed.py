"""Time and memory on a drawn 4000x3000 tray, beside the peers. On a Jetson it uses TensorRT."""

import argparse
import functools
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import simplejpeg

from trapd.files import write_whole
from trapd.species import total_of
from trapd.storage.bundles import ENGINES
from trapd.tasks.worker.counting import count_photo
from trapd.tasks.worker.model import Model
from trapd.vision.bundle import open_bundle
from trapd.vision.counter import Counter
from trapd.vision.crops import crop
from trapd.vision.photo import read_photo
from trapd.vision.synthetic.tray import draw_tray, random_catch

BIN = Path(sys.executable).parent
PULSE_SECONDS = 0.1
CONFIG = """\
trap: {{id: bench, timezone: UTC, photo_width_mm: 400}}
camera: {{kind: http, url: "http://127.0.0.1:{port}/"}}
cleaner: {{kind: simulated, pulse_seconds: {pulse}}}
storage: {{directory: .}}
page: {{port: 18080}}
"""


def tray(moths: int) -> bytes:
    rng = np.random.default_rng(moths)
    pixels = draw_tray(random_catch(rng, moths, 400, 300), 400, (4000, 3000), rng)[0]
    return simplejpeg.encode_jpeg(pixels, 88, colorsubsampling="420")


def median_ms(*jobs: Callable[[], object], times: int = 5) -> list[float]:
    """The jobs take turns, so that a busy moment costs them alike."""
    taken: list[list[float]] = [[] for _ in jobs]
    for _ in range(times + 1):
        for job, own in zip(jobs, taken, strict=True):
            began = time.perf_counter()
            job()
            own.append(time.perf_counter() - began)
    return [1000 * statistics.median(own[1:]) for own in taken]


def parts_of(counter: Counter, photo: Path) -> dict[str, Callable[[], object]]:
    """The decode, and the very network calls that counting this photo makes."""
    embedder = counter.embedder
    detector, identifier, tiles, batches = counter.detector, embedder.network, [], []

    def noting(network, calls):
        return lambda batch: (calls.append(batch), network(batch))[1]

    counter.detector, embedder.network = noting(detector, tiles), noting(identifier, batches)
    decode = functools.partial(read_photo, photo, counter.enough_width(400))
    counter.examine(decode(), 400)
    counter.detector, embedder.network = detector, identifier
    return {
        "the decode": decode,
        "the detector": lambda: list(map(detector, tiles)),
        "the identifier": lambda: list(map(identifier, batches)),
    }


def peak_mb(command: list) -> float:
    process, peak = subprocess.Popen(command, stdout=subprocess.DEVNULL), 0.0
    while process.poll() is None:
        peak = max(peak, family_mb(process.pid))
        time.sleep(0.005)
    return peak


def family_mb(pid: int) -> float:
    """The resident memory of a process and its children."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = [
            c
            for t in Path(f"/proc/{pid}/task").iterdir()
            for c in (t / "children").read_text().split()
        ]
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(
        family_mb(int(child)) for child in children
    )


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def whole_trap(folder: Path, photos: list[bytes]) -> None:
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            photos.append(photos.pop(0))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + photos[-1])

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (folder / "config.yaml").write_text(CONFIG.format(port=server.server_port, pulse=PULSE_SECONDS))
    config = ["--config", folder / "config.yaml"]
    capture = [BIN / "trapctl", *config, "capture-now"]
    (cold,) = median_ms(lambda: subprocess.run(capture, check=True, capture_output=True), times=3)
    print(f"capture-now from cold, less the pulse    {cold / 1000 - PULSE_SECONDS:7.2f} s")
    print(f"its peak memory, with the child          {peak_mb(capture):7.0f} MB")
    daemon = subprocess.Popen([BIN / "trapd", *config], stderr=subprocess.DEVNULL)
    time.sleep(20)
    before = cpu_seconds(daemon.pid)
    time.sleep(40)
    share = (cpu_seconds(daemon.pid) - before) / 40
    print(
        f"the idle daemon, after a cycle           {family_mb(daemon.pid):7.0f} MB, "
        f"{share:.2%} of a core"
    )
    daemon.terminate()
    daemon.wait()


def teaching(folder: Path) -> None:
    rng = np.random.default_rng(0)
    insects = random_catch(rng, 200, 800, 600)[:200]
    pixels, boxes = draw_tray(insects, 800, (4000, 3000), rng)
    for n, (insect, box) in enumerate(zip(insects, boxes, strict=True)):
        jpeg = simplejpeg.encode_jpeg(crop(pixels, box, 256, 1.3))
        write_whole(folder / "examples" / insect.kind / f"{n}.jpg", jpeg)
    command = [BIN / "trapctl", "--config", folder / "config.yaml", "teach", folder / "examples"]
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    print(f"teach, 200 pictures                      {time.perf_counter() - began:7.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python of the peers' venv")
    peers = parser.parse_args().peers
    with tempfile.TemporaryDirectory() as scratch:
        folder, bundle = Path(scratch), open_bundle()
        if importlib.util.find_spec("tensorrt"):
            from trapd.vision.runtimes.engine_cache import EngineCache
            from trapd.vision.runtimes.tensorrt import open_gpu

            EngineCache(folder / ENGINES, bundle, open_gpu()).build(print)
        model = Model(bundle, folder / ENGINES, None)
        counter = model.run(lambda loaded: loaded)
        few, many = folder / "60.jpg", folder / "600.jpg"
        few.write_bytes(tray(60))
        many.write_bytes(tray(600))

        def count(photo: Path) -> int:
            return total_of(count_photo(model, photo.read_bytes(), 400).count.moths)

        parts = parts_of(counter, few)
        ours, *shares = median_ms(lambda: count(few), *parts.values(), times=9)
        (crowded,) = median_ms(lambda: count(many), times=2)
        print(f"{counter.model} on {counter.runtime}, {len(os.sched_getaffinity(0))} cores")
        print(f"60 moths: checking, finding and naming   {ours:7.0f} ms ({count(few)} counted)")
        for name, taken in zip(parts, shares, strict=True):
            print(f"  of which {name:<30}{taken:7.0f} ms")
        print(
            f"600 moths                                {crowded:7.0f} ms "
            f"({crowded / ours:.1f} times, {count(many)} counted)"
        )
        for photo in (few, many):
            peak = peak_mb([BIN / "trapctl", "count", photo, "--width-mm", "400"])
            print(f"{f'peak memory of `count`, {photo.stem} moths':<41}{peak:7.0f} MB")
        if peers:
            command = [Path(peers).absolute(), Path(__file__).resolve().with_name("peers.py"), few]
            timed = json.loads(subprocess.check_output(command, cwd=folder).splitlines()[-1])
            for name, key in (
                ("SAHI, YOLO11n untrained, 640 px slices", "sahi"),
                ("YOLO11n untrained, ONNX, 1024x768", "one_pass"),
            ):
                print(f"{name:<41}{timed[key]:7.0f} ms ({timed[key] / ours:.2f} times ours)")
        whole_trap(folder, [few.read_bytes(), tray(0)])
        teaching(folder)


if __name__ == "__main__":
    main()
