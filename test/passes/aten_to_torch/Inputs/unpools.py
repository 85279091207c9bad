"""Saves a program of unpools as the .pt2 file that is named."""

import sys

import torch
from torch.nn import functional


class Unpools(torch.nn.Module):
    def forward(self, line, picture, volume, indices):
        overlapping = functional.max_pool1d(line, 3, 2, 1, return_indices=True)
        ceiled = functional.max_pool2d(picture, (3, 2), (3, 2), ceil_mode=True, return_indices=True)
        unbatched = functional.max_pool3d(volume, 2, 3, return_indices=True)
        return (
            functional.max_unpool1d(*overlapping, 3, 2, 1),
            functional.max_unpool2d(*ceiled, (3, 2), output_size=picture.shape),
            functional.max_unpool3d(*unbatched, 2, 3),
            functional.max_unpool2d(picture, indices, 2),
        )


picture = torch.ones(1, 2, 7, 5)
inputs = torch.ones(1, 2, 9), picture, torch.ones(2, 5, 5, 8), picture.long()
torch.export.save(torch.export.export(Unpools(), inputs), sys.argv[1])
