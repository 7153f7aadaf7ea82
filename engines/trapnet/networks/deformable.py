"""DCNv2 (Zhu et al. 2019) from grid sampling, since TensorRT 10.3 needs a plugin for DeformConv."""

import torch
from torch import Tensor, nn

# The paper's steering learns at a tenth of the rate. At the full rate, its shifts leave a small
# training picture, and then a whole tile gives the next layers values that they have never met.
_STEERING_RATE = 0.1


class DeformableConv(nn.Module):
    """`steer` gives each tap a shift down and across, then the logit of its weight."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.kernel, taps = kernel, kernel * kernel
        self.steer = nn.Conv2d(inputs, 3 * taps, kernel, padding=kernel // 2)
        for parameter in self.steer.parameters():
            nn.init.zeros_(parameter)
        self.mix = nn.Conv2d(inputs * taps, outputs, 1, bias=False)

    def steering(self, features: Tensor) -> Tensor:
        raw: Tensor = self.steer(features)
        return raw.float() * _STEERING_RATE  # 16 bits cannot place a tap between cells

    def forward(self, features: Tensor) -> Tensor:
        batch, _, rows, columns = (int(n) for n in features.shape)
        taps = self.kernel**2
        steering = self.steering(features)
        tap = torch.arange(taps, device=features.device)[:, None, None]
        down = torch.arange(rows, device=features.device)[:, None] + tap // self.kernel
        across = torch.arange(columns, device=features.device) + tap % self.kernel
        ys = down - self.kernel // 2 + steering[:, 0 : 2 * taps : 2]
        xs = across - self.kernel // 2 + steering[:, 1 : 2 * taps : 2]
        grid = torch.stack([(2 * xs + 1) / columns - 1, (2 * ys + 1) / rows - 1], 4)
        sampled = nn.functional.grid_sample(
            features, grid.reshape(batch, taps * rows, columns, 2), align_corners=False
        ).reshape(batch, -1, taps, rows * columns)
        weights = steering[:, 2 * taps :].sigmoid().reshape(batch, 1, taps, rows * columns)
        mixed: Tensor = self.mix((sampled * weights).reshape(batch, -1, rows, columns))
        return mixed


def deformable_conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Module:
    return nn.Sequential(
        DeformableConv(inputs, outputs, kernel), nn.BatchNorm2d(outputs), nn.SiLU()
    )
