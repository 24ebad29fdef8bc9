"""CycleGAN-Turbo (Parmar et al., arXiv 2403.12036): one step of SD-Turbo, adapted by LoRA, with skips in its VAE."""

import copy
import pickle
from pathlib import Path
from typing import Any

import diffusers
import torch
from peft import LoraConfig
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from pipelines.enhance.adversarial import Batch, Contest
from pipelines.enhance.critic import Critic, jittered
from pipelines.enhance.features import Clip, Lpips
from pipelines.enhance.settings import Translation, TurboSettings
from pipelines.enhance.translators import Translator
from pipelines.hardware import device
from pipelines.pretrained import load_transformer, weights_folder
from pybridge.errors import BridgeError

FILES = (
    *(f"{part}/{name}" for part in ("unet", "vae") for name in ("config.json", "diffusion_pytorch_model.safetensors")),
    *("text_encoder/config.json", "text_encoder/model.safetensors", "scheduler/*", "tokenizer/*"),
)
TIMESTEP = 999
TO_REAL, TO_RENDER = 0, 1
UNET_LAYERS = ("to_q", "to_k", "to_v", "to_out.0", "conv", "proj_in", "proj_out", "ff.net.0.proj", "ff.net.2")
VAE_LAYERS = ("conv", "conv1", "conv2", "conv_in", "conv_out", "conv_shortcut", "to_q", "to_k", "to_v", "to_out.0")
ADAPTERS = {"sd_encoder": "default_encoder", "sd_decoder": "default_decoder", "sd_other": "default_others"}


def adapt(unet: Any, vae: Any, settings: TurboSettings) -> None:
    """Add the adapters and the skips, under upstream's names, and freeze all else but the UNet's first layer."""
    targets: dict[str, list[str]] = {name: [] for name in ADAPTERS.values()}
    for name, module in unet.named_modules():
        if isinstance(module, nn.Linear | nn.Conv2d) and any(kind in name for kind in UNET_LAYERS):
            half = (
                "encoder"
                if name.startswith(("down_blocks", "conv_in"))
                else "decoder"
                if name.startswith("up_blocks")
                else "others"
            )
            targets[f"default_{half}"].append(name)
    for adapter, names in targets.items():
        rank = settings.unet_rank
        unet.add_adapter(
            LoraConfig(r=rank, lora_alpha=rank, init_lora_weights="gaussian", target_modules=names), adapter
        )
    unet.set_adapter(list(targets))

    widths = vae.config.block_out_channels
    given, taken = [widths[0], *widths[:-1]][::-1], [widths[-1], *widths[:0:-1]]
    skips = [f"skip_conv_{number + 1}" for number in range(len(widths))]
    for name, inputs, outputs in zip(skips, given, taken, strict=True):
        vae.decoder.add_module(name, skip := nn.Conv2d(inputs, outputs, 1, bias=False))
        nn.init.constant_(skip.weight, 1e-5)
    vae.add_adapter(
        LoraConfig(
            r=settings.vae_rank, lora_alpha=8, init_lora_weights="gaussian", target_modules=[*VAE_LAYERS, *skips]
        ),
        "vae_skip",
    )
    for name, weights in (*unet.named_parameters("unet"), *vae.named_parameters("vae")):
        weights.requires_grad_("lora" in name or name.startswith("unet.conv_in."))


def upstream_layout(unet: nn.Module, vaes: nn.ModuleList) -> dict[str, dict[str, Tensor]]:
    """Our tensors, under the keys of an img2img-turbo checkpoint."""
    layout = {
        part: {
            key.replace(f".{adapter}.", "."): value for key, value in unet.state_dict().items() if f".{adapter}." in key
        }
        for part, adapter in ADAPTERS.items()
    }
    both = vaes[TO_REAL].state_dict(prefix="vae.") | vaes[TO_RENDER].state_dict(prefix="vae_b2a.")
    return layout | {"sd_vae_enc": both, "sd_vae_dec": both}


def read_upstream(path: Path) -> dict[str, Any]:
    try:
        stored = torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        stored = None
    if not isinstance(stored, dict) or not {"rank_unet", "rank_vae", "sd_vae_enc", *ADAPTERS} <= stored.keys():
        raise BridgeError(f"{path} is not a checkpoint of CycleGAN-Turbo, or holds more than tensors and plain values.")
    return stored


class Turbo(Translator):
    """It stays in float32, since in mixed precision it is reported to learn only to copy."""

    captions: Tensor

    def __init__(self, settings: Translation) -> None:
        stored = read_upstream(settings.turbo.upstream) if settings.turbo.upstream else None
        if stored:
            ranks = {"unet_rank": stored["rank_unet"], "vae_rank": stored["rank_vae"], "upstream": None}
            settings = settings.model_copy(update={"turbo": settings.turbo.model_copy(update=ranks)})
        super().__init__(settings)
        own, folder = settings.turbo, weights_folder(settings.turbo.base, FILES)
        library: Any = diffusers
        options = {"use_safetensors": True, "local_files_only": True}
        self.unet = library.UNet2DConditionModel.from_pretrained(folder / "unet", **options)
        adapt(self.unet, vae := library.AutoencoderKL.from_pretrained(folder / "vae", **options), own)
        self.vaes = nn.ModuleList([vae, copy.deepcopy(vae)])
        self.signal = float(library.DDPMScheduler.from_pretrained(folder / "scheduler").alphas_cumprod[TIMESTEP])
        self.register_buffer("captions", _embedded([own.real_caption, own.render_caption], folder))
        if own.checkpointing:
            self.unet.enable_gradient_checkpointing()
        if stored:
            self._import(stored)

    def _import(self, stored: dict[str, Any]) -> None:
        layout = upstream_layout(self.unet, self.vaes)
        for part in (*ADAPTERS, "sd_vae_enc"):  # The other VAE entry is a copy.
            for key, tensor in layout[part].items():
                if key not in stored[part] or stored[part][key].shape != tensor.shape:
                    raise BridgeError(f"The checkpoint does not fit {self.settings.turbo.base}: see {key} in {part}.")
                tensor.copy_(stored[part][key])

    def translate(self, images: Tensor, direction: int, noise: Tensor | None = None) -> Tensor:
        vae: Any = self.vaes[direction]

        def run(block: nn.Module, values: Tensor) -> Tensor:
            saving = self.settings.turbo.checkpointing and torch.is_grad_enabled()
            return checkpoint(block, values, use_reentrant=False) if saving else block(values)

        def leave(half: Any, values: Tensor) -> Tensor:
            return half.conv_out(half.conv_act(half.conv_norm_out(values)))

        skips = [vae.encoder.conv_in(2 * images - 1)]
        for block in vae.encoder.down_blocks:
            skips.append(run(block, skips[-1]))
        mean, log_variance = vae.quant_conv(leave(vae.encoder, run(vae.encoder.mid_block, skips.pop()))).chunk(2, 1)
        noise = torch.randn_like(mean) if noise is None else functional.pixel_unshuffle(noise, 8)[:, : mean.shape[1]]
        latent = (mean + noise * (log_variance.clamp(-30, 20) / 2).exp()) * vae.config.scaling_factor
        guess = self.unet(latent, TIMESTEP, self.captions[direction].expand(len(images), -1, -1)).sample
        clean = (latent - (1 - self.signal) ** 0.5 * guess) / self.signal**0.5  # A single DDPM step ends here.
        hidden = run(vae.decoder.mid_block, vae.decoder.conv_in(vae.post_quant_conv(clean / vae.config.scaling_factor)))
        for number, block in enumerate(vae.decoder.up_blocks, 1):
            hidden = run(block, hidden + getattr(vae.decoder, f"skip_conv_{number}")(skips.pop()))
        return leave(vae.decoder, hidden).clamp(-1, 1) / 2 + 0.5

    def forward(self, renders: Tensor, objects: Tensor, noise: Tensor) -> Tensor:
        return self.translate(renders, TO_REAL, noise)

    def learnt(self) -> dict[str, Tensor]:
        # The skips' own weights are frozen, but an imported checkpoint may have changed them.
        return {
            key: value
            for key, value in self.state_dict().items()
            if "lora" in key or "skip_conv" in key or key.startswith("unet.conv_in.")
        }

    def contest(self) -> Contest:
        return TurboContest(self)


def _embedded(captions: list[str], folder: Path) -> Tensor:
    from transformers import CLIPTokenizer

    tokens = CLIPTokenizer.from_pretrained(folder / "tokenizer")(
        captions, padding="max_length", truncation=True, return_tensors="pt"
    )
    with torch.no_grad():
        return load_transformer("CLIPTextModel", folder / "text_encoder").float()(tokens.input_ids)[0]


class TurboContest(Contest):
    def __init__(self, generator: Turbo) -> None:
        super().__init__()
        settings = generator.settings
        self.generator, self.features, self.lpips = (
            generator,
            Clip(settings.critic).eval(),
            Lpips(settings.turbo.perceptual).eval(),
        )
        self.critics = nn.ModuleList(Critic(self.features.widths, 256, 3) for _ in (TO_REAL, TO_RENDER))
        self.to(device())
        self.optimizers = {
            name: torch.optim.AdamW([own for own in part.parameters() if own.requires_grad], settings.learning_rate)
            for name, part in (("generator", generator), ("critics", self.critics))
        }
        self.phases = [
            *(("generator", loss) for loss in (self._cycle, self._adversarial, self._identity)),
            ("critics", lambda batch: self._judged(batch.made["false"], real=False) / 2),
            ("critics", lambda batch: self._judged([batch.targets, batch.renders], real=True) / 2),
        ]

    def _distance(self, made: Tensor, wanted: Tensor, perceptual: float) -> Tensor:
        return 2 * (made - wanted).abs().mean() + perceptual * self.lpips(made, wanted)  # L1 on colours from -1 to 1.

    def _cycle(self, batch: Batch) -> Tensor:
        translate = self.generator.translate
        trips = ((batch.renders, TO_REAL, TO_RENDER), (batch.targets, TO_RENDER, TO_REAL))
        return torch.stack(
            [self._distance(translate(translate(start, out), back), start, 10) for start, out, back in trips]
        ).sum()

    def _identity(self, batch: Batch) -> Tensor:
        stays = ((batch.targets, TO_REAL), (batch.renders, TO_RENDER))
        return torch.stack(
            [self._distance(self.generator.translate(start, way), start, 1) for start, way in stays]
        ).sum()

    def _adversarial(self, batch: Batch) -> Tensor:
        made = [self.generator.translate(batch.renders, TO_REAL), self.generator.translate(batch.targets, TO_RENDER)]
        batch.made["false"] = [own.detach() for own in made]
        return self._judged(made, real=True)

    def _judged(self, images: list[Tensor], real: bool) -> Tensor:
        return (
            0.5
            * torch.stack(
                [critic(self.features(jittered(own)), real) for critic, own in zip(self.critics, images, strict=True)]
            ).sum()
        )
