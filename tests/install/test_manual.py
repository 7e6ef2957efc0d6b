"""The man page and the completions, as installed, against what `--help` says."""

import functools
import os
import pty
import re
import subprocess
import tempfile
import unittest
from pathlib import Path


def setUpModule():
    global prefix, scratch
    scratch = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    prefix = scratch / "prefix"
    install = [os.environ["CMAKE"], "--install", os.environ["BUILD_DIR"], "--component", "Unspecified"]
    subprocess.run([*install, "--prefix", prefix], env={}, stdout=subprocess.DEVNULL, check=True)
    (scratch / "my.heap").mkdir()
    (scratch / "two words.txt").touch()


def perdure(*words):
    return subprocess.run([prefix / "bin/perdure", *words], capture_output=True, text=True)


@functools.cache
def help_of_all(*path):
    """The help of each command, by the words that name it."""
    text = perdure(*path, "--help").stdout
    if "\nCommands:\n" in text:
        below, found = re.findall(r"^  (\w+)  ", text, re.M), {}
    else:
        below, found = re.findall(rf"^perdure {' '.join(path)} (\w+): ", text, re.M), {path: text}
    for name in below:
        if name != "lint" or (prefix / "bin/perdure-lint").exists():
            found |= help_of_all(*path, name)
    return found


def options_in(help_text):
    return set(",".join(re.findall(r"^  (-[-\w,]*\w)", help_text, re.M)).split(",")) - {"-h"}


def offers(*words):
    return {line.split("\t")[0] for line in perdure("--complete", *words).stdout.splitlines()}


class ManPage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n"]
        page = prefix / "share/man/man1/perdure.1"
        cls.result = subprocess.run([*groff, page], capture_output=True, text=True, check=True)
        parts = re.split(r"^   perdure ([a-z ]+)\n", cls.result.stdout, flags=re.M)
        cls.sections = {
            tuple(name.split()): text for name, text in zip(parts[1::2], parts[2::2], strict=True)
        }

    def test_is_set_without_a_warning_and_names_the_version(self):
        self.assertEqual(self.result.stderr, "")
        self.assertIn(perdure("--version").stdout.strip().capitalize(), self.result.stdout)

    def test_has_every_command_with_its_options_and_their_help_unchanged(self):
        self.assertLessEqual({("put",), ("stream", "get")}, help_of_all().keys())
        for path, help_text in help_of_all().items():
            with self.subTest(path):
                section = " ".join(self.sections[path].split())
                self.assertIn(help_text.splitlines()[0], section)
                self.assertLessEqual(options_in(help_text) - {"--help"}, set(re.split("[ ,]", section)))
                row = r"^  -\S+ .{0,8} +([A-Z][a-z].*)" if path == ("lint",) else r"^  .{21} (\S.*)"
                for description in re.findall(row, help_text.partition("  -- FLAGS")[0], re.M):
                    if not re.match(r"Print this help|.*REQUIRED$", description):
                        self.assertIn(" ".join(description.split()), section)

    def test_usage_tells_required_arguments_from_optional_ones(self):
        self.assertIn("perdure load [OPTIONS] HEAP [FILE]\n", self.sections["load",])

    def test_points_to_the_checkers_own_help(self):
        self.assertIn("perdure lint --help", self.sections["lint",])


class Candidates(unittest.TestCase):
    def test_are_each_command_and_exactly_its_options(self):
        for path, help_text in help_of_all().items():
            with self.subTest(path):
                self.assertIn(path[-1], offers(*path[:-1], ""))
                unlisted = {"--help"} if path == ("lint",) else set()
                self.assertEqual(offers(*path, "-"), options_in(help_text) | unlisted)

    def test_are_none_after_an_unknown_command_or_two_dashes_or_for_a_value(self):
        for words in [("fetch", "-"), ("put", "--", "-"), ("scan", "--prefix", "-")]:
            self.assertEqual(offers(*words), set(), words)


class AtTheKeyboard:
    """Types into a real shell, in which `!` saves the line and leaves."""

    def after_tab(self, typed):
        (scratch / "line").unlink(missing_ok=True)
        ours, theirs = pty.openpty()
        environment = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": scratch, "TERM": "vt100"}
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        shell = subprocess.Popen(
            self.start(), cwd=scratch, env=environment, start_new_session=True, **streams
        )
        os.close(theirs)
        try:
            shown = b""
            while b"ready>" not in shown:
                shown += os.read(ours, 4096)
            os.write(ours, f"{typed}\t!".encode())
            shell.wait(timeout=120)
        finally:
            shell.kill()
            os.close(ours)
        return (scratch / "line").read_text().rstrip(" /\n")

    def test_tab_completes_commands_options_and_files(self):
        for typed, added in [
            ("perdure bac", "kup"),
            ("perdure --v", "ersion"),
            ("perdure help stream ver", "ify"),
            ("~/prefix/bin/perdure scan my.heap --rev", "erse"),
            ("perdure get my.", "heap"),
            ("perdure put my.heap key --value-file two", "\\ words.txt"),
            ("perdure put my.heap key --value-file=two", "\\ words.txt"),
            ("perdure scan my.heap --prefix my.", ""),
            ("perdure scan my.heap --prefix=my.", ""),
        ]:
            with self.subTest(typed):
                self.assertEqual(self.after_tab(typed), typed + added)


class Bash(AtTheKeyboard, unittest.TestCase):
    def start(self):
        (scratch / ".bashrc").write_text(
            "source prefix/share/bash-completion/completions/perdure\n"
            """bind -x '"!": echo "$READLINE_LINE" >line; exit'\n"""
            "PS1='ready>'\n"
        )
        return ["bash", "-i"]


class Zsh(AtTheKeyboard, unittest.TestCase):
    def start(self):
        (scratch / ".zshrc").write_text(
            "fpath=(~/prefix/share/zsh/site-functions $fpath)\n"
            "autoload compinit && compinit -u -C\n"
            "leave() { print -r -- $BUFFER >line; exit }\n"
            "zle -N leave && bindkey '!' leave\n"
            "PS1='ready>'\n"
        )
        return ["zsh", "--no-globalrcs", "-i"]
