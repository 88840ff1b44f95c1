"""What each category of Kineto event is in the model."""

from enum import Enum, auto


class Group(Enum):
    """In the order of delivery, in which GPU work follows its calls."""

    CALL = auto()
    HOST_OP = auto()
    ANNOTATION = auto()
    KERNEL = auto()
    COPY = auto()
    MEMSET = auto()
    METADATA = auto()
    OTHER = auto()  # Has no place in the model.
    REPEAT = auto()  # Repeats what other events say: arrows, and the span of the whole trace.


HOST_GROUPS = (Group.CALL, Group.HOST_OP, Group.ANNOTATION)

# The short names are those of PyTorch before 1.13.
_GROUPS = {
    Group.CALL: ("cuda_runtime", "cuda_driver", "hip_runtime", "runtime"),
    Group.KERNEL: ("kernel",),
    Group.COPY: ("gpu_memcpy", "memcpy"),
    Group.MEMSET: ("gpu_memset", "memset"),
    Group.HOST_OP: ("cpu_op", "python_function", "operator"),
    Group.ANNOTATION: ("user_annotation",),
    Group.METADATA: ("",),
    Group.REPEAT: ("ac2g", "async_gpu", "async_cpu_to_gpu", "fwdbwd", "forward_backward", "trace"),
}
_GROUP_OF = {category: group for group, categories in _GROUPS.items() for category in categories}


def group_of(category: str | None) -> Group:
    return _GROUP_OF.get((category or "").lower(), Group.OTHER)
