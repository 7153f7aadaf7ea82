"""DINOv2-small (Oquab et al. 2024), whose features carry over from one trap to another."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from trapnet.networks.backbones import Weights, timm_model
from trapnet.networks.blocks import Normalise

PATCH, WIDTH = 14, 384
_HEADS = 6


class _Block(nn.Module):
    """timm's block with its two scales folded in, in operators that TensorRT 8.6 has."""

    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        parts = dict(block.named_modules())
        self.norm1, self.norm2 = parts["norm1"], parts["norm2"]
        self.qkv, self.mix = parts["attn.qkv"], _scaled(parts["attn.proj"], parts["ls1"].gamma)
        self.up, self.down = parts["mlp.fc1"], _scaled(parts["mlp.fc2"], parts["ls2"].gamma)

    def forward(self, tokens: Tensor) -> Tensor:
        pictures, length = int(tokens.shape[0]), int(tokens.shape[1])
        qkv = self.qkv(self.norm1(tokens)).reshape(pictures, length, 3 * _HEADS, -1)
        query, key, value = qkv.transpose(1, 2).split(_HEADS, 1)
        attention = ((query * (_HEADS / WIDTH) ** 0.5) @ key.transpose(2, 3)).softmax(3)
        tokens = tokens + self.mix((attention @ value).transpose(1, 2).reshape(pictures, -1, WIDTH))
        mixed: Tensor = self.down(gelu(self.up(self.norm2(tokens))))
        return tokens + mixed


@torch.no_grad()
def _scaled(layer: nn.Linear, scale: Tensor) -> nn.Linear:
    layer.weight.mul_(scale[:, None])
    layer.bias.mul_(scale)
    return layer


class Dinov2(nn.Module):
    """For square pictures of one side. Gives the tokens after each of the `outputs` blocks.

    The first token stands for the whole picture, and the others for its patches, row by row.
    """

    def __init__(self, side: int, outputs: Sequence[int], weights: Weights) -> None:
        super().__init__()
        model = timm_model("dinov2", weights, img_size=side)
        self.outputs = tuple(outputs)
        self.normalise, self.embed = Normalise(), model.patch_embed.proj
        first = torch.cat([model.cls_token, torch.zeros_like(model.pos_embed[:, 1:])], 1)
        self.places = nn.Parameter((model.pos_embed + first).detach())
        self.blocks = nn.ModuleList(map(_Block, model.blocks[: max(outputs)]))

    def forward(self, pictures: Tensor) -> Tensor:
        patches = self.embed(self.normalise(pictures)).flatten(2).transpose(1, 2)
        tokens = torch.cat([patches[:, :1] * 0, patches], 1) + self.places
        kept = []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in self.outputs:
                kept.append(layer_norm(tokens, [WIDTH]))
        return torch.cat(kept, 2)
