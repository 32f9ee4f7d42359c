"""The file in which a recording keeps its call paths, and where its samples fell."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple, Self

from foretrace.base.versioned import read_versioned, validated, write_versioned
from foretrace.tracer.format.parts import Address

PROFILE_FILE = "profile.json"


class Place(NamedTuple):
    """What debug information or a symbol table says of an address."""

    function: str
    file: str = ""
    line: int = 0


Places = dict[Address, list[Place]]


class Frame(NamedTuple):
    """A place in the code. Without symbols, `function` is an address such as "a.out+0x10"."""

    function: str
    file: str
    line: int
    object: str
    address: int

    @property
    def has_symbol(self) -> bool:
        return not self.function.startswith(f"{PurePath(self.object).name}+0x")

    @property
    def text(self) -> str:
        """The source line, or else the function, or else the address."""
        if self.file:
            return f"{self.file}:{self.line}"
        at = f"{PurePath(self.object).name}+{self.address:#x}"
        return self.function if self.has_symbol else at


class CallPath(NamedTuple):
    """One way to a call site."""

    site: str
    frames: list[int]
    """From the function that calls MPI outwards."""
    wrappers: int
    """How many frames are wrappers. The next frame names the site."""


class Samples(NamedTuple):
    """How often a rank was found at a place, in the work before the calls of a path."""

    rank: int
    path: int
    frame: int
    ticks: int


@dataclass(frozen=True)
class CodeProfile:
    """The contents of profile.json. Paths and samples give frames and paths by their position."""

    frames: list[Frame]
    paths: list[CallPath]
    samples: list[Samples]

    def __post_init__(self) -> None:
        frames, paths = range(len(self.frames)), range(len(self.paths))
        for path in self.paths:
            if not (
                0 <= path.wrappers < len(path.frames) and all(n in frames for n in path.frames)
            ):
                raise ValueError("a path has a frame that is not listed")
        for each in self.samples:
            if each.path not in paths or each.frame not in frames:
                raise ValueError("a sample has a path or a frame that is not listed")
            if not (0 <= each.rank < 2**31 and 0 < each.ticks < 2**40):
                raise ValueError("a sample's rank or count is out of range")
        if not all(0 <= each.line < 2**32 and 0 <= each.address < 2**63 for each in self.frames):
            raise ValueError("a frame's line or address is out of range")

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Returns the profile of the recording in `folder`, which is empty if it has none."""
        if not (path := folder / PROFILE_FILE).exists():
            return cls([], [], [])
        return validated(path, cls, read_versioned(path, "profile", 1))

    def write(self, folder: Path) -> None:
        write_versioned(folder / PROFILE_FILE, "profile", 1, vars(self), indent=None)
