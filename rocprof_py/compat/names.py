"""rocprof's names for its files, and its short kernel names."""

CSV_ENDINGS = (
    ".csv",
    ".stats.csv",
    ".hip_stats.csv",
    ".hsa_stats.csv",
    ".kfd_stats.csv",
    ".copy_stats.csv",
    ".memcopy_info.csv",
)
_OPENING = {")": "(", ">": "<", "]": "["}


def base_name(name: str) -> str:
    """`void ns::scale<float>(float*)` gives `scale`. A name that would vanish is kept whole."""
    head = name.rstrip()
    while head[-1:] in _OPENING:
        head = head[: _group_start(head)].rstrip()
    return head.replace(":", " ").rpartition(" ")[2] or name


def _group_start(text: str) -> int:
    """Where the bracketed group that ends `text` opens; 0 if it never does."""
    closing, depth = text[-1], 0
    for position in reversed(range(len(text))):
        depth += (text[position] == closing) - (text[position] == _OPENING[closing])
        if depth == 0:
            return position
    return 0
