"""Named moths, as the naming layer learns from them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Examples:
    """`views` is specimens x views x embedding. A length that is not known is NaN."""

    views: np.ndarray
    lengths_mm: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Examples":
        return Examples(self.views[chosen], self.lengths_mm[chosen], self.labels[chosen])

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        return Examples(
            np.concatenate([part.views for part in parts]),
            np.concatenate([part.lengths_mm for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        views = self.views.astype(np.float16)
        np.savez_compressed(file, views=views, lengths_mm=self.lengths_mm, labels=self.labels)
        return file.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "Examples":
        with np.load(io.BytesIO(data), allow_pickle=False) as saved:
            return Examples(saved["views"].astype(np.float32), saved["lengths_mm"], saved["labels"])
