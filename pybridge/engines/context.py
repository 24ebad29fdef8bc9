"""An OpenGL context with no window, on a GPU if there is one."""

import sys
from contextlib import suppress
from importlib import import_module

import moderngl

from pybridge.errors import BridgeError
from pybridge.install import opengl_remedy

MAX_DEVICES = 8


def is_software(context: moderngl.Context) -> bool:
    return any(name in context.info["GL_RENDERER"].lower() for name in ("llvmpipe", "softpipe", "software"))


def _egl(device: int) -> moderngl.Context:
    # The unversioned library names exist only where development packages are installed.
    libraries = {"libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
    return moderngl.create_context(330, standalone=True, backend="egl", device_index=device, **libraries)  # type: ignore[arg-type]


def open_context() -> moderngl.Context:
    try:
        if sys.platform != "linux":
            return moderngl.create_context(330, standalone=True)
        # torch loads triton late. It has its own LLVM, and crashes the process if Mesa's was loaded first.
        with suppress(ImportError):
            import_module("triton")
        usable = []
        for device in range(MAX_DEVICES):
            with suppress(Exception):
                if not is_software(context := _egl(device)):
                    return context
                context.release()
                usable.append(device)
        return _egl(usable[0] if usable else 0)
    except Exception as error:  # moderngl raises nothing more specific.
        raise BridgeError(f"OpenGL 3.3 could not be started ({error}). {opengl_remedy()}") from None
