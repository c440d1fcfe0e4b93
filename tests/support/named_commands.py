"""Finds the perch commands that the source's messages name."""

import re

from harness import CHECKOUT

# Comments and characters are matched so that a quote in them starts no string. Adjacent strings
# are one, also around a macro such as PRIu64.
TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\\n])*'"""
                   r"""|(?P<text>(?:"(?:\\.|[^"\\\n])*"(?:\s|\\\n|[A-Z]\w+)*)+)""", re.S)
PIECE = re.compile(r'"((?:\\.|[^"\\\n])*)"')
# test_help_examples.py takes these from the programs.
EXAMPLES = re.compile(r'\.examples =(?:\s*"(?:\\.|[^"\\])*"|\s|\\|[A-Z_]+)*')
# The command that next_command.h is to print.
BUILT = re.compile(
    r'next_command_(?:print|remedy|start)\([^;]*?"([a-z][\w -]*)",\s*[&\w>.-]*replay')


def commands_in(source, names):
    """The commands in the strings of C or JavaScript, with printf's conversions left in.

    `names` are those of the programs' commands. A command is in backquotes; or it starts with a
    program's name, and ends with its clause; or it has options, and is a whole string.
    """
    word = rf"(?:{'|'.join({name.split()[0] for name in names})})(?![\w-])"
    pattern = re.compile(rf"`((?:perch(?:-host)? |%s |{word})[^`]*)`"
                         rf"|((?<![\w/.`-])perch(?:-host)? {word}.*?)(?=[,;] |\)|\.? *$|\. )"
                         rf"|\A((?:{'|'.join(names)}) -[\w-]+(?: [%-][\w-]+)*)\Z", re.M)
    found = BUILT.findall(source)
    for token in TOKEN.finditer(EXAMPLES.sub("", source)):
        text = "".join(PIECE.findall(token["text"] or "")).replace("\\n", "\n")
        found += map("".join, pattern.findall(text))
    return {" ".join(command.split()).removeprefix("perch ") for command in found}


def named_commands(names):
    """Maps each command to one of the files that print it."""
    return {command: str(path.relative_to(CHECKOUT))
            for folder in ("src", "arch") for path in (CHECKOUT / folder).rglob("*")
            if path.suffix in (".c", ".h", ".js")
            for command in commands_in(path.read_text(), names)}
