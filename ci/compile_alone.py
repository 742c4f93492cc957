#!/usr/bin/env python3
"""usage: ci/compile_alone.py BUILD_FOLDER [FILE]...

Checks that each .cpp and .h of the rooms, or each FILE, compiles alone. The build joins a room's
files into one unit, where a missing include goes unnoticed.

Nearly all the time would go into parsing the same system headers again and again, so a few sets of
them are precompiled. A file gets a set only if its own includes bring in every file of that set
anyway, so the set cannot supply anything that the file lacks. A header that another file
includes first is checked along with that file, if both would get the same set.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sources import ROOT, all_sources, first_include, includes, reached_from

Headers = frozenset[str]  # names, as they stand in an #include


def compiler_command(build: Path) -> list[str]:
    """Clang, with the standard, the macros and the include folders of all the C++ targets."""
    options: dict[tuple[str, ...], None] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"]) if not entry["file"].endswith(".c") else []
        for word, following in zip(words, words[1:]):
            if word == "-isystem":
                options[word, following] = None
            elif word.startswith(("-D", "-I", "-std=")):
                options[(word,)] = None
    return ["clang++", "-w", *(word for option in options for word in option)]


def system_headers(path: Path) -> Headers:
    return frozenset(name for file in reached_from(path) for name in includes(file)[1])


def text_including(headers: Headers) -> str:
    return "".join(f"#include <{name}>\n" for name in sorted(headers))


def files_behind(compiler: list[str], header: str) -> set[str]:
    """Every file that a header brings in. None, if there is no such header."""
    command = [*compiler, "-M", "-MT", "", "-x", "c++", "-"]
    text = text_including(frozenset([header]))
    listed = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return {word for word in listed.stdout.split() if os.path.isfile(word)}


def choose_sets(needs: list[Headers], behind: dict[str, set[str]]) -> dict[Headers, Headers]:
    """For the system headers of each file, the set to precompile, if one pays.

    Greedy: it takes the set that saves the most bytes of parsing, until none saves more than making
    the set costs, which is about twice the cost of parsing it.
    """
    files = {need: set().union(*(behind[name] for name in need)) for need in needs}
    size = {need: sum(map(os.path.getsize, files[need])) for need in files}
    users = {offer: [need for need in needs if files[offer] <= files[need]] for offer in files}
    chosen: dict[Headers, Headers] = {}

    def gain(offer: Headers, need: Headers) -> int:
        return max(size[offer] - (size[chosen[need]] if need in chosen else 0), 0)

    def profit(offer: Headers) -> int:
        return sum(gain(offer, need) for need in users[offer]) - 2 * size[offer]

    while profit(best := max(files, key=profit)) > 0:
        chosen.update({need: best for need in users[best] if gain(best, need) > 0})
    return chosen


def precompile(compiler: list[str], headers: Headers, source: Path) -> list[str]:
    """Returns the options that make the compiler use the result."""
    source.write_text(text_including(headers))
    output = str(source.with_suffix(".pch"))
    options = ["-fpch-instantiate-templates", "-x", "c++-header", "-c", str(source), "-o", output]
    subprocess.run([*compiler, *options], check=True)
    return ["-include-pch", output]


def compiles(command: list[str], path: Path) -> bool:
    options = ["-fsyntax-only", "-ferror-limit=3", "-x", "c++", str(path)]
    result = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(f"{path.relative_to(ROOT)} does not compile alone:\n{result.stderr}", file=sys.stderr)
    return result.returncode == 0


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    compiler = compiler_command(Path(sys.argv[1]))
    paths = [Path(name).resolve() for name in sys.argv[2:]] or all_sources()
    needs = {path: system_headers(path) for path in paths if path.suffix in {".cpp", ".h"}}
    # A header that needs mpi.h is C, which an MPI's own wrapper compiles file by file.
    needs = {path: need for path, need in needs.items() if "mpi.h" not in need}
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        names = sorted(set().union(*needs.values()))
        behind = dict(zip(names, pool.map(lambda name: files_behind(compiler, name), names)))
        found = [need for need in needs.values() if all(behind[name] for name in need)]
        chosen = choose_sets(found, behind) if found else {}
        made = {
            headers: pool.submit(precompile, compiler, headers, Path(scratch, f"{number}.h"))
            for number, headers in enumerate(set(chosen.values()))
        }
        options = {need: made[headers].result() for need, headers in chosen.items()}
        commands = {path: compiler + options.get(need, []) for path, need in needs.items()}
        covered = {
            first
            for path, command in commands.items()
            if (first := first_include(path)) and commands.get(first) == command
        }
        units = [path for path in commands if path not in covered]
        faults = list(pool.map(lambda path: compiles(commands[path], path), units)).count(False)
    spent = os.times()
    print(
        f"{len(needs)} files in {len(units)} compilations: {faults} do not compile alone "
        f"({spent.children_user + spent.children_system:.0f} s of CPU)"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
