"""How to install what is missing."""

import json
import platform
import sys
from contextlib import suppress
from pathlib import Path

# By name: what an extra is for, and the modules that it brings.
EXTRAS = {
    "learn": (
        "run, enhance, gate, train, predict and evaluate",
        (
            "torch",
            "transformers",
            "safetensors",
            "filelock",
            "huggingface_hub",
            "timm",
            "segmentation_models_pytorch",
            "accelerate",
            "scipy",
            "torchvision",
        ),
    ),
    "generative": ("the turbo translator and Real-ESRGAN", ("diffusers", "peft", "spandrel", "lpips")),
    "yolo": ("the YOLO models, under the AGPL", ("ultralytics",)),
    "maniqa": ("the gate's maniqa rule, for non-commercial use", ("pyiqa",)),
    "onnx": ("export", ("onnxruntime", "onnxscript")),
    "cluster": ("run --scheduler", ("distributed",)),
}

_OPENGL_PACKAGES = {
    "debian": "sudo apt-get install -y libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri",
    "fedora": "sudo dnf install -y mesa-libEGL mesa-libGL mesa-dri-drivers",
    "rhel": "sudo dnf install -y mesa-libEGL mesa-libGL mesa-dri-drivers",
    "arch": "sudo pacman -S mesa libglvnd",
    "suse": "sudo zypper install Mesa-libEGL1 Mesa-libGL1 Mesa-dri",
}


def install_line(extra: str) -> str:
    """Return the pip command that adds an extra from where this copy came. The bare name is not on PyPI."""
    from importlib import metadata

    origin = json.loads(metadata.distribution("surgibridge").read_text("direct_url.json") or "{}")
    url = origin.get("url", Path.cwd().as_uri())
    if vcs := origin.get("vcs_info"):
        host_named = url.replace("file:///", "file://localhost/")  # The pip of Python 3.11 insists on a host.
        url = f"{vcs['vcs']}+{host_named}@{vcs['commit_id']}"
    wanted = f'-e "{url}[{extra}]"' if origin.get("dir_info", {}).get("editable") else f'"surgibridge[{extra}] @ {url}"'
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m pip install {wanted}"


def opengl_remedy() -> str:
    if platform.system() == "Windows":
        return "Install your graphics card's driver. In a virtual machine, install Mesa for Windows."
    if platform.system() == "Darwin":
        return "OpenGL comes with macOS, but needs a logged-in desktop session."
    family = []
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        family = [release["ID"], *release.get("ID_LIKE", "").split()]
    line = next((_OPENGL_PACKAGES[name] for name in family if name in _OPENGL_PACKAGES), _OPENGL_PACKAGES["debian"])
    return f"Install EGL and Mesa with: {line}"
