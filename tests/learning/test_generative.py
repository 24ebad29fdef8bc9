"""CycleGAN-Turbo and Real-ESRGAN, trained for real at a tiny size."""

import json
import string

import cv2
import diffusers
import numpy as np
import pytest
import torch
import transformers
import yaml
from handmade import loaded
from PIL import Image
from safetensors.torch import load_file, save_file
from spandrel.architectures.Compact import Compact
from spandrel.architectures.ESRGAN import ESRGAN

from pipelines.enhance import fitting
from pipelines.enhance.applying import apply
from pipelines.enhance.learnt import LearntEnhancer
from pipelines.enhance.settings import Translation, TurboSettings
from pipelines.enhance.translators import MULTIPLE, new_translator, turbo
from pipelines.enhance.upscalers import esrgan
from pipelines.enhance.upscalers.tuning import UNetCritic
from pipelines.loop.recipe import load_recipe
from pipelines.models.model import History, Model, load_model
from pipelines.models.settings import Training
from pybridge.errors import BridgeError
from pybridge.images import read_image, size_like


def vae_of(widths, **rest):
    return diffusers.AutoencoderKL(3, 3, ["DownEncoderBlock2D"] * 4, ["UpDecoderBlock2D"] * 4, widths, **rest)


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    """One convolution in each block, at VGG's widths."""
    torch.manual_seed(0)
    weights, widths = {}, (3, 64, 128, 256, 512, 512)
    for block in range(5):
        weights |= torch.nn.Conv2d(widths[block], widths[block + 1], 3).state_dict(prefix=f"features.{3 * block}.")
    save_file(weights, (folder := tmp_path_factory.mktemp("vgg")) / "model.safetensors")
    (folder / "config.json").write_text("{}")
    return str(folder)


@pytest.fixture(scope="module")
def tiny_turbo(tmp_path_factory, vgg):
    torch.manual_seed(0)
    base, sizes = (
        tmp_path_factory.mktemp("base"),
        {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2},
    )
    blocks = {
        "down_block_types": ["CrossAttnDownBlock2D", "DownBlock2D"],
        "up_block_types": ["UpBlock2D", "CrossAttnUpBlock2D"],
    }
    unet = diffusers.UNet2DConditionModel(
        block_out_channels=[16, 16], layers_per_block=1, norm_num_groups=4, cross_attention_dim=16, **blocks
    )
    unet.save_pretrained(base / "unet")
    vae_of([8, 8, 16, 16], norm_num_groups=2).save_pretrained(base / "vae")
    diffusers.DDPMScheduler(beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear").save_pretrained(
        base / "scheduler"
    )
    words = [
        "<|startoftext|>",
        "<|endoftext|>",
        *string.ascii_lowercase,
        *(f"{letter}</w>" for letter in string.ascii_lowercase),
    ]
    transformers.CLIPTokenizer({word: n for n, word in enumerate(words)}, [], model_max_length=8).save_pretrained(
        base / "tokenizer"
    )
    text = transformers.CLIPTextConfig(
        vocab_size=len(words), num_hidden_layers=1, bos_token_id=0, eos_token_id=1, **sizes
    )
    transformers.CLIPTextModel(text).save_pretrained(base / "text_encoder")
    vision = transformers.CLIPVisionConfig(num_hidden_layers=3, image_size=32, patch_size=8, projection_dim=8, **sizes)
    transformers.CLIPVisionModelWithProjection(vision).save_pretrained(base / "clip")
    own = {"base": str(base), "perceptual": vgg, "unet_rank": 2}
    return {
        "translator": "turbo",
        "critic": str(base / "clip"),
        "side": 40,
        "crop": 32,
        "learning_rate": 0.003,
        "turbo": own,
    }


def inputs():
    torch.manual_seed(1)
    return torch.rand(1, 3, 32, 48), torch.zeros(1, 1, 32, 48), torch.randn(1, 1, 32, 48)


def test_turbo_learns_a_colour_shift_in_its_adapters_alone(tiny_turbo, easy_frames, tmp_path, monkeypatch):
    (real := tmp_path / "real").mkdir()
    for name, sample in loaded(easy_frames).items():
        Image.fromarray(cv2.add(sample.read(), (0, 0, 50, 0))).save(real / f"{name}.png")
    made = []

    def watched(settings):
        made.append(translator := new_translator(settings))
        made.append({name: value.clone() for name, value in translator.state_dict().items()})
        return translator

    monkeypatch.setattr(fitting, "new_translator", watched)
    monkeypatch.setattr(fitting, "collapse", lambda *_: "")  # A random VAE does not keep the scene in so few steps.
    fitting.fit(easy_frames, real, out := tmp_path / "enhancer", Translation(**tiny_turbo, steps=24, accumulate=2))
    cycle, _, identity, *_ = np.transpose(json.loads((out / "enhancer.json").read_text())["losses"]["translator"])
    assert cycle[-6:].mean() < 0.8 * cycle[:3].mean() and identity[-6:].mean() < 0.8 * identity[:3].mean()
    trained, before = made
    moved = {name for name, value in trained.state_dict().items() if not value.equal(before[name])}
    assert all("lora" in name or name.startswith("unet.conv_in.") for name in moved)
    for part in ("unet.conv_in.base_layer", *turbo.ADAPTERS.values(), "vaes.0.decoder.skip_conv_4", "vaes.1.encoder"):
        assert any(part in name for name in moved), part
    assert moved <= load_file(out / "translator.safetensors").keys()
    assert LearntEnhancer(out).translator(*inputs()).equal(trained(*inputs()))


def test_turbo_imports_an_upstream_checkpoint(tiny_turbo, tmp_path):
    source = new_translator(Translation(**tiny_turbo)).eval()
    for name, value in source.state_dict().items():
        if "lora" in name:
            value.normal_(0, 0.05)
    torch.save(
        stored := turbo.upstream_layout(source.unet, source.vaes) | {"rank_unet": 2, "rank_vae": 4},
        path := tmp_path / "model.pkl",
    )
    settings = Translation(**tiny_turbo | {"turbo": tiny_turbo["turbo"] | {"upstream": path, "unet_rank": 9}})
    assert new_translator(settings).eval()(*inputs()).equal(source(*inputs()))
    torch.save(stored | {"sd_other": {}}, path)
    with pytest.raises(BridgeError, match="does not fit"):
        new_translator(settings)


def test_turbo_has_upstreams_layout_at_full_size():
    with torch.device("meta"):
        unet = diffusers.UNet2DConditionModel(
            attention_head_dim=[5, 10, 20, 20], cross_attention_dim=1024, use_linear_projection=True
        )
        turbo.adapt(unet, vae := vae_of([128, 256, 512, 512], layers_per_block=2), TurboSettings())
    layout = {
        part: {key: tuple(value.shape) for key, value in own.items()}
        for part, own in turbo.upstream_layout(unet, [vae, vae]).items()
    }
    assert {part: len(own) for part, own in layout.items()} == {
        "sd_encoder": 188,
        "sd_decoder": 294,
        "sd_other": 34,
        "sd_vae_enc": 800,
        "sd_vae_dec": 800,
    }
    assert layout["sd_encoder"]["conv_in.lora_A.weight"] == (128, 4, 3, 3)
    assert layout["sd_decoder"]["up_blocks.3.attentions.2.transformer_blocks.0.ff.net.0.proj.lora_B.weight"] == (
        2560,
        128,
    )
    assert layout["sd_other"]["conv_out.lora_B.weight"] == (4, 128, 1, 1)
    skips = [layout["sd_vae_dec"][f"vae_b2a.decoder.skip_conv_{n}.base_layer.weight"][:2] for n in (1, 2, 3, 4)]
    assert skips == [(512, 512), (512, 256), (512, 128), (256, 128)]
    assert layout["sd_vae_enc"]["vae.encoder.conv_in.lora_A.vae_skip.weight"] == (4, 3, 3, 3)
    assert vae.encoder.conv_in.scaling == {"vae_skip": 2}


def test_esrgan_has_upstreams_layout_at_full_size():
    with torch.device("meta"):
        generator, critic = ESRGAN(in_nc=12, shuffle_factor=2), UNetCritic()
    convolutions = {"conv_first": (64, 12), "conv_last": (3, 64)} | dict.fromkeys(
        ("conv_body", "conv_up1", "conv_up2", "conv_hr"), (64, 64)
    )
    for block, dense, layer in np.ndindex(23, 3, 5):
        convolutions[f"body.{block}.rdb{dense + 1}.conv{layer + 1}"] = (64 if layer == 4 else 32, 64 + 32 * layer)
    expected = {f"{name}.weight": (*shape, 3, 3) for name, shape in convolutions.items()}
    expected |= {f"{name}.bias": shape[:1] for name, shape in convolutions.items()}
    assert {key: value.shape for key, value in esrgan.upstream_keys(generator.state_dict()).items()} == expected
    shapes = {
        key: value.shape[:3] for key, value in critic.state_dict().items() if key.endswith(("weight", "weight_orig"))
    }
    widths = [
        (128, 64, 4),
        (256, 128, 4),
        (512, 256, 4),
        (256, 512, 3),
        (128, 256, 3),
        (64, 128, 3),
        (64, 64, 3),
        (64, 64, 3),
    ]
    assert shapes == {"conv0.weight": (64, 3, 3), "conv9.weight": (1, 64, 3)} | {
        f"conv{n}.weight_orig": own for n, own in enumerate(widths, 1)
    }


NETWORKS = {
    "rrdb": lambda: ESRGAN(in_nc=12, num_filters=8, num_blocks=2, shuffle_factor=2),
    "compact": lambda: Compact(num_feat=8, num_conv=2, upscale=4),
}


@pytest.mark.parametrize("kind", NETWORKS)
def test_esrgan_is_tuned_saved_and_applied(kind, vgg, resnet, easy_frames, tmp_path, monkeypatch):
    torch.manual_seed(0)
    start = esrgan.upstream_keys(NETWORKS[kind]().state_dict())
    torch.save({"params": start}, path := tmp_path / "released.pth")
    contests, run_contest = [], fitting.run_contest
    monkeypatch.setattr(
        fitting, "run_contest", lambda contest, *rest: contests.append(contest) or run_contest(contest, *rest)
    )
    own = {"weights": path, "perceptual": vgg, "steps": 20, "batch": 2, "crop": 32, "learning_rate": 0.003}
    settings = Translation(critic=resnet, side=32, steps=6, learning_rate=0.02, upscaler="real-esrgan", esrgan=own)
    fitting.fit(easy_frames, easy_frames, out := tmp_path / "enhancer", settings)
    losses = np.transpose(json.loads((out / "enhancer.json").read_text())["losses"]["upscaler"])[0]
    assert losses[-5:].mean() < 0.7 * losses[:2].mean()
    tuned = torch.load(out / "upscaler.pth", weights_only=True)["params_ema"]
    assert tuned.keys() == start.keys() and not any(value.equal(start[key]) for key, value in tuned.items())
    assert contests[1].vgg.blocks[0][0].weight.equal(load_file(f"{vgg}/model.safetensors")["features.0.weight"])
    assert (
        esrgan.load_upscaler(out / "upscaler.pth")
        .model(inputs()[0])
        .allclose(contests[1].average(inputs()[0]), atol=1e-6)
    )
    path.unlink()
    apply(out, easy_frames, tmp_path / "out")
    assert {read_image(file).shape for file in tmp_path.glob("out/*.png")} == {(120, 160, 3)}


def test_the_paper_recipe_runs_turned_down(bridge, tiny_turbo, vgg, easy_frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Download RealESRGAN_x2plus.pth" in bridge("run", "paper", "--out", "run", fails=True)
    torch.save({"params": esrgan.upstream_keys(NETWORKS["rrdb"]().state_dict())}, "RealESRGAN_x2plus.pth")
    monkeypatch.setattr("pipelines.loop.setup.BYTES_PER_PIXEL", 0)
    assert "Download yolo11m-seg.pt" in bridge("run", "paper", "--out", "run", "--real", easy_frames, fails=True)
    released = Model(["a"], Training(model="yolo11m", scratch=True), History()).network.net
    del released.args
    torch.save({"model": released}, "yolo11m-seg.pt")
    full = load_recipe("paper")
    assert (full.size, full.selector.frames, full.loop.min_frames) == ((1920, 1080), 1000, 4000)
    assert size_like(full.size, full.translator.side, MULTIPLE) == (320, 184)

    # Networks that start at random learn nothing in so few steps, and would be refused for it.
    monkeypatch.setattr(fitting, "collapse", lambda *_: "")
    monkeypatch.setattr("pipelines.gate.rules.MIN_SELECTOR_DICE", 0)
    small = {"side": 64, "epochs": 1, "batch": 2}
    changes = {
        "extends": "paper",
        "size": "96x54",
        "selector": small | {"frames": 4},
        "translator": tiny_turbo | {"steps": 1, "esrgan": {"perceptual": vgg, "steps": 1, "batch": 1, "crop": 32}},
        "loop": {"target": 1, "min_frames": 4, "max_frames": 4},
        "train": small,
        "held_out": 2,
    }
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(changes))
    assert "accepted 4 of 4" in bridge("run", "small.yaml", "--out", "run", "--real", easy_frames)
    model = load_model("run/model")
    assert model.settings.model == "yolo11m" and {"Cut", "Tissue"} < set(model.classes)
    assert "its threshold" in (tmp_path / "run/verdicts.csv").read_text()
    assert list((tmp_path / "run").glob("work/translator-*/upscaler.pth"))


def test_tiles_leave_no_seam(monkeypatch):
    torch.manual_seed(0)
    network, images = NETWORKS["rrdb"]().eval(), torch.rand(1, 3, 150, 202)
    monkeypatch.setattr(esrgan, "TILE", 128)
    monkeypatch.setattr("pipelines.hardware.has_bfloat16", lambda: False)
    with torch.no_grad():
        assert (esrgan.tiled(network, images, 2) - network(images)).abs().max() < 1e-4


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"params": Payload()}, path := tmp_path / "weights.pth")
    for read in (esrgan.load_upscaler, turbo.read_upstream):
        with pytest.raises(BridgeError, match="more than tensors"):
            read(path)
    assert not (tmp_path / "ran").exists()
