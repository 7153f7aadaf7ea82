"""One photo's bytes, from whichever camera the config names."""

from trapd.config import Config
from trapd.hardware import video_cameras
from trapd.simulation.camera import photograph


def take_photo(config: Config, moths_arrive: bool) -> bytes:
    camera = config.camera
    if camera.kind == "simulated":
        size = camera.size or (4000, 3000)
        return photograph(config.storage.directory, config.trap.photo_width_mm, size, moths_arrive)
    if camera.kind == "http":
        from trapd.hardware.http_camera import snapshot  # requests is slow to import

        return snapshot(camera)
    stills = {
        "csi": video_cameras.csi_still,
        "usb": video_cameras.usb_still,
        "rtsp": video_cameras.rtsp_still,
        "picamera2": video_cameras.picamera2_still,
    }
    return stills[camera.kind](camera)
