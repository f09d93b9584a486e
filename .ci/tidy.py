"""Runs clang-tidy on the files that follow the build folder, and fails if it finds anything.

It spends most of its time on the libraries' headers. So it gets bundles of files, which include
those once, and then alone only the files that it has complained of.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

BUNDLE_FILES_MAX = 16
INCLUDE = re.compile(r'^#include "(.*)"', re.M)
# A clash or a crash has cut the checks short, or the finding is in a header.
NEEDS_ALL = re.compile(r"clang-diagnostic-error|ended with (?!1 )|\.h:\d+:\d+: error")
MACRO = re.compile(r"^#define (\w+)", re.M)
TAG = re.compile(r"\b(?:struct|enum|union) (\w+ \{)")
ENUM = re.compile(r"\benum (?:\w+ )?\{(.*?)\}", re.S)
FUNCTION_OR_VARIABLE = r"^(?:[A-Z_]+(?:\(.*?\))? )?%s[^(=;{\[]*?(\w+)\s*[(=;\[]"
DECLARED = re.compile(FUNCTION_OR_VARIABLE % r"(?!(?:struct|enum) \w+;)[a-z]", re.M)
PRIVATE = re.compile(FUNCTION_OR_VARIABLE % r"(?:static|extern|typedef|int(?= main))\b", re.M)


@dataclass
class Bundle:
    flags: list[str]
    files: list[Path] = field(default_factory=list)
    names: dict[str, Path] = field(default_factory=dict)

    def can_take(self, flags: list[str], names: dict[str, Path]) -> bool:
        fits = len(self.files) < BUNDLE_FILES_MAX and self.flags == flags
        return fits and all(self.names.get(name, home) == home for name, home in names.items())


@cache
def names_in(file: Path) -> dict[str, Path]:
    """Those that two files could each declare for themselves, with the file that does."""
    text = file.read_text()
    names = (DECLARED if file.suffix == ".h" else PRIVATE).findall(text) + TAG.findall(text)
    names += re.findall(r"\b[A-Z]\w+", " ".join(ENUM.findall(text)))
    homes = dict.fromkeys(names, file)
    for header in filter(Path.exists, map(Path, INCLUDE.findall(text))):
        homes |= names_in(header)
    return homes


def flags_of(command: str) -> list[str]:
    words = shlex.split(command)
    # Each program has a folder for generated headers, which only a few use.
    flags = [word for word in words[1:words.index("-MD")] if not word.endswith(".p")]
    return [*flags, "-Wno-error", "-Wno-shadow"]  # GCC has checked each file for that.


def make_bundles(build: Path, files: list[Path]) -> list[Bundle]:
    commands = json.loads((build / "compile_commands.json").read_text())
    flags = {(build / c["file"]).resolve(): flags_of(c["command"]) for c in reversed(commands)}
    bundles: list[Bundle] = []
    for file in files:
        bundle = next((b for b in bundles if b.can_take(flags[file], names_in(file))), None)
        if not bundle:
            bundles.append(bundle := Bundle(flags[file]))
        bundle.files.append(file)
        bundle.names |= names_in(file)
    return bundles


def tidy(build: Path, file: Path, *arguments: str) -> str:
    """Its findings, or nothing."""
    config = os.path.abspath(".clang-tidy")
    command = ["clang-tidy-14", "--quiet", "--config-file", config, str(file), *arguments]
    run = subprocess.run(command, cwd=build, capture_output=True, text=True)
    ending = f"clang-tidy ended with {run.returncode} on {file.name}\n"
    return run.stdout + run.stderr + ending if run.returncode else ""


def check_bundle(build: Path, number: int, bundle: Bundle) -> str:
    # Under any other name the analyser would pass over the files that it includes.
    source = build / f"UnifiedSource{number}{bundle.files[0].suffix}"
    with source.open("w") as out:
        for file in bundle.files:
            print(f'#include "{file}" // NOLINT(bugprone-suspicious-include)', file=out)
            for macro in MACRO.findall(file.read_text()):
                print(f"#undef {macro}", file=out)
    findings = tidy(build, source, "--", *bundle.flags)
    source.unlink()

    suspects = {file for file in bundle.files if str(file) in findings}
    if findings and (not suspects or NEEDS_ALL.search(findings)):
        suspects = set(bundle.files)
    # readability-redundant-preprocessor looks only at the main file.
    suspects |= {file for file in bundle.files if "\n#if" in file.read_text()}
    return "".join(tidy(build, file, "-p", ".") for file in sorted(suspects))


def main() -> None:
    build, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        bundles = enumerate(make_bundles(build, files))
        findings = "".join(pool.map(lambda each: check_bundle(build, *each), bundles))
    sys.exit(findings or None)


main()
