# What all traps of a site share. The installer puts each trap's id in place of {id}, and will not
# start a trap while any CHANGE-ME is left. docs/configuration.md lists every key.
trap:
  timezone: CHANGE-ME         # such as Asia/Shanghai
  # photo_width_mm: 300       # needed for counting; or measure it on the field page, under Set-up

camera:
  kind: http
  url: "http://CHANGE-ME/cgi-bin/snapshot.cgi"
  username: admin
  password: "CHANGE-ME"

cleaner:
  kind: gpio
  pin: BOARD11
  active_high: true           # false for a relay that switches on when its input is low
  pulse_seconds: 8

# The file from the office's Add a trap brings this section. Fill it in only for a broker of your own.
# mqtt:
#   url: "mqtts://broker.example:8883"
#   username: "{id}"
#   password: "…"
#   office_key:               # what `trapctl office key` prints; without it, no requests

# Switch this on once `trapctl check` passes and the board has woken from an alarm.
# power:
#   mode: poweroff
