"""Runs clang-tidy on the files that follow the build folder, and fails if it finds anything.

Most checks spend their time on the libraries' headers. So they get bundles of files, which include
those once. The analyser would follow calls between a bundle's files, so it gets each alone.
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
ALONE = "-bugprone-*,-cert-*,-misc-*,-performance-*,-portability-*,-readability-*"
ALONE += ",readability-redundant-preprocessor"  # It looks only at the main file.
BUNDLED = "-clang-analyzer-*,-clang-diagnostic-*"
INCLUDE = re.compile(r'^#include "(.*)"', re.M)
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
    return words[1:words.index("-MD")]


def make_bundles(build: Path, files: list[Path]) -> list[Bundle]:
    commands = json.loads((build / "compile_commands.json").read_text())
    flags = {(build / c["file"]).resolve(): flags_of(c["command"]) for c in reversed(commands)}
    bundles: list[Bundle] = []
    for file in files:
        # Each program has a folder for generated headers, which only a few use.
        own = [flag for flag in flags[file] if not flag.endswith(".p")]
        bundle = next((b for b in bundles if b.can_take(own, names_in(file))), None)
        if not bundle:
            bundles.append(bundle := Bundle(own))
        bundle.files.append(file)
        bundle.names |= names_in(file)
    return bundles


def tidy(checks: str, *arguments: str, folder: Path) -> str:
    """Its findings, or nothing."""
    command = ["clang-tidy-14", "--quiet", "--config-file", os.path.abspath(".clang-tidy")]
    run = subprocess.run(
        [*command, f"--checks={checks}", *arguments], cwd=folder, capture_output=True, text=True
    )
    ending = f"{arguments[-1]}: clang-tidy ended with {run.returncode}\n"
    return run.stdout + run.stderr + ending if run.returncode else ""


def check_alone(build: Path, files: list[Path], checks: str) -> str:
    return "".join(tidy(checks, "-p", ".", str(file), folder=build) for file in files)


def check_bundle(build: Path, number: int, bundle: Bundle) -> str:
    """Files may clash in a bundle, so only what they show alone counts as a finding."""
    source = build / f"bundle-{number}{bundle.files[0].suffix}"
    with source.open("w") as out:
        for file in bundle.files:
            print(f'#include "{file}" // NOLINT(bugprone-suspicious-include)', file=out)
            for macro in MACRO.findall(file.read_text()):
                print(f"#undef {macro}", file=out)
    is_clean = not tidy(BUNDLED, str(source), "--", *bundle.flags, "-w", folder=build)
    source.unlink()
    return check_alone(build, bundle.files, ALONE if is_clean else "")


def main() -> None:
    build, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        bundles = enumerate(make_bundles(build, files))
        findings = "".join(pool.map(lambda each: check_bundle(build, *each), bundles))
    sys.exit(findings or None)


main()
