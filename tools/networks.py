"""The PyTorch networks that export_models.py lowers, each with its calibration samples.

ResNet-18, MiniLM, SmolLM2, Whisper and wav2vec 2.0 have pretrained weights. The others have seeded
random ones, and MobileNetV2's batch-norm statistics are calibrated on scikit-image's sample
photographs.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Inputs = tuple[Tensor, ...]

PHOTOS = ("chelsea", "astronaut", "coffee", "rocket", "retina", "hubble_deep_field")
SENTENCES = (
    "The compiler lowered the network, but the accelerator's output did not match.",
    "A cat is sleeping on a warm windowsill.",
    "Quarterly revenue rose four percent, led by strong demand in Europe. " * 8,
    "How do I reset my password?",
)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
WHISPER = "openai/whisper-tiny"


@dataclass(frozen=True)
class Network:
    """A model and its calibration samples. The first sample is the saved input."""

    module: nn.Module
    samples: list[Inputs]
    weights: str
    extensions: str = ""
    version: str = "1.0"
    # As torch.export takes them. With these, every sample is saved.
    dynamic_shapes: tuple[dict[int, Any], ...] | None = None


def photos(size: int = 224) -> list[Inputs]:
    """Return ImageNet-normalized NCHW photographs."""
    import skimage.data
    from torchvision.transforms import functional as tf

    def load(name: str) -> Tensor:
        image = tf.to_tensor(getattr(skimage.data, name)())
        image = tf.center_crop(tf.resize(image, [size]), [size, size])
        image = tf.normalize(image, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        return image.unsqueeze(0).contiguous()

    return [(load(name),) for name in PHOTOS]


def with_calibrated_batch_norm(module: nn.Module) -> Network:
    """Set the batch-norm statistics of a randomly initialized image model."""
    samples = photos()
    for layer in module.eval().modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
            layer.train()
    with torch.no_grad():
        module(torch.cat([sample[0] for sample in samples]))
    return Network(module.eval(), samples, "seeded random, calibrated batch-norm")


def resnet18() -> Network:
    import timm

    name = "resnet18.a1_in1k"
    return Network(timm.create_model(name, pretrained=True).eval(), photos(), f"timm/{name}")


def mobilenetv2() -> Network:
    from torchvision.models import mobilenet_v2

    return with_calibrated_batch_norm(mobilenet_v2(weights=None))


class SentenceEncoder(nn.Module):
    """BERT with int32 token ids and a float mask, so that no int64 reaches TOSA."""

    def __init__(self, length: int) -> None:
        from transformers import AutoModel

        super().__init__()
        bert = AutoModel.from_pretrained(MINILM, attn_implementation="eager")
        embeddings = bert.embeddings
        self.words = embeddings.word_embeddings
        self.norm = embeddings.LayerNorm
        self.layers = bert.encoder.layer
        offsets = (
            embeddings.position_embeddings.weight[:length]
            + embeddings.token_type_embeddings.weight[0]
        )
        self.register_buffer("offsets", offsets.detach().unsqueeze(0))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        hidden = self.norm(self.words(ids) + self.offsets)
        # -30, not the usual float minimum, which would use up the whole int8 range.
        bias = ((mask - 1.0) * 30.0).reshape(1, 1, 1, -1)
        for layer in self.layers:
            result = layer(hidden, attention_mask=bias)
            hidden = result[0] if isinstance(result, tuple) else result
        return hidden


def minilm(length: int = 128) -> Network:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MINILM)

    def encode(text: str) -> Inputs:
        batch = tokenizer(
            text, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        return batch["input_ids"].int(), batch["attention_mask"].float()

    return Network(SentenceEncoder(length).eval(), [encode(s) for s in SENTENCES], MINILM)


class Decoder(nn.Module):
    """SmolLM2's first layers and its head. With a past, the key-value cache goes in and out."""

    def __init__(self, length: int, past: int, layers: int = 2) -> None:
        from transformers import AutoModelForCausalLM

        super().__init__()
        llama = AutoModelForCausalLM.from_pretrained(
            SMOLLM, dtype=torch.float32, num_hidden_layers=layers
        )
        self.words, self.layers = llama.model.embed_tokens, llama.model.layers
        self.norm, self.head = llama.model.norm, llama.lm_head
        cos, sin = llama.model.rotary_emb(torch.zeros(1), torch.arange(past, past + length)[None])
        self.register_buffer("cos", cos[:, None].clone())
        self.register_buffer("sin", sin[:, None].clone())
        mask = torch.full((length, past + length), -30.0).triu(past + 1)
        self.register_buffer("mask", mask[None, None])

    def rotate(self, x: Tensor) -> Tensor:
        return x * self.cos + torch.cat((-x[..., 32:], x[..., :32]), -1) * self.sin

    def forward(self, ids: Tensor, *cache: Tensor) -> Inputs:
        hidden, length, new_cache = self.words(ids), ids.shape[1], []
        for i, layer in enumerate(self.layers):
            attention, x = layer.self_attn, layer.input_layernorm(hidden)
            q = self.rotate(attention.q_proj(x).view(1, length, 9, 64).transpose(1, 2))
            k = self.rotate(attention.k_proj(x).view(1, length, 3, 64).transpose(1, 2))
            v = attention.v_proj(x).view(1, length, 3, 64).transpose(1, 2)
            if cache:
                k, v = torch.cat((cache[2 * i], k), 2), torch.cat((cache[2 * i + 1], v), 2)
            new_cache += [k, v]
            k, v = (t[0][:, None].expand(3, 3, -1, 64).reshape(1, 9, -1, 64) for t in (k, v))
            weights = torch.softmax(q @ k.transpose(2, 3) * 0.125 + self.mask, -1)
            hidden = hidden + attention.o_proj(
                (weights @ v).transpose(1, 2).reshape(1, length, 576)
            )
            hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
        return (self.head(self.norm(hidden[:, -1:])), *new_cache)


def tokens(length: int) -> list[Tensor]:
    from transformers import AutoTokenizer

    ids = AutoTokenizer.from_pretrained(SMOLLM)(" ".join(SENTENCES * 4), return_tensors="pt")
    return [ids.input_ids.int()[:, start : start + length].contiguous() for start in (0, 20, 40)]


def prefill() -> Network:
    return Network(Decoder(128, 0).eval(), [(ids,) for ids in tokens(128)], SMOLLM)


@torch.no_grad()
def decode(layers: int = 2) -> Network:
    prompt = Decoder(255, 0, layers).eval()
    samples = [
        tuple(t.contiguous() for t in (ids[:, 255:], *prompt(ids[:, :255])[1:]))
        for ids in tokens(256)
    ]
    return Network(Decoder(1, 255, layers).eval(), samples, SMOLLM)


def smollm2() -> Network:
    """One token through the whole model, with a cache of 255."""
    return decode(layers=30)


class SpeechEncoder(nn.Module):
    """The first layer of Whisper's encoder."""

    def __init__(self) -> None:
        from transformers import WhisperModel

        super().__init__()
        self.encoder = WhisperModel.from_pretrained(WHISPER, attn_implementation="eager").encoder
        self.encoder.layers = self.encoder.layers[:1]
        self.register_buffer(
            "positions", self.encoder.embed_positions.weight.detach().clone()[None]
        )

    def forward(self, x: Tensor) -> Tensor:
        x = functional.gelu(self.encoder.conv2(functional.gelu(self.encoder.conv1(x))))
        result = self.encoder.layers[0](x.permute(0, 2, 1) + self.positions, None)
        return self.encoder.layer_norm(result[0] if isinstance(result, tuple) else result)


def whisper() -> Network:
    from transformers import WhisperFeatureExtractor

    def chirp(hertz: int) -> Inputs:
        t = np.arange(480000) / 16000
        sound = np.sin(2 * np.pi * hertz * t * (1 + t / 9)) * np.sin(5 * t) ** 2
        sound += 0.02 * np.random.default_rng(hertz).normal(size=t.size)
        extract = WhisperFeatureExtractor()
        return (
            extract(sound.astype("f"), sampling_rate=16000, return_tensors="pt").input_features,
        )

    return Network(SpeechEncoder().eval(), [chirp(150), chirp(300)], WHISPER)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cells, self.out = nn.LSTM(80, 256, batch_first=True), nn.Linear(256, 32)

    def forward(self, x: Tensor, hidden: Tensor, cell: Tensor) -> Tensor:
        return self.out(self.cells(x, (hidden, cell))[0])


def lstm() -> Network:
    samples = [
        (torch.randn(1, 16, 80), torch.randn(1, 1, 256) / 10, torch.randn(1, 1, 256) / 10)
        for _ in range(3)
    ]
    return Network(Recurrent().eval(), samples, "seeded random")


class UNet(nn.Module):
    """Transposed convolutions and both kinds of resize, ending at twice the input's size."""

    def __init__(self) -> None:
        super().__init__()
        self.a, self.b, self.c, self.d, self.e = (
            nn.Sequential(nn.Conv2d(i, o, 3, padding=1), nn.LeakyReLU(0.1))
            for i, o in ((3, 16), (16, 32), (32, 64), (64, 32), (48, 16))
        )
        self.up, self.enlarge = nn.ConvTranspose2d(64, 32, 2, 2), nn.ConvTranspose2d(16, 8, 4, 2, 1)
        self.out = nn.Conv2d(8, 3, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        a = self.a(x)
        b = self.b(functional.max_pool2d(a, 2))
        d = self.d(torch.cat((self.up(self.c(functional.max_pool2d(b, 2))), b), 1))
        e = self.e(torch.cat((functional.interpolate(d, scale_factor=2.0, mode="bilinear"), a), 1))
        detail = self.out(functional.relu(self.enlarge(e)))
        return torch.sigmoid(detail + functional.interpolate(x, scale_factor=2.0, mode="nearest"))


def unet() -> Network:
    return Network(UNet().eval(), photos(192), "seeded random")


def convnext() -> Network:
    import timm

    module = timm.create_model("convnext_atto", ls_init_value=0.5).eval()
    return Network(module, photos(), "seeded random")


def wav2vec2() -> Network:
    """The one-dimensional convolutions that turn a second of sound into features."""
    from transformers import Wav2Vec2Model

    module = Wav2Vec2Model.from_pretrained(WAV2VEC2).feature_extractor.eval()
    return Network(module, [(torch.randn(1, 16000),) for _ in range(3)], WAV2VEC2)


class Recommender(nn.Module):
    """Embeddings of categories, the dot product of each pair of them, and a perceptron."""

    def __init__(self) -> None:
        super().__init__()
        self.categories = nn.Embedding(50_000, 32)
        self.numbers = nn.Sequential(nn.Linear(13, 256), nn.ReLU(), nn.Linear(256, 32), nn.ReLU())
        self.top = nn.Sequential(nn.Linear(32 + 27 * 27, 256), nn.ReLU(), nn.Linear(256, 1))

    def forward(self, ids: Tensor, numbers: Tensor) -> Tensor:
        dense = self.numbers(numbers)
        features = torch.cat((dense[:, None], self.categories(ids)), 1)
        pairs = (features @ features.transpose(1, 2)).flatten(1)
        return torch.sigmoid(self.top(torch.cat((dense, pairs), 1)))


def recommender() -> Network:
    samples: list[Inputs] = [
        (torch.randint(50_000, (256, 26), dtype=torch.int32), torch.randn(256, 13))
        for _ in range(3)
    ]
    return Network(Recommender().eval(), samples, "seeded random")


class LoopThenBranch(nn.Module):
    """A toy with a data-dependent loop and a data-dependent branch."""

    def forward(self, x: Tensor, limit: Tensor) -> Tensor:
        (x,) = torch.while_loop(lambda v: v.sum() < limit.sum(), lambda v: (v * 1.5 + 0.25,), (x,))
        return torch.cond(x.sum() > 120.0, lambda v: torch.tanh(v), lambda v: v * 2.0, (x,))


def controlflow() -> Network:
    sample = (torch.rand(4, 8), torch.tensor([100.0]))
    return Network(LoopThenBranch().eval(), [sample], "none", "+cf")


class AnySize(nn.Module):
    """A small convolutional network that flattens and joins tensors of unknown size."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(3, 4, 3, padding=1)
        self.second = nn.Conv2d(4, 4, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.relu(self.first(x))
        x = torch.cat([x, x + self.second(x)], dim=1)
        return x.flatten(2).sum(dim=2)


def dynamic() -> Network:
    sizes = ((2, 3, 8, 10), (3, 3, 5, 4), (5, 3, 12, 7))
    axes = {axis: torch.export.Dim(f"axis{axis}", min=2, max=64) for axis in (0, 2, 3)}
    samples: list[Inputs] = [(torch.rand(size),) for size in sizes]
    return Network(AnySize().eval(), samples, "seeded random", "+shape", "1.1", (axes,))
