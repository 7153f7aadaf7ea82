"""Throwaway systems for the installer: Debian 12, with their own mounts and processes."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from rigs.downloads import KEPT, conda_python, kept, run
from rigs.site import REPOSITORY

# Ubuntu 22.04's versions of the system packages that trapd or its dependencies could pick up.
UBUNTU_PACKAGES = """
    blinker==1.4 certifi==2020.6.20 chardet==4.0.0 click==8.0.3 cycler==0.11.0 fonttools==4.29.1
    idna==3.3 importlib-metadata==4.6.4 kiwisolver==1.3.2 markupsafe==2.0.1 matplotlib==3.5.1
    mpmath==1.2.1 numpy==1.21.5 packaging==21.3 pillow==9.0.1 protobuf==3.12.4 pyparsing==2.4.7
    python-dateutil==2.8.1 pytz==2022.1 pyyaml==6.0 requests==2.25.1 setuptools==59.6.0 six==1.16.0
    sympy==1.9 urllib3==1.26.5 zipp==1.0.0 more-itertools==8.10.0
""".split()
_BUNDLED = {"pip": "22.0.2", "setuptools": "59.6.0"}
_BOOT = """
set -e
cd "$1"
mount -t overlay overlay -o "lowerdir=$2,upperdir=changes,workdir=work" root
mount -t proc proc root/proc
mount -t tmpfs tmpfs root/run
mkdir -p root/sys/devices/system/cpu root/root/.cache/pip root/old
mount -B -o ro /sys/devices/system/cpu root/sys/devices/system/cpu
mount -B "$3" root/root/.cache/pip
cd root
pivot_root . old
umount -l /old
exec bash -c 'echo ready; sleep infinity & wait'
"""


def debian():
    def build(folder):
        packages = "--include=ca-certificates,python3,sudo,systemd,udev"
        run("debootstrap", "--variant=minbase", packages, "bookworm", folder)

    return kept("debian", build)


def jetpack_python():
    """A layer with Python 3.10, whose venvs get pip 22.0.2 and see Ubuntu's old packages."""

    def build(layer):
        home = layer / "opt/python3.10"
        conda_python(home, "3.10")
        library = home / "lib/python3.10"
        pip = [home / "bin/python", "-m", "pip"]
        shutil.rmtree(library / "ensurepip/_bundled")
        pinned = [f"{name}=={version}" for name, version in _BUNDLED.items()]
        run(*pip, "download", "--dest", library / "ensurepip/_bundled", *pinned)
        source = (library / "ensurepip/__init__.py").read_text()
        for name, version in _BUNDLED.items():
            source = re.sub(rf'(_{name.upper()}_VERSION = )".*"', rf'\1"{version}"', source)
        (library / "ensurepip/__init__.py").unlink()  # it is a link into micromamba's cache
        (library / "ensurepip/__init__.py").write_text(source)
        run(*pip, "install", "--no-deps", "--no-compile", "-t", layer / "old", *UBUNTU_PACKAGES)
        shutil.rmtree(library / "site-packages")
        (layer / "old").rename(library / "site-packages")

    return kept("jetpack-python", build)


class Root:
    """`layers` are folders laid over each other, the first on top. They stay as they are."""

    def __init__(self, folder, layers):
        self.folder, self.layers = folder, layers
        wanted = re.compile(r"PIP_.*|SSL_CERT_.*|.*_proxy", re.IGNORECASE)
        self.env = {name: value for name, value in os.environ.items() if wanted.fullmatch(name)}
        self.env |= {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root"}
        self.env |= {"PIP_NO_COMPILE": "0", "LANG": "C.UTF-8"}

    def __enter__(self):
        for part in ("changes", "work", "root"):
            (self.folder / part).mkdir(parents=True)
        (KEPT / "pip").mkdir(exist_ok=True)
        boot = ["sh", "-c", _BOOT, "sh", self.folder, ":".join(map(str, self.layers)), KEPT / "pip"]
        self._process = process = subprocess.Popen(
            ["unshare", "--mount", "--pid", "--kill-child", *boot], stdout=subprocess.PIPE
        )
        assert process.stdout.readline() == b"ready\n"
        self._init = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        for name in ("/etc/hosts", "/etc/resolv.conf", "/etc/ssl/certs/ca-certificates.crt"):
            shutil.copy(name, self.path(name))
        self.write("/usr/local/bin/systemctl", (Path(__file__).parent / "systemctl.py").read_text())
        self.write("/usr/local/bin/udevadm", "#!/bin/sh\n")
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()

    def path(self, name):
        """From outside. A link in it that starts with / would lead out of the root."""
        return Path(f"/proc/{self._init}/root{name}")

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)
        self.path(name).chmod(0o755)

    def copy_tree(self, target):
        """The working tree, less its tests."""
        for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=REPOSITORY).split("\n"):
            if (REPOSITORY / name).is_file() and not name.startswith("tests/"):
                self.path(f"{target}/{name}").parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(REPOSITORY / name, self.path(f"{target}/{name}"))

    def unpack_commit(self, commit, target):
        self.path(target).mkdir(parents=True)
        run("git", "archive", "-o", self.folder / "old.tar", commit, cwd=REPOSITORY)
        shutil.copy(self.folder / "old.tar", self.path("/run"))
        self.run(f"tar -xf /run/old.tar -C {target}; rm /run/old.tar")

    def run(self, script, status=0):
        enter = [shutil.which("nsenter"), "--target", self._init, "--mount", "--pid"]
        return run(*enter, "bash", "-ec", script, status=status, env=self.env)
