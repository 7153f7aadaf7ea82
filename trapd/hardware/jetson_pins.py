"""A gpiozero pin factory for Jetsons, over gpiod 2. gpiozero's own ones need a Raspberry Pi."""

import glob
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from gpiozero import Factory, Pin

from trapd.errors import TrapError

DEVICE_TREE = Path("/proc/device-tree/compatible")
_BOARD_OF_BCM = {4: 7, 17: 11, 18: 12, 5: 29, 6: 31, 13: 33}
# By module: the chip's label, and the line of each header pin (NVIDIA's jetson-gpio pin data).
_HEADERS = {
    "p3767": (
        "tegra234-gpio",
        {7: 144, 11: 112, 12: 50, 29: 105, 31: 106, 33: 43},
    ),  # Orin Nano, NX
    "p3668": ("tegra194-gpio", {7: 118, 11: 112, 12: 127, 29: 105, 31: 106, 33: 84}),  # Xavier NX
}


def is_jetson() -> bool:
    return DEVICE_TREE.exists() and b"nvidia" in DEVICE_TREE.read_bytes()


class JetsonFactory(Factory):  # type: ignore[misc]
    def __init__(self, gpiod: Any, compatible: bytes, chips: str = "/dev/gpiochip*") -> None:
        super().__init__()
        self.gpiod = gpiod
        header = next((h for name, h in _HEADERS.items() if name.encode() in compatible), None)
        if header is None:
            raise TrapError("pins: the header is known for Orin Nano, Orin NX and Xavier NX only")
        label, self.lines = header
        # Chip numbers change between releases; labels do not.
        self.chip = next((p for p in sorted(glob.glob(chips)) if self._label(p) == label), None)
        if self.chip is None:
            raise TrapError(f"pins: there is no GPIO chip labelled {label}; check the JetPack")

    def _label(self, path: str) -> str:
        with self.gpiod.Chip(path) as chip:
            return str(chip.get_info().label)

    def pin(self, name: str) -> "JetsonPin":
        number = int(name.removeprefix("BOARD").removeprefix("GPIO"))
        board = number if name.startswith("BOARD") else _BOARD_OF_BCM.get(number)
        if board not in self.lines:
            known = ", ".join(f"BOARD{pin}" for pin in self.lines)
            raise TrapError(f"pins: {name} is not a pin that trapd drives here; use one of {known}")
        return JetsonPin(self, name, self.lines[board])

    # The kernel refuses a line that is in use, so there is nothing to keep track of.
    def reserve_pins(self, requester: Any, *names: str) -> None: ...

    def release_pins(self, reserver: Any, *names: str) -> None: ...

    def release_all(self, reserver: Any) -> None: ...


class JetsonPin(Pin):  # type: ignore[misc]
    def __init__(self, factory: JetsonFactory, name: str, line: int) -> None:
        self._factory, self._name, self._line = factory, name, line
        self._request: Any = None

    def output_with_state(self, state: bool) -> None:
        """Direction and level in one request: one after the other would pulse a relay."""
        gpiod = self._factory.gpiod
        settings = gpiod.LineSettings(
            direction=gpiod.line.Direction.OUTPUT, output_value=self._value(state)
        )
        self._request = gpiod.request_lines(
            self._factory.chip, consumer="trapd", config={self._line: settings}
        )

    def close(self) -> None:
        if self._request is not None:
            self._request.release()
            self._request = None

    def _value(self, state: bool) -> Any:
        values = self._factory.gpiod.line.Value
        return values.ACTIVE if state else values.INACTIVE

    def _get_info(self) -> SimpleNamespace:
        return SimpleNamespace(name=self._name)

    def _get_function(self) -> str:
        return "input" if self._request is None else "output"

    def _get_state(self) -> bool:
        return bool(self._request.get_value(self._line) == self._value(True))

    def _set_state(self, state: bool) -> None:
        self._request.set_value(self._line, self._value(state))
