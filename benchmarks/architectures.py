"""Exports a dozen architectures with seeded weights, as folders for `speed.py`.

    python benchmarks/architectures.py FOLDER [NAME...]

It needs torch and transformers. The expected outputs are PyTorch's.
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
import transformers as hf
from torch import nn

IMAGE = (1, 3, 224, 224)


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1, *, groups: int = 1, axes: int = 2) -> nn.Sequential:
    convolution, norm = (nn.Conv2d, nn.BatchNorm2d) if axes == 2 else (nn.Conv3d, nn.BatchNorm3d)
    return nn.Sequential(
        convolution(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False), norm(outputs)
    )


class ShuffleBlock(nn.Module):
    """ShuffleNet V2's block. One that changes the number of channels also halves the image."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.shrinks = inputs != outputs
        self.side = nn.Identity()
        if self.shrinks:
            self.side = nn.Sequential(_unit(inputs, inputs, 3, 2, groups=inputs), _unit(inputs, half, 1), nn.ReLU())
        self.main = nn.Sequential(
            *(_unit(inputs if self.shrinks else half, half, 1), nn.ReLU()),
            _unit(half, half, 3, 2 if self.shrinks else 1, groups=half),
            *(_unit(half, half, 1), nn.ReLU()),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        side, main = (x, x) if self.shrinks else x.chunk(2, 1)
        return nn.functional.channel_shuffle(torch.cat([self.side(side), self.main(main)], 1), 2)


def shufflenet() -> nn.Module:
    layers = [_unit(3, 24, 3, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for inputs, outputs, count in ((24, 116, 4), (116, 232, 8), (232, 464, 4)):
        layers += [ShuffleBlock(inputs if at == 0 else outputs, outputs) for at in range(count)]
    head = [_unit(464, 1024, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1024, 1000)]
    return nn.Sequential(*layers, *head)


class UNet(nn.Module):
    def __init__(self, inputs: int = 3, width: int = 16, depth: int = 4) -> None:
        super().__init__()
        self.down = nn.Sequential(_unit(inputs, width, 3), nn.ReLU(), _unit(width, width, 3), nn.ReLU())
        self.inner = None
        if depth:
            grow = nn.ConvTranspose2d(2 * width, width, 2, 2)
            self.inner = nn.Sequential(nn.MaxPool2d(2), UNet(width, 2 * width, depth - 1), grow)
            self.up = nn.Sequential(_unit(2 * width, width, 3), nn.ReLU(), _unit(width, width, 3), nn.ReLU())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.inner(x)], 1)) if self.inner else x


class VideoBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        first = _unit(inputs, outputs, 3, stride, axes=3)
        self.main = nn.Sequential(first, nn.ReLU(), _unit(outputs, outputs, 3, axes=3))
        self.side = nn.Identity() if stride == 1 else _unit(inputs, outputs, 1, stride, axes=3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.main(x) + self.side(x)).relu()


def resnet3d() -> nn.Module:
    stem = nn.Conv3d(3, 64, (3, 7, 7), (1, 2, 2), (1, 3, 3))
    blocks = [VideoBlock(*pair) for pair in ((64, 64), (64, 128), (128, 256), (256, 512))]
    return nn.Sequential(stem, nn.ReLU(), *blocks, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(512, 400))


def _classifier(config: hf.PretrainedConfig) -> nn.Module:
    config.num_labels = 1000
    return hf.AutoModelForImageClassification.from_config(config)


def efficientnet() -> nn.Module:
    sizes = {"width_coefficient": 1.0, "depth_coefficient": 1.0, "image_size": 224, "hidden_dim": 1280}
    model = _classifier(hf.EfficientNetConfig(**sizes))
    # Its own pool gets the mean from a window far larger than the image, which OpenVINO refuses.
    model.efficientnet.pooler = nn.AdaptiveAvgPool2d(1)
    return model


def detr() -> nn.Module:
    backbone = hf.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], out_features=["stage4"]
    )
    return hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=backbone, num_labels=91))


ARCHITECTURES: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "mobilevit": (lambda: _classifier(hf.MobileViTConfig()), (1, 3, 256, 256)),
    "levit": (lambda: hf.LevitForImageClassification(hf.LevitConfig(num_labels=1000)), IMAGE),
    "swin": (lambda: _classifier(hf.SwinConfig()), IMAGE),
    "convnext": (lambda: _classifier(hf.ConvNextConfig()), IMAGE),
    "efficientnet": (efficientnet, IMAGE),
    "shufflenet": (shufflenet, IMAGE),
    "segformer": (lambda: hf.SegformerForSemanticSegmentation(hf.SegformerConfig(num_labels=150)), (1, 3, 384, 384)),
    "unet": (lambda: nn.Sequential(UNet(), nn.Conv2d(16, 2, 1)), (1, 3, 256, 256)),
    "detr": (detr, (1, 3, 384, 512)),
    "wav2vec2": (lambda: hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(num_hidden_layers=6)), (1, 32000)),
    "hifigan": (lambda: hf.SpeechT5HifiGan(hf.SpeechT5HifiGanConfig()), (1, 32, 80)),
    "resnet3d": (resnet3d, (1, 3, 8, 64, 64)),
}


class FirstOutput(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.model(x)
        return y if isinstance(y, torch.Tensor) else y[0]


def _as_if_trained(model: nn.Module, shape: tuple[int, ...]) -> None:
    """Keep activations in range, and leave no bias at zero or scale at one, which an engine could drop."""
    for layer in model.modules():
        if isinstance(layer, nn.modules.conv._ConvNd | nn.LayerNorm | nn.modules.batchnorm._BatchNorm):
            layer.reset_parameters()
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.momentum = None
            layer.train()
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter += 0.02 * torch.randn_like(parameter)
    if any(layer.training for layer in model.modules()):
        model(torch.randn(4, *shape[1:]))
    model.eval()


@torch.no_grad()
def export(name: str, folder: Path) -> None:
    build, shape = ARCHITECTURES[name]
    torch.manual_seed(0)
    model = FirstOutput(build()).eval()
    _as_if_trained(model, shape)
    x = torch.randn(shape)
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(model, (x,), folder / "model.onnx", input_names=["x"], verbose=False)
    for file, value in (("input_0.pb", x), ("output_0.pb", model(x))):
        onnx.save_tensor(onnx.numpy_helper.from_array(value.numpy()), data / file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ARCHITECTURES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.names or ARCHITECTURES:
        export(name, options.folder / name)
        print(options.folder / name, flush=True)


if __name__ == "__main__":
    main()
