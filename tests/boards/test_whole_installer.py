"""The whole installer, with apt, users and pip, in throwaway roots. It needs root."""

import json
import re
import zipfile
from datetime import datetime

import pytest
import requests

from rigs import roots
from rigs.downloads import run
from rigs.waiting import free_port

pytestmark = pytest.mark.board
RELEASED = "2ec52f0"
SYSTEM_PACKAGES = "/opt/python3.10/lib/python3.10/site-packages"
SITE = """\
trap: {timezone: Asia/Shanghai, photo_width_mm: 200}
camera: {kind: simulated, size: 1000x750}
cleaner: {kind: simulated, pulse_seconds: 0.1}
storage: {min_free_mb: 0}
page: {port: %d}
"""
# In the virtual machine: set the clock to 5 minutes before the next reading, and watch the trap.
TRIAL = """\
#!/bin/bash
exec >/dev/ttyS0 2>&1
cpus=/sys/devices/system/cpu
echo 0 >$cpus/cpu1/online
systemctl start trapd
date -s @%d
daemon=/proc/$(systemctl show -P MainPID trapd)
echo "present: $(cat $cpus/present) $(cat $daemon/root$cpus/present)"
for _ in {1..100}; do dmesg | grep 'PM: suspend exit' && break; sleep 2; done
echo "woke: $(date +%%s)"
journalctl --no-pager -u trapd
runuser -u technician -- systemctl --no-ask-password poweroff || echo "technician: refused"
runuser -u trapd -- systemctl --no-ask-password poweroff && exit
echo "trapd: refused"
poweroff -f
"""


@pytest.fixture(params=["jetpack", "pi"])
def root(request, tmp_path):
    """It has this tree in /src/new, the released one in /src/released, and a technician."""
    jetpack = request.param == "jetpack"
    layers = [roots.jetpack_python(), roots.debian()] if jetpack else [roots.debian()]
    with roots.Root(tmp_path / "root", layers) as root:
        root.jetpack, root.port = jetpack, free_port()
        root.python = "/opt/python3.10/bin/python3.10" if jetpack else "/usr/bin/python3"
        root.copy_tree("/src/new")
        root.unpack_commit(RELEASED, "/src/released")
        root.write("/src/site.yaml", SITE % root.port)
        root.run("useradd -m technician")
        yield root


def install(root, tree, status=0):
    options = f"--python {root.python} --id field-7 --site /src/site.yaml"
    return root.run(f"SUDO_USER=technician /src/{tree}/deploy/install.sh {options}", status)


def as_technician(root, command):
    return root.run(f"runuser -l technician -c '{command}'")


def status(root):
    return json.loads(as_technician(root, "trapctl status --json"))


def first_reading(root):
    """A command waits for the daemon's first cycle."""
    as_technician(root, "trapctl lure all")
    found = status(root)
    assert (found["daemon"], found["last_sequence"]) == (True, 1)
    assert sum(found["last_reading"]["counts"].values()) > 0
    return found["last_reading"]


def releases(root):
    return root.run("ls -d /opt/trapd/releases/*").split()


def photos(root):
    return set(root.run("sha256sum /var/lib/trapd/photos/*/*.jpg").splitlines())


def test_a_new_trap_counts_serves_its_page_and_reports(root):
    if root.jetpack:
        root.write("/etc/nv_tegra_release", "# R36")
        root.write(f"{SYSTEM_PACKAGES}/tensorrt.py", "raise ImportError('no libnvdla_compiler.so')")
    said = install(root, "new")
    assert "is whole, and runs" in said
    assert ("sudo apt install nvidia-l4t-dla-compiler" in said) == root.jetpack
    first_reading(root)
    assert "field-7" in requests.get(f"http://127.0.0.1:{root.port}/", timeout=120).text
    assert root.run("stat -c %U:%G /var/lib/trapd/trap.sqlite") == "trapd:trapd\n"
    assert "gpio" in root.run("id -nG trapd")

    as_technician(root, "trapctl report")
    with zipfile.ZipFile(root.path("/home/technician/trapd-report-field-7.zip")) as report:
        assert "[exit status 0]" in report.read("check.txt").decode()
        assert sum(name.startswith("photos/") for name in report.namelist()) == 2
    assert "Traceback" not in root.path("/var/log/trapd.log").read_text()

    # With a core off, trapctl and the unit see only those that are on.
    cpus = "/sys/devices/system/cpu"
    root.run(f"echo 0 >/run/on; echo 0-5 >/run/all; mount -B /run/on {cpus}/online")
    root.run(f"mount -B /run/all {cpus}/present; systemctl stop trapd; systemctl start trapd")
    assert root.run(f"cat /proc/$(cat /run/trapd.pid)/root{cpus}/present") == "0\n"
    root.run(f"printf '#!/bin/sh\\ncat {cpus}/present' >/opt/trapd/current/bin/trapctl")
    assert (root.run("trapctl"), as_technician(root, "trapctl")) == ("0\n", "0\n")
    assert root.run(f"cat {cpus}/present") == "0-5\n"


def test_an_upgrade_keeps_the_data_whether_it_fails_or_not_and_so_does_removal(root):
    if root.jetpack:  # the released installer fails with this pip, unless the system has wheel
        assert "packaging" in install(root, "released", status=1)
        root.run(f"{root.python} -m venv /run/tools")
        root.run(f"/run/tools/bin/pip install wheel==0.37.1 -t {SYSTEM_PACKAGES}")
    install(root, "released")
    reading, old, old_photos = first_reading(root), releases(root), photos(root)
    config = root.path("/etc/trapd/config.yaml").read_text()

    root.run("cd /src; cp -a new unbuildable; cp -a new crashing")
    root.run("echo '[' >>/src/unbuildable/pyproject.toml")
    root.run("echo 'raise SystemExit(3)' >>/src/crashing/trapd/daemon.py")
    for tree, words in [("unbuildable", "pip failed"), ("crashing", "the old one runs again")]:
        assert words in install(root, tree, status=1)
        assert (releases(root), status(root)["daemon"]) == (old, True)

    install(root, "new")
    assert len(releases(root)) == 1
    assert releases(root) != old
    kept = status(root)["last_reading"]
    assert {key: kept[key] for key in reading} == reading
    assert json.loads(as_technician(root, "trapctl capture-now --json"))["sequence"] == 2

    root.run("/src/new/deploy/install.sh --remove")
    assert root.run("find /opt /etc /usr/local -iname '*trapd*' -o -name trapctl") == "/etc/trapd\n"
    assert not root.path("/run/trapd.pid").exists()
    assert root.path("/etc/trapd/config.yaml").read_text() == config
    assert old_photos < photos(root)


@pytest.mark.parametrize("root", ["pi"], indirect=True)
def test_under_real_systemd_udev_and_polkit_it_suspends_and_wakes_for_its_reading(root):
    root.write("/etc/initramfs-tools/conf.d/small", "MODULES=list")
    root.write("/usr/share/initramfs-tools/modules.d/disk", "virtio_pci\nvirtio_blk\next4\ncrc32c")
    packages = "linux-image-amd64 dbus libpam-systemd polkitd systemd-sysv"
    root.run(f"apt-get update; apt-get install -y --no-install-recommends {packages}")
    del root.env["PIP_NO_COMPILE"]
    install(root, "new")
    first_reading(root)
    due = datetime.fromisoformat(status(root)["next_reading"]).timestamp()
    root.run("systemctl stop trapd; rm /usr/local/bin/{systemctl,udevadm}")
    root.run("echo 'power: {mode: suspend, stay_awake_minutes: 0.5}' >>/etc/trapd/config.yaml")
    root.write("/trial", TRIAL % (due - 300))  # it stays awake once 3 minutes are left
    root.write("/etc/systemd/system/trial.service", "[Service]\nExecStart=/trial")
    root.run("systemctl --root=/ add-wants multi-user.target trial.service")
    root.run("cp /boot/vmlinuz-* /run/kernel; cp /boot/initrd.img-* /run/initrd")
    root.run("mkdir /run/files; mount -B / /run/files; mkfs.ext4 -qd /run/files /run/disk 3G")
    said = run(
        *("qemu-system-x86_64", "-nographic", "-nic", "none", "-smp", 2, "-m", 1500, "-no-reboot"),
        *("-kernel", root.path("/run/kernel"), "-initrd", root.path("/run/initrd")),
        *("-drive", f"file={root.path('/run/disk')},format=raw,if=virtio"),
        *(
            "-append",
            "root=/dev/vda rw quiet console=ttyS0 systemd.mask=serial-getty@ttyS0.service",
        ),
        timeout=1800,
        errors="replace",
    )
    print(said)
    assert "present: 0-1 0\n" in said
    assert "PM: suspend exit" in said
    assert -10 < int(re.search(r"woke: (\d+)", said)[1]) - due < 90
    assert ("technician: refused" in said, "trapd: refused" in said) == (True, False)
