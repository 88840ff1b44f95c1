"""Builds the native libraries and ships schemas/ inside the package.

Every folder with a library.cfg is one plain shared library, loaded by path; none uses Python's C API.
"""

import configparser
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

COMPILE_FLAGS = ["-std=c++17", "-O2", "-g0", "-fvisibility=hidden", "-Wall", "-Wextra"]
if os.environ.get("ROCPROF_PY_WERROR"):
    COMPILE_FLAGS.append("-Werror")


def link_time_flags() -> list[str]:
    """For inlining across files, where the toolchain can: clang needs a linker plugin that may be missing."""
    flags = ["-flto=auto", "-fno-plt"]
    compiler = shlex.split(os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "c++")
    with tempfile.TemporaryDirectory() as folder:
        probe = [*compiler, *flags, "-x", "c++", "-", "-o", os.path.join(folder, "probe")]
        try:
            subprocess.run(probe, input=b"int main() {}", capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            return []
    return flags


def describe_library(manifest: Path) -> Extension:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(manifest)
    library, folder = parser["library"], manifest.parent

    def matching(patterns: str) -> list[str]:
        return sorted(os.path.normpath(path) for pattern in patterns.split() for path in folder.glob(pattern))

    inlining = link_time_flags() if library.getboolean("inline_across_files", False) else []
    extension = Extension(
        "rocprof_py.lib." + library["file"].replace(".", "_").replace("/", "."),
        sources=matching(library.get("sources", "*.cpp")),
        depends=[str(manifest), *matching("**/*.h " + library.get("depends", ""))],
        include_dirs=[str(folder), "plugins"],
        extra_compile_args=COMPILE_FLAGS + inlining + library.get("compile", "").split(),
        extra_link_args=inlining + library.get("link", "").split(),
        language="c++",
    )
    extension.library_file = library["file"]
    return extension


def native_libraries() -> list[Extension]:
    # The Makefile builds them in a step of its own, since pip would compile everything at each install.
    if os.environ.get("ROCPROF_PY_SKIP_NATIVE"):
        return []
    manifests = list(Path("rocprof_py").rglob("library.cfg"))
    if sys.platform == "linux" and platform.machine() == "x86_64":
        manifests += Path("plugins").rglob("library.cfg")
    return [describe_library(manifest) for manifest in sorted(manifests)]


class BuildLibraries(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        # setuptools asks by the whole dotted name and by its last part.
        for extension in self.extensions:
            if extension.name == fullname:
                return os.path.join("rocprof_py", "lib", extension.library_file)
            if extension.name.rpartition(".")[2] == fullname:
                return os.path.basename(extension.library_file)
        return super().get_ext_filename(fullname)

    def build_extensions(self) -> None:
        compile_serially = self.compiler.compile

        def compile_in_parallel(sources: list[str], **options: object) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return [built[0] for built in pool.map(lambda s: compile_serially([s], **options), sources)]

        self.compiler.compile = compile_in_parallel
        super().build_extensions()

    def copy_extensions_to_source(self) -> None:
        for extension in self.extensions:
            Path(self.get_ext_filename(extension.name)).parent.mkdir(parents=True, exist_ok=True)
        super().copy_extensions_to_source()


class BuildWithSchemas(build_py):
    def run(self) -> None:
        super().run()
        shutil.copytree("schemas", Path(self.build_lib, "rocprof_py", "schemas"), dirs_exist_ok=True)


setup(ext_modules=native_libraries(), cmdclass={"build_ext": BuildLibraries, "build_py": BuildWithSchemas})
