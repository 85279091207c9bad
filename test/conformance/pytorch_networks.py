"""Architectures of torchvision, timm and transformers, with random weights and eager PyTorch as the judge.

    pip install torchvision timm transformers
    python test/conformance/pytorch_networks.py [NAME ...]

Each is exported with open sizes, compiled once, and run at two sizes.
"""

import argparse
import sys
import time
from functools import partial

import timm
import torch
import torchvision
import transformers

import unspool
from unspool.inspection.tolerance import difference

PICTURES = [(2, 3, 96, 128), (3, 3, 160, 64)]
SQUARES = [(2, 3, 224, 224), (3, 3, 224, 224)]
SENTENCES = [(2, 9), (3, 21)]
SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 96}
DECODER = SMALL | {"num_key_value_heads": 2, "head_dim": 16, "vocab_size": 500, "use_cache": False}


def of_torchvision(name, shapes=PICTURES, **options):
    return partial(torchvision.models.get_model, name, weights=None, **options), [torch.randn(s) for s in shapes]


def of_timm(name, shapes=PICTURES):
    return partial(timm.create_model, name), [torch.randn(shape) for shape in shapes]


def of_transformers(name, config, inputs=None, model=transformers.AutoModel):
    build = partial(model.from_config, transformers.AutoConfig.for_model(name, **config))
    return build, inputs or [torch.randint(3, 400, shape) for shape in SENTENCES]


def networks():
    """For each name: a function that builds the network, and its input at two sizes."""
    t5 = {"d_model": 64, "d_kv": 16, "d_ff": 96, "num_layers": 2, "num_heads": 4}
    bart = {"d_model": 64, "encoder_layers": 2, "decoder_layers": 2, "use_cache": False}
    return {
        "resnet18": of_torchvision("resnet18"),
        "resnext50": of_torchvision("resnext50_32x4d"),
        "densenet121": of_torchvision("densenet121"),
        "mobilenet_v3": of_torchvision("mobilenet_v3_small"),
        "efficientnet_b0": of_torchvision("efficientnet_b0"),
        "shufflenet_v2": of_torchvision("shufflenet_v2_x0_5"),
        "squeezenet": of_torchvision("squeezenet1_1"),
        "convnext": of_torchvision("convnext_tiny"),
        "regnet": of_torchvision("regnet_y_400mf"),
        "vgg11": of_torchvision("vgg11"),
        "googlenet": of_torchvision("googlenet", init_weights=True),
        "swin": of_torchvision("swin_t", SQUARES),
        "deeplab_v3": of_torchvision("deeplabv3_mobilenet_v3_large", weights_backbone=None),
        "r3d": of_torchvision("r3d_18", [(2, 3, 16, 48, 48), (3, 3, 24, 64, 40)]),
        "ghostnet": of_timm("ghostnet_050"),
        # Its padding depends on the size, and torch.export takes minutes over an open one.
        "tf_efficientnet_lite": of_timm("tf_efficientnet_lite0", SQUARES),
        "deit": of_timm("deit_tiny_patch16_224", SQUARES),
        "mixer": of_timm("mixer_s32_224", SQUARES),
        "poolformer": of_timm("poolformer_s12"),
        "nfnet": of_timm("nf_resnet26"),
        "bert": of_transformers("bert", SMALL),
        "deberta_v2": of_transformers("deberta-v2", SMALL | {"relative_attention": True, "vocab_size": 500}),
        "gpt2": of_transformers("gpt2", {"n_embd": 64, "n_layer": 2, "n_head": 4, "use_cache": False}),
        "llama": of_transformers("llama", DECODER),
        "gemma2": of_transformers("gemma2", DECODER | {"sliding_window": 8}),
        "qwen3": of_transformers("qwen3", DECODER),
        "t5": of_transformers("t5", t5, model=transformers.AutoModelForTextEncoding),
        "bart": of_transformers("bart", bart),
        "wav2vec2": of_transformers("wav2vec2", SMALL, [torch.randn(2, 4000), torch.randn(3, 6500)]),
        "segformer": of_transformers("segformer", {}, [torch.randn(shape) for shape in PICTURES]),
    }


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return torch.utils._pytree.tree_leaves(self.model(x))[0]


def calibrated(network, example):
    """With the statistics of one batch. Without them the activations of random weights fade, and all results agree."""
    for layer in network.eval().modules():
        if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
            layer.momentum = None
            layer.train()
    network(example.repeat_interleave(4, 0).normal_() if example.is_floating_point() else example)
    return network.eval()


def faults(build, inputs):
    network = calibrated(FirstOutput(build()), inputs[0])
    first, second = (x.shape for x in inputs)
    open_sizes = {axis: torch.export.Dim.DYNAMIC for axis in range(len(first)) if first[axis] != second[axis]}
    program = torch.export.export(network, (inputs[0],), dynamic_shapes=[open_sizes])
    try:
        model = unspool.compile(program, cache=False)
        found = [difference(model(x)[0], network(x).numpy()) for x in inputs]
    except unspool.UnspoolError as error:
        return [str(error)]
    return list(filter(None, found))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    names = parser.parse_args().names
    torch.manual_seed(0)
    known = networks()
    failed = False
    for name in names or known:
        start = time.perf_counter()
        with torch.no_grad():
            found = faults(*known[name])
        print(f"{name}: {'; '.join(found) or 'agrees'} ({time.perf_counter() - start:.0f} s)", flush=True)
        failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
