"""Someone who follows a page of the manual, in a folder with the example's files.

`sh` and `python` blocks run in order, and a page's Python blocks share their variables. A block
opened with "LANGUAGE file=NAME" is saved under that name. A `text` block is only for reading.
"""

import argparse
import inspect
import re
import runpy
import shlex
import tomllib
from contextlib import ExitStack
from pathlib import Path

import manual
import pytest
import serving

SCHEDULER = "tcp://scheduler:8786"
_SERVER = re.compile(r"(?:http://)?(?:localhost|127\.0\.0\.1):8000(/.*)")
_OTHER_MACHINE = re.compile(r"\w+://(?!localhost|127\.0\.0\.1)")


def shell_lines(block):
    """The words of each command."""
    lines = block.content.replace("\\\n", " ").splitlines()
    return list(filter(None, map(_words, lines)))


def _words(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    assert words == shlex.split(line, comments=True), f"a shell would need quotes in: {line}"
    return words


class Reader(ExitStack):
    """Leaving it stops any server that the page started."""

    def __init__(self, fixture, not_run):
        super().__init__()
        self._fixture, self._not_run = fixture, not_run
        self._cli, self._scheduler = fixture("cli"), fixture("scheduler")
        self._variables, self._server = {"__name__": "__main__"}, None

    def follow(self, page, block):
        language, _, name = block.info.partition(" file=")
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(block.content, "utf-8")
        elif language == "python":
            source = "\n" * (block.map[0] + 1) + self._on_loopback(block.content)
            exec(compile(source, page.path, "exec"), self._variables)
        elif language == "sh":
            for words in shell_lines(block):
                self._type(words)
        else:
            assert language == "text", f"no test runs a block marked {block.info!r}"

    def _type(self, words):
        line = " ".join(words)
        if any(line.startswith(start) for start in self._not_run):
            return check(words)
        programs = {"tercet": self._tercet, "curl": self._curl, "pytest": self._pytest}
        assert words[0] in programs, f"name this in NOT_RUN, or teach the reader to run it: {line}"
        programs[words[0]](*map(self._on_loopback, words[1:]))

    def _on_loopback(self, text):
        if SCHEDULER in text:
            text = text.replace(SCHEDULER, self._scheduler())
        assert not _OTHER_MACHINE.search(text), f"an example would reach another machine: {text}"
        return text

    def _tercet(self, *arguments):
        if "--cluster" in arguments:
            address = arguments[arguments.index("--cluster") + 1]
            assert address == "local" or address == self._scheduler(), f"write {SCHEDULER}"
        if arguments[0] == "serve" or "--serve" in arguments:
            _, self._server = self.enter_context(serving.command(*arguments, BROWSER="true"))
            self._server.get("/").raise_for_status()
            return
        status, output, errors = self._cli(*arguments)
        assert not status, (arguments, output, errors)

    def _curl(self, *arguments):
        parser = argparse.ArgumentParser("curl")
        parser.add_argument("url")
        parser.add_argument("--json")
        asked = parser.parse_args(arguments)
        response = self._server.request(
            "POST" if asked.json else "GET",
            _SERVER.fullmatch(asked.url)[1],
            content=asked.json,
            headers={"Content-Type": "application/json"},
        )
        assert response.status_code == 200, (arguments, response.text)

    def _pytest(self, path):
        """Run a test file that the page wrote, in this process, which knows the page's model."""
        [suite] = [value for key, value in runpy.run_path(path).items() if key.startswith("Test")]
        for name, test in inspect.getmembers(suite()):
            if name.startswith("test_"):
                folder = Path(name).resolve()
                folder.mkdir()
                with pytest.MonkeyPatch.context() as patch:
                    own = {"tmp_path": folder, "monkeypatch": patch}
                    wanted = inspect.signature(test).parameters
                    test(*(own.get(one) or self._fixture(one) for one in wanted))


def check(words):
    """Check a command as far as can be done without running it."""
    program, *arguments = words
    given = [word.partition("=")[0] for word in arguments if re.match("--?[a-z]", word)]
    match words:
        case ["tercet", "COMMAND" | "--help" | "--version", *_]:
            pass
        case ["tercet", name, *_]:
            assert name in manual.commands(), words
            assert set(given) <= {"--help", *manual.options(manual.commands()[name])}, words
        case ["pip", "install", *_]:
            project = tomllib.loads((manual.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
            for extras in re.findall(r"(?:\.|tercet)\[(.*?)\]", " ".join(arguments)):
                assert set(extras.split(",")) <= project["optional-dependencies"].keys(), words
        case ["make", target]:
            assert f"\n{target}:" in (manual.ROOT / "Makefile").read_text("utf-8"), words
        case ["python" | "pytest", script, *_]:
            source = (manual.ROOT / script).read_text("utf-8")
            for option in given:  # a benchmark declares one as a keyword, or through argparse
                keyword = option.lstrip("-").replace("-", "_")
                assert re.search(rf'\b{keyword}=|"{option}"', source), (option, words)
        case ["dask", "scheduler" | "worker" as role, *rest]:
            from distributed.cli import dask_scheduler, dask_worker

            command = (dask_worker if role == "worker" else dask_scheduler).main
            _, unknown, _ = command.make_parser(command.context_class(command)).parse_args(rest)
            assert not unknown and set(given) <= manual.options(command).keys(), words
        case _:
            raise AssertionError(f"nothing checks {program}: {words}")
