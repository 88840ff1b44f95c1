"""Whether this machine has an AMD GPU that this user may use."""

import os

DRIVER_DEVICE = "/dev/kfd"


def why_no_gpu() -> str | None:
    """The cause and the cure, or None if the kernel driver answers."""
    try:
        os.close(os.open(DRIVER_DEVICE, os.O_RDWR))
    except PermissionError:
        return f"you may not open {DRIVER_DEVICE}; join the render and video groups, or try --virtual-gpu"
    except OSError:
        return f"there is no AMD GPU here (no {DRIVER_DEVICE}); add --virtual-gpu to run on a virtual one"
    return None
