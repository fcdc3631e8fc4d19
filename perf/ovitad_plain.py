"""The paper's way, written plainly: PNG files, and a three-channel ViT. The tests compare results with it."""

from pathlib import Path

import cv2
import nibabel
import numpy as np
import torch
from torch import nn

from dembench.core.model import Case
from dembench.core.stream import StreamFile


def scan_case(path: Path, stream: str = "preprocessed") -> Case:
    return Case(path.name.split(".")[0], {stream: StreamFile(path.name, format="nifti")}, path.parent)


def write_pngs(scan: Path, folder: Path) -> list[Path]:
    """Equation 1."""
    voxels = nibabel.as_closest_canonical(nibabel.load(scan)).get_fdata(dtype=np.float32)
    voxels = voxels.reshape(*voxels.shape[:3], -1)[:, :, :-10]
    scaled = np.rint(voxels * np.float32(255 / float(voxels.max()))).clip(0, 255).astype(np.uint8)
    files = []
    for z in range(scaled.shape[2]):
        for time in range(scaled.shape[3]):
            picture = np.rot90(scaled[:, :, z, time])
            if picture.sum() != 0:
                files.append(folder / f"{scan.stem}-{z}-{time}.png")
                cv2.imwrite(str(files[-1]), picture)
    return files


class PlainBlock(nn.Module):
    def __init__(self, width, heads, head_width, hidden, dropout):
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * heads * head_width, bias=False)
        self.out, self.dropout = nn.Linear(heads * head_width, width), nn.Dropout(dropout)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, width),
            nn.Dropout(dropout),
        )

    def forward(self, tokens):
        q, k, v = self.qkv(self.norm(tokens)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        self.weights = (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1)
        tokens = tokens + self.dropout(self.out((self.weights @ v).transpose(1, 2).flatten(2)))
        return tokens + self.perceptron(tokens)


class PlainVit(nn.Module):
    def __init__(
        self, image_size, patch_size=14, depth=6, heads=8, head_width=64, width=1024, hidden=2048, dropout=0.1
    ):
        super().__init__()
        self.size, self.patches = patch_size, nn.Linear(3 * patch_size**2, width)
        self.positions = nn.Parameter(torch.randn((image_size // patch_size) ** 2 + 1, width))
        self.class_token, self.dropout = nn.Parameter(torch.randn(width)), nn.Dropout(dropout)
        self.blocks = nn.Sequential(
            *(PlainBlock(width, heads, head_width, hidden, dropout) for _ in range(depth))
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3))

    def forward(self, images):
        count, side = len(images), images.shape[-1] // self.size
        patches = images.reshape(count, 3, side, self.size, side, self.size).permute(0, 2, 4, 3, 5, 1)
        tokens = self.patches(patches.reshape(count, side**2, -1))
        tokens = torch.cat([self.class_token.expand(count, 1, -1), tokens], dim=1) + self.positions
        return self.head(self.blocks(self.dropout(tokens))[:, 0])


class PngFiles(torch.utils.data.Dataset):
    def __init__(self, files, labels, size):
        self.files, self.labels, self.size = files, labels, size

    def __len__(self):
        return len(self.files)

    def __getitem__(self, at):
        picture = cv2.resize(cv2.imread(str(self.files[at])), (self.size, self.size))
        return torch.from_numpy(picture).permute(2, 0, 1) / 255, self.labels[at]
