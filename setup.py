"""Builds the extension modules with CMake. All metadata is in setup.cfg."""

import os
import shlex
import sys
from pathlib import Path

import nanobind
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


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


MODULES = ("foretrace.replay._native", "foretrace.tracer.format._native")
setup(ext_modules=[Extension(name, []) for name in MODULES], cmdclass={"build_ext": CMakeBuild})
