"""An optimiser that drops a prefetch changes no result, so only the library's code can show it."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = os.environ["LIBRARIES"].split(":")[0]
PREFETCH = re.compile(r"\t(prefetch\w*|prfm)\s")
# Each hot path, and the callees whose prefetches are for other work and so do not count for it.
HOT_PATHS = {
    "masstree::write<": "split|shrink|Allocator::|FreeLists::",
    "masstree::scan<": None,
    "Allocator::allocate(": None,
    "FreeLists::take(": "Allocator::",
    "FreeLists::give(": None,
    "HashMap::prefetch(": "checksum",
}


def read_functions():
    """The instructions of each function, by its name."""
    command = [os.environ["OBJDUMP"], "--disassemble", "--demangle", "--no-show-raw-insn", LIBRARY]
    _, *pieces = re.split(r"^[0-9a-f]+ <(.*)>:$", subprocess.check_output(command, text=True), flags=re.M)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def prefetches(functions, name, left_out, depth):
    """Whether the function does, or one that it reaches in so many calls."""
    code = functions.get(name, "")
    if PREFETCH.search(code):
        return True
    callees = set(re.findall(r" <(.*)>$", code, re.M)) if depth else ()
    counted = (each for each in callees if not (left_out and re.search(left_out, each)))
    return any(prefetches(functions, each, left_out, depth - 1) for each in counted)


class Prefetches(unittest.TestCase):
    def test_the_hot_paths_keep_theirs(self):
        functions = read_functions()
        for wanted, left_out in HOT_PATHS.items():
            found = [
                name for name in functions if wanted in name and not re.search(r"\[clone|lambda|@plt", name)
            ]
            self.assertTrue(found, wanted)
            for name in found:
                with self.subTest(name):
                    self.assertTrue(prefetches(functions, name, left_out, depth=2))

    def test_all_go_through_the_one_function_that_compilers_keep(self):
        sources = (path for folder in ("include", "src") for path in (ROOT / folder).rglob("*.*pp"))
        users = [path.name for path in sources if "__builtin_prefetch" in path.read_text()]
        self.assertEqual(users, ["prefetch.hpp"])
