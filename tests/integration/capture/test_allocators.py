"""Apps with an allocator of their own, or a sanitizer, start and are traced."""

import os
import subprocess

import pytest

from tests.support.rocm import ON_ROCM7, host_library

ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"]
OPTIONS = ["--concurrent", "--stacks"]
# Older hipccs come without Clang's sanitizers.
LINKERS = ["g++", "hipcc"] if ON_ROCM7 else ["g++"]


def installed_path(library):
    path = subprocess.check_output(["g++", f"-print-file-name={library}"], text=True).strip()
    if not os.path.isabs(path):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{library} is not installed")
    return path


@pytest.fixture
def settings(tmp_path, system_runtime):
    """What the runtime needs under a sanitizer with no profiler too. Nothing of the tracer is excused."""
    leaking = ["libhsa-runtime64", "libhsakmt", "libamdhip64", "libamd_comgr", "libLLVM", "libclang-cpp"]
    (tmp_path / "leaks").write_text("".join(f"leak:{name}\n" for name in leaking))
    racing = ["libhsa-runtime64", "libamdhip64", "libvirtual_gpu"]
    # The HSA runtime of ROCm 5.7 also unlocks a mutex that it does not hold, and leaves a thread unjoined.
    others = "mutex:libhsa-runtime64\nthread:libhsa-runtime64\n" if system_runtime.version == (5, 7) else ""
    (tmp_path / "races").write_text("".join(f"race:{name}\n" for name in racing) + others)
    return {
        # HIP's compiler gives the thread that starts HIP a signal stack that AddressSanitizer cannot free.
        "ASAN_OPTIONS": "use_sigaltstack=0",
        "LSAN_OPTIONS": f"suppressions={tmp_path / 'leaks'}",
        "TSAN_OPTIONS": f"suppressions={tmp_path / 'races'}",
    }


def against_deadlock(sanitizer):
    """The libraries to preload with it."""
    return [str(host_library("unlocked_library_walk"))] if sanitizer in ("thread", "libtsan.so") else []


def assert_traced(run):
    assert "SUMMARY" not in run.err
    assert run.faults == {}
    assert run.value("SELECT count(stack_id) FROM kernels WHERE api_id NOT NULL") == 100


@pytest.mark.parametrize("library", ALLOCATORS)
def test_a_linked_allocator(runtime, profile_here, library):
    program = runtime.program("work", "-Wl,--no-as-needed", f"-l:{os.path.basename(installed_path(library))}")
    assert library in subprocess.check_output(["ldd", program], text=True)
    assert_traced(profile_here(runtime, *OPTIONS, program, "threads"))


@pytest.mark.parametrize("library", [*ALLOCATORS, "libasan.so", "liblsan.so", "libtsan.so"])
def test_preloaded_into_us_and_the_app(system_runtime, profile, settings, library):
    path = installed_path(library)
    # The loader names each library that it starts, and the process.
    variables = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": "loader", **settings}
    variables["LD_PRELOAD"] = ":".join([path, *against_deadlock(library)])
    run = profile(system_runtime, *OPTIONS, system_runtime.program("work"), "threads", **variables)
    assert_traced(run)
    pid = run.value("SELECT DISTINCT pid FROM api")
    assert f"calling init: {path}" in (run.folder / f"loader.{pid}").read_text()


@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread", "undefined"])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_linked_sanitizer(system_runtime, profile_here, settings, linker, sanitizer):
    """GCC's are shared libraries, and Clang's are part of the program."""
    program = system_runtime.program("work", f"-fsanitize={sanitizer}", "-Wl,--no-as-needed", linker=linker)
    if preloaded := against_deadlock(sanitizer):
        settings["LD_PRELOAD"] = ":".join(preloaded)
    assert_traced(profile_here(system_runtime, *OPTIONS, program, "threads", **settings))


def test_a_race_detector_sees_mappings_on_the_virtual_gpu(system_runtime):
    path = installed_path("libtsan.so")
    assert system_runtime.run(system_runtime.hsa_program("remap"), LD_PRELOAD=path).stderr == ""


def test_a_child_whose_libraries_need_much_thread_local_storage(system_runtime, profile_here):
    library = host_library("large_thread_storage")
    program = system_runtime.program("work", "-Wl,--no-as-needed", library)
    assert_traced(profile_here(system_runtime, "--stacks", "sh", "-c", '"$0" threads; true', program))


def test_the_users_own_settings_stay(system_runtime, profile_here):
    given = {"GLIBC_TUNABLES": "glibc.malloc.arena_max=2", "ASAN_OPTIONS": "detect_leaks=0"}
    tunables, options = profile_here(system_runtime, "printenv", *given, **given).out.split()
    assert tunables == given["GLIBC_TUNABLES"]
    assert options == "detect_leaks=0:verify_asan_link_order=0"
