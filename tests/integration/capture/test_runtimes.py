"""Which HIP library the app has loaded, and what happens when it is not a known one."""

import re

import pytest


def with_renamed_runtime(runtime, folder, rename):
    """work.hip and a copy of the runtime, both with another soname of the same length."""
    soname = re.match(r"libamdhip64\.so\.\d", runtime.hip_library.name)[0]
    old, new = (name.encode().ljust(len(soname) + 1, b"\0") for name in (soname, rename(soname)))
    library, program = folder / rename(soname), folder / "work"
    library.write_bytes(runtime.hip_library.read_bytes().replace(old, new))
    program.write_bytes(runtime.program("work").read_bytes().replace(old, new))
    program.chmod(0o755)
    return program, library, f"{folder}:{runtime.hip_library.parent}"


def test_the_runtime_that_a_wheel_brings_is_used(runtime, profile_here, tmp_path):
    program, library, path = with_renamed_runtime(runtime, tmp_path, lambda soname: "libamdhip64.so")
    run = profile_here(runtime, "env", f"LD_LIBRARY_PATH={path}", program, "threads")
    assert (run.faults, run.value("SELECT count(api_id) FROM kernels")) == ({}, 100)
    assert run.value("SELECT value FROM meta WHERE key = 'hip_library'") == str(library)


def test_an_unknown_runtime_is_captured_at_the_hsa_level(runtime, profile_here, tmp_path):
    program, _, path = with_renamed_runtime(runtime, tmp_path, lambda soname: soname[:-1] + "9")
    run = profile_here(runtime, "env", f"LD_LIBRARY_PATH={path}", program, "threads")
    assert run.faults == {"unknown_hip_runtime": 1}
    assert "captured at the HSA level" in run.err
    assert run.value("SELECT count(*) FROM api WHERE domain = 'hip'") == 0
    assert run.rows("SELECT name, gpu, grid_x, count(*) FROM kernels GROUP BY 1, 2, 3") == [
        ("first()", index // 2, 32 * (index + 1), 25) for index in range(4)
    ]
    assert run.value("SELECT count(*) FROM memsets") == 4
    assert run.value("SELECT count(*) FROM memcopies") >= 8


def test_an_unknown_hsa_table_is_left_alone(runtime, profile_here, tmp_path):
    (tmp_path / "runtimes.txt").write_text("hsa core 9.0 9 125 0 hsa_init\n")
    run = profile_here(runtime, "env", f"ROCPROF_PY_API_TABLES={tmp_path}", runtime.program("work"), "events")
    assert run.faults == {"unknown_hsa_runtime": 1}


@pytest.mark.parametrize("setting", [{}, {"HSA_TOOLS_ROCPROFILER_V1_TOOLS": 0}])
def test_the_runtime_is_told_to_load_us_beside_a_rocprofiler_sdk_tool(system_runtime, profile_here, setting):
    assert profile_here(system_runtime, "printenv", "HSA_TOOLS_ROCPROFILER_V1_TOOLS", **setting).out == "1\n"
