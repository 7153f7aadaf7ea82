import importlib.util
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rigs.site import REPOSITORY
from rigs.waiting import until
from trapd.control.engine_builder import EngineBuilder
from trapd.control.runtime import open_runtime

DOUBLE = REPOSITORY / "tests" / "rigs" / "gpu"


@pytest.fixture
def jetson(site):
    site.env["PYTHONPATH"] = f"{DOUBLE}:{site.env.get('PYTHONPATH', '')}"
    return site


def runtime_of_a_reading(site):
    reading = site.json("capture-now")
    assert sum(reading["counts"].values()) > 10
    return reading["runtime"]


@pytest.mark.long
@pytest.mark.parametrize(("version", "precision"), [("8.6.2", "fp16"), ("11.4.0", "fp32")])
def test_engines_build_and_count_on_every_release(jetson, version, precision):
    jetson.env["TRT_VERSION"] = version
    jetson.trapctl("engine", "build")
    assert runtime_of_a_reading(jetson) == f"tensorrt-{precision}"
    assert (jetson.storage / "engines" / "timings.cache").read_bytes() == b"tt"


@pytest.mark.long
def test_engines_are_built_tried_and_used_where_onnx_runtime_cannot_be_imported(jetson, tmp_path):
    """The double itself runs on ONNX Runtime, so it is trapd's own module that is made to fail."""
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules['trapd.vision.runtimes.onnx'] = None\n"
    )
    jetson.env["PYTHONPATH"] += f":{tmp_path}"
    jetson.trapctl("engine", "build")
    assert runtime_of_a_reading(jetson) == "tensorrt-fp16"


def test_a_release_that_cannot_parse_the_model_is_refused_by_name(jetson):
    jetson.env["TRT_VERSION"] = "8.5.2"
    assert "8.5.2 is older than 8.6" in jetson.trapctl("engine", "build", status=1).stderr


@pytest.mark.long
@pytest.mark.parametrize("fault", ["fp16 overflows", "no fp16 kernel"])
def test_fp32_is_built_where_fp16_disagrees_or_does_not_build(jetson, fault):
    jetson.env["TRT_FAULT"] = fault
    assert "Built fp32" in jetson.trapctl("engine", "build").stdout


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("wrong", "disagrees"),
        ("unparsable", "UNSUPPORTED_NODE"),
        ("out of memory", "could not build the engine: Error Code 2: out of memory"),
    ],
)
def test_a_failed_build_leaves_no_engine(jetson, fault, words):
    jetson.env["TRT_FAULT"] = fault
    assert words in jetson.trapctl("engine", "build", status=1).stderr
    assert not list(jetson.storage.glob("engines/*.engine"))


@pytest.mark.long
def test_no_fault_of_an_engine_costs_a_reading(jetson):
    jetson.trapctl("engine", "build")
    good = {path: path.read_bytes() for path in jetson.storage.glob("engines/*.engine")}
    healthy = dict(jetson.env)
    for change, words in [
        ({"TRT_VERSION": "10.16.1"}, "built for another"),
        ({"GPU_NAME": "Xavier"}, "built for another"),
        ({}, "is damaged"),
        ({"TRT_FAULT": "unloadable"}, "cannot load"),
        ({"TRT_FAULT": "fp16 overflows"}, "not a number"),
        ({"TRT_FAULT": "refuses to run"}, "could not run"),
        ({"TRT_FAULT": "crash"}, "crashed"),
    ]:
        for path, engine in good.items():
            path.write_bytes(engine if change else engine[:-9])
        jetson.env = healthy | change
        assert runtime_of_a_reading(jetson) == "onnxruntime"
        assert words in jetson.json("status")["runtime_note"]


@pytest.mark.long
def test_the_daemon_counts_on_the_cpu_and_builds_the_engines_meanwhile(jetson):
    jetson.daemon()
    until(lambda: len(list(jetson.storage.glob("engines/*.engine"))) == 2)
    assert jetson.readings()[0].runtime == "onnxruntime"
    assert runtime_of_a_reading(jetson) == "tensorrt-fp16"


def built_after_a_reading(site, monkeypatch):
    """Whether the daemon's builder starts a build after one more reading. Waits for its end."""
    runtime_of_a_reading(site)
    for name, value in site.env.items():
        monkeypatch.setenv(name, value)
    builder = EngineBuilder(site.file)
    with open_runtime(site.config) as runtime:
        builder.build_if_needed(runtime.trap)
    was_busy = builder.busy
    until(lambda: not builder.busy)
    return was_busy


@pytest.mark.long
def test_a_failed_build_says_why_and_waits_for_a_person_or_a_new_release(jetson, monkeypatch):
    jetson.env["TRT_FAULT"] = "out of memory"
    assert built_after_a_reading(jetson, monkeypatch)
    note = jetson.json("status")["runtime_note"]
    assert "out of memory (in fp16 and fp32)" in note
    assert "`trapctl engine build`" in note
    assert not built_after_a_reading(jetson, monkeypatch)
    jetson.env["TRT_VERSION"] = "10.16.1"
    assert built_after_a_reading(jetson, monkeypatch)
    jetson.env["TRT_FAULT"] = ""
    assert "Built fp16" in jetson.trapctl("engine", "build").stdout


@pytest.mark.long
def test_a_precision_that_fails_at_work_is_not_built_again_unasked(jetson, monkeypatch):
    jetson.trapctl("engine", "build")
    jetson.env["TRT_FAULT"] = "fp16 overflows"
    assert built_after_a_reading(jetson, monkeypatch)
    assert (jetson.storage / "engines" / "timings.cache").read_bytes() == b"tttt"
    assert len(list(jetson.storage.glob("engines/*-fp32.engine"))) == 2


@pytest.mark.long
def test_a_build_that_is_killed_twice_gives_way_to_fp32(jetson):
    jetson.env["TRT_FAULT"] = "killed in fp16"
    for _ in range(2):
        jetson.trapctl("engine", "build", "--unasked", status=-signal.SIGKILL)
    assert "Built fp32" in jetson.trapctl("engine", "build", "--unasked").stdout


def test_the_unit_outlives_a_build_that_runs_out_of_memory():
    assert "OOMPolicy=continue" in (REPOSITORY / "systemd/trapd.service").read_text().splitlines()


_DESCRIBE = """
import enum, importlib, inspect, json, sys
module, names = importlib.import_module(sys.argv[1]), {}
for title, kind in vars(module).items():
    for name in dir(kind) if inspect.isclass(kind) and title[0] != "_" else ():
        member = getattr(kind, name, None)
        if inspect.isfunction(member):
            names[f"{title}.{name}"] = list(inspect.signature(member).parameters)
        elif sys.argv[1] != "tensorrt":
            names[f"{title}.{name}"] = getattr(member, "__doc__", "") or ""
        elif name.isupper() or (isinstance(member, property) and name[0] != "_"):
            names[f"{title}.{name}"] = []
print(json.dumps(names))
"""


def described(module, **env):
    done = subprocess.run(
        [sys.executable, "-c", _DESCRIBE, module], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def real_bindings(folder, requirement):
    """NVIDIA's bindings import once empty libraries stand in for the ones that need a GPU."""
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--target",
        folder,
        requirement,
    ]
    subprocess.run(pip, check=True, capture_output=True)
    (extension,) = Path(folder).glob("tensorrt_bindings/tensorrt*.so")
    undefined = subprocess.check_output(["nm", "-D", "-u", extension], text=True)
    symbols = re.findall(
        r"U (\w*(?:[iI]nfer|NvOnnx|Parser|parser|Plugin|Builder|getLogger)\w*)$", undefined, re.M
    )
    (folder / "stub.c").write_text(
        "".join(f"void *{name}(void) {{ return 0; }}\n" for name in symbols)
    )
    for library in re.findall(
        r"\[(libnv.*)\]", subprocess.check_output(["readelf", "-d", extension], text=True)
    ):
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", folder / library, folder / "stub.c"], check=True
        )
    return described("tensorrt_bindings", PYTHONPATH=str(folder), LD_LIBRARY_PATH=str(folder))


@pytest.mark.parametrize(
    "requirement", ["tensorrt-bindings==8.6.1", "tensorrt-cu12-bindings==10.3.0"]
)
def test_the_double_has_only_names_and_arguments_that_the_real_bindings_have(tmp_path, requirement):
    real = real_bindings(tmp_path, requirement)
    double = described("tensorrt", PYTHONPATH=str(DOUBLE), TRT_VERSION=requirement.split("==")[1])
    made_by_us = ("Builder", "OnnxParser", "Runtime")
    checked = {
        name: arguments
        for name, arguments in double.items()
        if "._" not in name or name in [f"{kind}.__init__" for kind in made_by_us]
    }
    assert len(checked) > 30
    for name, arguments in checked.items():
        assert name in real
        for position, argument in enumerate(arguments[1:], 1):
            assert re.search(rf"\((?:[^,\n]*, ){{{position}}}{argument}:", real[name]), (
                name,
                real[name],
            )


@pytest.mark.hardware
@pytest.mark.skipif(
    not importlib.util.find_spec("pycuda"), reason="needs TensorRT, pycuda and a GPU"
)
def test_on_a_real_gpu_the_engines_build_agree_and_count(site):
    site.trapctl("engine", "build")
    assert runtime_of_a_reading(site).startswith("tensorrt")
