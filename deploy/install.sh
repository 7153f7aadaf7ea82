#!/usr/bin/env bash
# Installs, upgrades or removes trapd. It is safe to run again, and never touches the data.
# Only a file from the office changes a config that is already there.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: sudo deploy/install.sh --site SITE.yaml --site TRAP.yaml   install
       sudo deploy/install.sh --site TRAP.yaml                    connect an installed trap
       sudo deploy/install.sh                                     upgrade, or go on after an edit
       sudo deploy/install.sh --remove                            remove; config and data stay

SITE.yaml has the camera and the cleaner. TRAP.yaml is the file from the office's Add a trap.

  --id TRAP      the trap's id, if there is no TRAP.yaml
  --root DIR     lay the files out under DIR, and leave this system alone
  --python FILE  the Python to build on (default: /usr/bin/python3, which has TensorRT)

$TRAPD_PAGE_PASSWORD opens the field page to the hotspot. In a terminal, you are asked for it.
TEXT
}

fail() { echo "install: $1" >&2; exit "${2:-1}"; }
on_system() { [[ -n $root ]] || "$@"; }
# A note is shown at once, and again at the end, where it cannot be missed.
notes=()
note() { notes+=("$1"); echo "install: $1" >&2; }

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
id="" sites=() root="" python=/usr/bin/python3 remove=false
while (($#)); do
  case $1 in
    --id) id=${2:?--id needs a value}; shift ;;
    --site) sites+=("$(realpath "${2:?--site needs a file}")"); shift ;;
    --root) root=$(realpath -m "${2:?--root needs a folder}"); shift ;;
    --python) python=${2:?--python needs a file}; shift ;;
    --remove) remove=true ;;
    -h | --help) usage; exit ;;
    *) usage >&2; exit 2 ;;
  esac
  shift
done
[[ -n $root || $EUID == 0 ]] || fail "run this with sudo" 2
umask 022
# shellcheck source=deploy/jetson.sh
source "$checkout/deploy/jetson.sh"

home=$root/opt/trapd
config=$root/etc/trapd/config.yaml
cuda=$root/usr/local/cuda
enabled=$root/etc/systemd/system/multi-user.target.wants/trapd.service
declare -A files=(
  [systemd/trapd.service]=etc/systemd/system/trapd.service
  [deploy/journald.conf]=etc/systemd/journald.conf.d/trapd.conf
  [deploy/udev/60-trapd.rules]=etc/udev/rules.d/60-trapd.rules
  [deploy/polkit/60-trapd.rules]=etc/polkit-1/rules.d/60-trapd.rules
  [deploy/polkit/60-trapd.pkla]=etc/polkit-1/localauthority/50-local.d/60-trapd.pkla
)

remove_trapd() {
  on_system systemctl disable --now trapd || true
  for target in "${files[@]}"; do rm -f "$root/$target"; done
  rm -rf "$home" "$root/usr/local/bin/trapctl" "$enabled"
  on_system systemctl daemon-reload
  echo "Removed. The config stays in /etc/trapd, and the readings in /var/lib/trapd."
}

# All that can be known before the long steps.
check_system() {
  local lacks line
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    fail "trapd needs Python 3.10 or later, as in JetPack 6 and Raspberry Pi OS 12"
  "$python" -c 'import sys; sys.exit(sys.maxsize < 2**32)' ||
    fail "trapd needs a 64-bit system; install the 64-bit Raspberry Pi OS"
  jetson=false gpu=false
  if [[ -f $root/etc/nv_tegra_release ]]; then jetson=true; fi
  if $jetson || has_tensorrt_files "$python"; then
    mapfile -t lacks < <(gpu_lacks "$python" "$cuda")
    for line in "${lacks[@]}"; do note "$line"; done
    if ((${#lacks[@]})); then note "Until then the CPU counts. Afterwards, run this again."; else gpu=true; fi
  fi
  if $jetson && line=$(camera_lacks "$root") && [[ -n $line ]]; then note "$line"; fi
}

prepare_system() {
  local packages=(python3-venv)
  if $jetson; then packages+=(gstreamer1.0-tools gstreamer1.0-plugins-good); fi
  if $gpu; then packages+=(python3-dev g++); fi
  if [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${packages[@]}"
  fi
  id -u trapd >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/trapd --shell /usr/sbin/nologin trapd
  groupadd --system --force gpio
  for group in gpio video render; do
    if getent group $group >/dev/null; then usermod --append --groups $group trapd; fi
  done
  if [[ -n ${SUDO_USER:-} ]]; then usermod --append --groups trapd,gpio "$SUDO_USER"; fi
}

# Each release gets its own venv, so a failed upgrade leaves the running one whole.
build_release() {
  local pip=("$release/bin/python" -m pip install --quiet --prefer-binary)
  "$python" -m venv --system-site-packages "$release"
  # Ubuntu 22.04's pip lets the system's old packages into a build, which then fails.
  "${pip[@]}" 'pip>=24' || fail "pip failed, as it says above; check the network and the date"
  if "$python" -c 'import sys; sys.exit(sys.version_info >= (3, 12))'; then
    pip+=(--constraint "$checkout/deploy/jetpack6.txt")
  fi
  mkdir "$release/source"
  cp -r "$checkout"/{trapd,engines,setup.cfg,pyproject.toml,README.md,LICENSE} "$release/source"
  "${pip[@]}" "$release/source" || fail "pip failed, as it says above; check the network and the disk"
  rm -r "$release/source"
  install "$checkout/deploy/trapctl" "$release/trapctl"
  if $gpu; then
    echo "Building pycuda. This takes some minutes."
    PATH=$cuda/bin:$PATH "${pip[@]}" pycuda ||
      note "pycuda did not build, so the CPU counts. The compiler's error is above."
  fi
}

switch_to() {
  local trapctl=trapctl
  [[ -x $1/trapctl ]] || trapctl=bin/trapctl # going back to 0.1.0
  on_system systemctl stop trapd 2>/dev/null || true
  ln -sfn "$1" "$home/current"
  ln -sfn "$home/current/$trapctl" "$root/usr/local/bin/trapctl"
}

# The old release cannot open a database that the new one has already migrated.
start_or_go_back() {
  on_system systemctl start trapd && return
  if $was_enabled && [[ -d $previous ]]; then
    switch_to "$previous"
    if systemctl start trapd; then
      fail "the new release did not start, so the old one runs again; see \`journalctl -u trapd\`"
    fi
    switch_to "$release"
    systemctl start --no-block trapd
  fi
  fail "trapd did not start; see \`journalctl -u trapd\`, or send us the file from \`sudo trapctl report\`"
}

remove_other_releases() {
  find "$home/releases" -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
}

finish() {
  [[ $(readlink "$home/current") == "$release" ]] || rm -rf "$release"
  if ((${#notes[@]})); then printf 'Note: %s\n' "${notes[@]}" >&2; fi
}

write_config() {
  if [[ ! -f $config && -t 0 && -z ${TRAPD_PAGE_PASSWORD:-} ]]; then
    read -rsp "A password opens the field page to the hotspot (8 characters or more; Enter for none): " TRAPD_PAGE_PASSWORD
    echo
  fi
  (cd / && TRAPD_PAGE_PASSWORD=${TRAPD_PAGE_PASSWORD:-} "$release/bin/python" -m trapd.cli.provision "$config" "$id" "${sites[@]}")
}

if $remove; then remove_trapd; exit; fi
has_office_file=false has_site_file=false
for site in "${sites[@]}"; do
  [[ -f $site ]] || fail "$site does not exist" 2
  if grep -q ca_certificate "$site" && ! grep -qi camera: "$site"; then has_office_file=true; else has_site_file=true; fi
done
[[ -f $config || -n $id ]] || $has_office_file || fail "a new trap needs --id, or the office's file in --site" 2
$has_site_file || sites=("$checkout/deploy/site.example.yaml" "${sites[@]}")

check_system
on_system prepare_system
install -d "$home/releases" "$root/usr/local/bin"
install -d -m 2750 "$root/etc/trapd"
install -d -m 2770 "$root/var/lib/trapd"
on_system chgrp trapd /etc/trapd
on_system chown trapd:trapd /var/lib/trapd

release=$(mktemp -d "$home/releases/$(date +%Y%m%d)-XXXX")
trap finish EXIT
chmod 755 "$release"
build_release

write_config
finished=true was_enabled=false previous=$(readlink "$home/current" || true)
if [[ -L $enabled ]]; then was_enabled=true; fi
"$release/trapctl" --config "$config" check --only model || case $? in
  2)
    finished=false
    ! $was_enabled || fail "the new release refuses the config, so the old one keeps running; see CHANGELOG.md" 2
    ;;
  *)
    ! $was_enabled || fail "the new release cannot run the model, so the old one keeps running"
    note "The model does not run. Photos are kept, and are counted once it does."
    ;;
esac

switch_to "$release"
for source in "${!files[@]}"; do install -D -m 644 "$checkout/$source" "$root/${files[$source]}"; done
on_system udevadm control --reload
on_system udevadm trigger --subsystem-match=gpio --subsystem-match=rtc
on_system systemctl daemon-reload

if ! $finished; then
  remove_other_releases
  fail "trapd is installed but not started. Finish $config, and run this again." 2
fi
systemctl ${root:+"--root=$root"} enable trapd
start_or_go_back
remove_other_releases
echo "trapd is enabled. Next: sudo trapctl check"
