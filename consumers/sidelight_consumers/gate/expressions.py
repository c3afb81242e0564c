"""Expressions in CEL, checked when they are read and without side effects when they run."""

import re
from collections.abc import Mapping
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings

_TOKEN = re.compile(
    r"""//.*|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?<![\w.])([A-Za-z_]\w*+(?:\.\w++(?!\())*+)"""
)
_COMPILER_SAYS = re.compile(r"<input>:(\d+):\d+: (.*?)(?: \(in container ''\))?$", re.M)
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")


class BadExpression(ValueError):
    def __init__(self, problem: str, line: int = 1) -> None:
        super().__init__(problem)
        self.line = line


class NoValue(Exception):
    """An expression failed on the values at hand."""


def paths_in(source: str) -> list[str]:
    """The names that an expression spells out, such as `args.amount`."""
    return list(dict.fromkeys(filter(None, _TOKEN.findall(source))))


def names_in(source: str) -> list[str]:
    return list(dict.fromkeys(path.partition(".")[0] for path in paths_in(source)))


class Expression:
    def __init__(self, source: str, types: Mapping[str, str]) -> None:
        """`types` has every name that may be read. Raises `BadExpression`."""
        self.source = source
        self.names = [name for name in names_in(source) if name in types]
        self.paths = [path for path in paths_in(source) if path.partition(".")[0] in types]
        self._environment = cel.NewEnv(
            variables={name: cel.Type(types[name]) for name in self.names},
            extensions=[ext_strings.ExtStrings()],
        )
        try:
            self._program = self._environment.compile(source)
        except RuntimeError as error:
            if said := _COMPILER_SAYS.search(str(error)):
                raise BadExpression(said[2], int(said[1])) from None
            raise BadExpression(_problem(error)) from None
        self.type = self._program.return_type().name().lower()

    def __call__(self, variables: dict[str, Any]) -> Any:
        """A name may be missing where the result does not hang on it. Raises `NoValue`."""
        try:
            result = self._program.eval(data=variables)
            if result.type() == cel.Type.ERROR:
                raise NoValue(_problem(result.plain_value()))
            return result.plain_value()
        except (RuntimeError, ValueError, TypeError) as error:
            raise NoValue(_problem(error)) from None


def _problem(error: object) -> str:
    return _STATUS.sub("", str(error).partition("\n")[0])
