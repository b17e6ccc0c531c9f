"""Print a JAVA_HOME that Spark can use, first installing conda-forge's OpenJDK 17 into .java if there is none."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PREFIX = Path(__file__).resolve().parent.parent / ".java"
SUPPORTED = ("17", "21")


def home_of(java: str | Path | None) -> str | None:
    if java is None or not Path(java).is_file():
        return None
    said = subprocess.run([java, "-XshowSettings:properties", "-version"], capture_output=True, text=True).stderr
    properties = dict(re.findall(r"^\s*(\S+) = (.*)$", said, re.MULTILINE))
    return properties["java.home"] if properties.get("java.specification.version") in SUPPORTED else None


def find() -> str | None:
    choices = (Path(os.environ.get("JAVA_HOME", ""), "bin", "java"), shutil.which("java"), PREFIX / "bin" / "java")
    return next(filter(None, map(home_of, choices)), None)


async def install() -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "py-rattler"], check=True, stdout=sys.stderr)
    import rattler

    records = await rattler.solve(["conda-forge"], ["openjdk 17.*"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, PREFIX, show_progress=False)


if __name__ == "__main__":
    if find() is None:
        print(f"No Java {' or '.join(SUPPORTED)} found. Installing one into {PREFIX}", file=sys.stderr)
        asyncio.run(install())
    print(find() or sys.exit("Java was installed but does not run."), flush=True)
    os._exit(0)  # rattler's threads can crash a normal interpreter shutdown.
