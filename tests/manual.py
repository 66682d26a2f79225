"""The pages of the manual, parsed."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from typer.main import get_command

from tercet.cli.main import build_app

ROOT = Path(__file__).parents[1]
NAMES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


def text(node):
    return "".join(part.content for part in node.walk() if part.type in ("text", "code_inline"))


def codes(node):
    return [part.content for part in node.walk() if part.type == "code_inline"]


def links(node):
    keys = {"link": "href", "image": "src"}
    return [part.attrs[keys[part.type]] for part in node.walk() if part.type in keys]


@dataclass
class Section:
    """A heading, and the blocks up to the next one."""

    title: str
    blocks: list

    @property
    def anchor(self):
        """As GitHub makes it."""
        return re.sub(r"[^\w\- ]", "", self.title.lower()).replace(" ", "-")

    def tables(self, first_header):
        """The rows of cells, with the header first, of each table that starts with this header."""
        for block in self.blocks:
            rows = [node.children for node in block.walk() if node.type == "tr"]
            if rows and text(rows[0][0]) == first_header:
                yield rows

    def rows(self, first_header):
        return [row for table in self.tables(first_header) for row in table[1:]]


class Page:
    def __init__(self, name):
        self.name, self.path = name, ROOT / name
        self.source = self.path.read_text("utf-8")
        self.tree = SyntaxTreeNode(MarkdownIt().enable("table").parse(self.source))

    @cached_property
    def sections(self):
        sections = []
        for block in self.tree.children:
            if block.type == "heading":
                sections.append(Section(text(block), []))
            else:
                sections[-1].blocks.append(block)
        return sections

    @property
    def examples(self):
        return [node for node in self.tree.walk() if node.type in ("fence", "code_block")]

    def rows(self, first_header):
        return [row for section in self.sections for row in section.rows(first_header)]


page = cache(Page)


@cache
def commands():
    """The real commands, by name."""
    return get_command(build_app()).commands


def options(command):
    """Its options by each of their spellings."""
    return {
        spelling: parameter
        for parameter in command.params
        if parameter.param_type_name == "option"
        for spelling in (*parameter.opts, *parameter.secondary_opts)
    }
