# A desk set-up: nothing here needs hardware. Try `trapctl capture-now`, or run `trapd`.
# docs/configuration.md lists every key, and deploy/site.example.yaml is a real trap's.

trap:
  id: desk                  # names the MQTT topics: traps/desk/catch
  timezone: Asia/Shanghai   # nights and the time of day are local
  photo_width_mm: 400       # how much of the tray the photo shows, from side to side

schedule:
  every_hours: 48
  at: "07:00"

camera:
  kind: simulated           # draws a tray; or http, rtsp, csi, usb, picamera2, folder
  # kind: http
  # url: "http://192.0.2.7/snapshot.jpg"
  # username: admin
  # password: "..."

cleaner:
  kind: simulated           # drives a mock pin; or gpio, none
  pulse_seconds: 1
  # kind: gpio
  # pin: BOARD11
  # active_high: true

# Without a broker, messages wait in the outbox.
# mqtt:
#   url: "mqtt://localhost:1883"

storage:
  directory: desk/trap      # relative to this file
