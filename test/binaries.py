"""What the system's loader is told by the programs and libraries in a folder."""

import re
import subprocess


def dynamic_entries(path, *tags):
    listing = subprocess.run(["readelf", "--dynamic", path], capture_output=True, text=True).stdout
    return re.findall(rf"\((?:{'|'.join(tags)})\).*\[(.*)\]", listing)


def binaries_in(*folders):
    def is_binary(path):
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    files = [path for folder in folders for path in (folder, *folder.rglob("*")) if path.is_file()]
    return [path for path in files if not path.is_symlink() and is_binary(path)]


def check_search_paths(*folders, count):
    """An empty or relative entry would load libraries from the working folder."""
    found = binaries_in(*folders)
    assert len(found) >= count
    for path in found:
        for entries in dynamic_entries(path, "RUNPATH", "RPATH"):
            for entry in entries.split(":"):
                assert re.match(r"/|\$ORIGIN(/|$)", entry), f"{path} searches {entries!r}"
