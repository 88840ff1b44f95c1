"""Brings the older spellings of HIP arguments to `name=value, name=value`.

ROCm 3.5 wrote `name(value) name(value)`, and rocprof's converter rewrote later traces to much the same
form when it filled its database.
"""

import pyarrow as pa
import pyarrow.compute as pc

# A kernel's name may hold anything, so it ends where the arguments that launches start with begin.
_FIRST_ARGUMENTS = "function_address|f|func|stream|hostFunction|launchParamsList|phGraphNode"
_KERNEL = rf"^kernel\((?P<kernel>.*?)\)(?: (?P<rest>(?:{_FIRST_ARGUMENTS})\(.*))?$"


def is_bracketed(arguments: pa.StringArray) -> pa.BooleanArray:
    return pc.match_substring_regex(arguments, r"^\w+\(")


def split_kernel(arguments: pa.StringArray) -> tuple[pa.StringArray, pa.StringArray]:
    """The kernel's name (null if there is none) and the other arguments."""
    parts = pc.extract_regex(arguments, _KERNEL)
    return pc.struct_field(parts, "kernel"), pc.coalesce(pc.struct_field(parts, "rest"), arguments)


def to_assignments(arguments: pa.StringArray) -> pa.StringArray:
    text = pc.replace_substring(arguments, "((nil))", "(0)")
    text = pc.replace_substring_regex(text, r"\)+$", "")
    text = pc.replace_substring(pc.replace_substring(text, ") ", ", "), "(", "=")
    # ROCm 3.5 had a shorter name for the length of a copy or memset.
    return pc.replace_substring_regex(text, r"^(dst=.*), size=", r"\1, sizeBytes=")
