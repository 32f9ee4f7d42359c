"""Builds the extension modules with CMake. All metadata is in setup.cfg."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nanobind
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MODULES = ("foretrace.replay._native", "foretrace.tracer.format._native")
CARRIED = "otf2|open-trace-format2|zstd"


def licence_of(library: Path) -> Path | None:
    name = library.name.removeprefix("lib").partition(".")[0]
    places = ("share/doc/*{}*/copyright", "share/*/*{}*/LICENSE*", "share/*/*{}*/COPYING")
    prefixes = library.resolve().parents
    found = (path for at in prefixes for each in places for path in at.glob(each.format(name)))
    return next(found, None)


class CMakeBuild(build_ext):
    def build_extensions(self) -> None:
        # FORETRACE_BUILD keeps the objects between editable installs.
        folder = Path(os.environ.get("FORETRACE_BUILD", self.build_temp)).absolute()
        options = [
            "-DCMAKE_BUILD_TYPE=Release",
            f"-DPython_EXECUTABLE={sys.executable}",
            f"-Dnanobind_DIR={nanobind.cmake_dir()}",
            *shlex.split(os.environ.get("CMAKE_ARGS", "")),
        ]
        self.spawn(["cmake", "-S", ".", "-B", str(folder), *options])
        self.spawn(["cmake", "--build", str(folder), "--parallel", str(os.cpu_count() or 1)])
        for extension in self.extensions:
            target = Path(self.get_ext_fullpath(extension.name))
            target.parent.mkdir(parents=True, exist_ok=True)
            self.copy_file(str(folder / self.get_ext_filename(extension.name)), str(target))
        if not self.editable_mode:
            self.carry_libraries(folder / self.get_ext_filename(MODULES[0]))

    def carry_libraries(self, module: Path) -> None:
        """Copies them with their licences, so that a wheel replays where they are not installed."""
        carried = Path(self.build_lib, "foretrace", "libraries")
        carried.mkdir(parents=True, exist_ok=True)
        # CMake's build folder has none, so these are the system's.
        needed = subprocess.run(["ldd", module], capture_output=True, text=True, check=True).stdout
        for name, path in re.findall(rf"(lib(?:{CARRIED})\S*) => (/.*) \(0x", needed):
            self.copy_file(path, str(carried / name))
            if licence := licence_of(Path(path)):
                self.copy_file(str(licence), str(carried / f"{name}.LICENSE"))
            else:
                self.warn(f"found no licence for {path}; add it before passing the wheel on")


setup(ext_modules=[Extension(name, []) for name in MODULES], cmdclass={"build_ext": CMakeBuild})
