"""Reads the kernels that nvcc made, with NVIDIA's cuobjdump and nvdisasm from PyPI."""

import re
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

TOOLS = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")


@dataclass(frozen=True)
class Instruction:
    words: list[str]  # of its opcode, such as LDG, E, 128 and CONSTANT
    lines: list[tuple[str, int]]  # its file's name and its line, and each place it was inlined at

    def __str__(self):
        return ".".join(self.words) + "".join(f" at {name}:{n}" for name, n in self.lines[:1])

    def is_from(self, function):
        return not function.isdisjoint(self.lines)


@dataclass
class Kernel:
    name: str
    architecture: str
    local_bytes: int  # of each thread's stack and local memory
    instructions: list[Instruction] = field(default_factory=list)

    def __str__(self):
        return f"{self.name} for {self.architecture}"

    def having(self, *opcodes):
        return [each for each in self.instructions if each.words[0] in opcodes]


def tool(name, *words, **options):
    program = shutil.which(name, path=TOOLS) or shutil.which(name)
    assert program, f"there is no {name}; install tests/requirements.txt"
    return subprocess.check_output([program, *words], text=True, **options)


def kernels_of_cubin(cubin):
    listing = tool("nvdisasm", "--print-code", "--print-line-info-inline", cubin)
    architecture = re.search(r"sm_\w+", cubin.name)[0]
    usage = tool("cuobjdump", "--dump-resource-usage", cubin)
    sizes = re.findall(r"Function (\S+):\s+REG:\d+ STACK:(\d+) SHARED:\d+ LOCAL:(\d+)", usage)
    kernels = {name: Kernel(name, architecture, int(a) + int(b)) for name, a, b in sizes}
    lines, after_code = [], True
    for text in listing.splitlines():
        if section := re.match(r"\s*\.section\s+\.text\.([^,\s]+)", text):
            kernel, lines = kernels[section[1]], []
        elif "//## File" in text:
            places = re.findall(r'"([^"]+)", line (\d+)', text)
            lines = ([] if after_code else lines) + [(Path(p).name, int(n)) for p, n in places]
            after_code = False
        elif code := re.match(r"\s*/\*[0-9a-f]+\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)", text):
            kernel.instructions.append(Instruction(code[1].split("."), lines))
            after_code = True
    return list(kernels.values())


def kernels_in(binary, folder):
    """For each architecture that it has machine code for. The folder gets the cubins."""
    tool("cuobjdump", "--extract-elf", "all", binary, cwd=folder)
    return [
        kernel for cubin in sorted(folder.glob("*.cubin")) for kernel in kernels_of_cubin(cubin)
    ]


def lines_of(source, function):
    """Of its definition, which starts and ends in the first column."""
    text = source.read_text()
    found = re.search(rf"^\w[^\n(]*\b{function}\(.*?^}}", text, re.M | re.S)
    assert found, f"{source} has no function {function}"
    first, last = (text.count("\n", 0, place) + 1 for place in found.span())
    return {(source.name, line) for line in range(first, last + 1)}
