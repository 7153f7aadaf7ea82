#!/usr/bin/env bash
# Sets up an office on a Debian server, or upgrades it. It is safe to run again.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: sudo deploy/install-office.sh --name HOST   install
       sudo deploy/install-office.sh               upgrade

  --name HOST      the name by which people and traps reach this server, such as office.example
  --account NAME   the first account (default: admin)

You are asked for that account's password, unless it is in $TRAPD_ACCOUNT_PASSWORD.
TEXT
}

fail() { echo "install-office: $1" >&2; exit "${2:-1}"; }

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
name="" account=admin
while (($#)); do
  case $1 in
    --name) name=${2:?--name needs a value}; shift ;;
    --account) account=${2:?--account needs a value}; shift ;;
    -h | --help) usage; exit ;;
    *) usage >&2; exit 2 ;;
  esac
  shift
done
[[ $name =~ ^([[:alnum:]][[:alnum:].-]*)?$ ]] || fail "--name: give only a host name, such as office.example" 2
((EUID == 0)) || fail "run this with sudo" 2
umask 022

home=/opt/trapd-office # a link to the release in use
releases=/opt/trapd-office-releases
state=/var/lib/trapd-office
settings=/etc/trapd-office.env
unit=/etc/systemd/system/trapd-office.service
password=${TRAPD_ACCOUNT_PASSWORD:-}
unset TRAPD_ACCOUNT_PASSWORD

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]]
}

# All that can be known before the long steps.
check_new_office() {
  local again
  [[ -n $name ]] || fail "a new office needs --name" 2
  if [[ -z $password && -t 0 ]]; then
    read -rsp "A password for the account $account (8 characters or more): " password && echo
    read -rsp "The same again: " again && echo
    [[ $password == "$again" ]] || fail "the two passwords differ" 2
  fi
  ((${#password} >= 8)) || fail "the first account needs a password of 8 characters or more" 2
}

# An office that is there already keeps its broker and its proxy, whichever they are.
prepare_system() {
  local had_mosquitto=true
  local packages=(python3-venv iproute2 fonts-dejavu-core fonts-wqy-microhei libharfbuzz-subset0 libpangoft2-1.0-0)
  is_installed mosquitto || had_mosquitto=false
  if $is_new; then
    packages+=(mosquitto)
    command -v nginx >/dev/null || packages+=(caddy)
  fi
  if ! is_installed "${packages[@]}"; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${packages[@]}"
  fi
  # The office runs Mosquitto itself.
  if $is_new && ! $had_mosquitto; then systemctl disable --now mosquitto; fi
  id -u trapd-office >/dev/null 2>&1 ||
    useradd --system --user-group --home-dir $state --shell /usr/sbin/nologin trapd-office
  install -d -m 700 -o trapd-office -g trapd-office $state
}

# Each release gets its own venv, so a failed upgrade leaves the running one whole.
build_release() {
  local extras=office
  if grep -qs '^TRAPD_STORE=.*postgres' $settings; then extras=office,postgres; fi
  chmod 755 "$release"
  /usr/bin/python3 -m venv "$release"
  mkdir "$release/source"
  cp -r "$checkout"/{trapd,engines,setup.cfg,pyproject.toml,README.md,LICENSE} "$release/source"
  "$release/bin/python" -m pip install --quiet --prefer-binary "$release/source[$extras]" ||
    fail "pip failed, as it says above; check the network and the disk"
  rm -r "$release/source"
}

# The settings come last, so that a first run which fails is done again in full.
set_up_new_office() {
  local as_office=(runuser -u trapd-office -- env -C "$state" -u TRAPD_STORE "$release/bin/trapctl")
  if [[ ! -s $state/fleet.sqlite || -z $("${as_office[@]}" office account list --json) ]]; then
    "${as_office[@]}" office account add "$account" <<<"$password"
  fi
  if command -v nginx >/dev/null; then
    echo "This server has nginx. For HTTPS, give it deploy/office-nginx.conf."
  else
    printf '%s {\n\treverse_proxy 127.0.0.1:8090\n}\n' "$name" >/etc/caddy/trapd-office.caddy
    grep -qs trapd-office.caddy /etc/caddy/Caddyfile ||
      printf '\nimport /etc/caddy/trapd-office.caddy\n' >>/etc/caddy/Caddyfile
    systemctl reload-or-restart caddy || fail "Caddy did not start; see \`journalctl -u caddy\`"
  fi
  (umask 077 && echo "OPTIONS=--name $name --broker $name:8883" >$settings)
}

# Returns once it serves its dashboard. A large store may take long to migrate.
start() {
  local pid
  ln -sfn "$1" $home
  systemctl start trapd-office || return
  pid=$(systemctl show -P MainPID trapd-office)
  while [[ -d /proc/$pid ]]; do
    [[ $(ss -Hltnp) != *"pid=$pid,"* ]] || return 0
    sleep 1
  done
  return 1
}

# The old release cannot open a store that the new one has already migrated.
switch_or_go_back() {
  local previous
  systemctl stop trapd-office
  if [[ -d $home && ! -L $home ]]; then # it was installed by hand
    mv -T $home $releases/by-hand
    ln -s $releases/by-hand $home
  fi
  previous=$(readlink $home || true)
  start "$release" && return
  if [[ -d $previous ]]; then
    systemctl stop trapd-office
    if start "$previous"; then
      fail "the new release did not start, so the old one runs again; see \`journalctl -u trapd-office\`"
    fi
    ln -sfn "$release" $home
  fi
  fail "the office did not start; see \`journalctl -u trapd-office\`"
}

remove_unused_release() { [[ $(readlink $home) == "$release" ]] || rm -rf "$release"; }

is_new=true
if [[ -f $settings ]]; then is_new=false; else check_new_office; fi
if ! $is_new && [[ -n $name ]]; then echo "Keeping $settings. To change the name, edit it."; fi
prepare_system
install -d $releases
release=$(mktemp -d "$releases/$(date +%Y%m%d)-XXXX")
trap remove_unused_release EXIT
build_release
if $is_new; then set_up_new_office; fi

# A unit that is there may have been edited. A trapctl that is a link belongs to a trap.
[[ -f $unit ]] || install -m 644 "$checkout/systemd/trapd-office.service" $unit
[[ -L /usr/local/bin/trapctl ]] || install "$checkout/deploy/office-trapctl" /usr/local/bin/trapctl
systemctl daemon-reload
systemctl enable trapd-office
switch_or_go_back
find $releases -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +

if $is_new; then
  echo "The office is at https://$name/. Log in as $account."
  echo "Open the ports 80 and 443 for people, and 8883 for traps."
  echo "Each day's backup goes to $state/fleet.sqlite.backups. Copy that to another machine."
else
  echo "The office is upgraded, and runs."
fi
