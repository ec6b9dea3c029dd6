"""The functions, classes, arguments, fields and files that tests use and that only the reference has."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from doclift.authoring.demands.change import Change, Demand
from doclift.authoring.imports import ImportResolver
from doclift.authoring.roles import is_code
from doclift.authoring.source import Source
from doclift.authoring.symbols import Symbol, defined_in, looks_like_code, text_of, words_of
from doclift.git import EditedTree

_CONSTRUCTORS = ("__init__", "constructor")
_LONGEST_SIGNATURE = 240


def demanded_names(change: Change) -> Iterator[Demand]:
    """The same name may come twice, and the first says the most."""
    definitions = _Definitions(change)
    solved = EditedTree(change.base, change.reference | change.hidden)
    resolver = ImportResolver(solved.paths)
    for test in change.hidden:
        yield from _imported(change, definitions, resolver, test)
    for test, source in change.tested.items():
        yield from _called(change, definitions, test, source)
        yield from _arguments(definitions, test, source)
        yield from _members(change, test, source)
        yield from _named_files(change, test, source)


class _Definitions:
    """What the files of the reference define, before it and with it."""

    def __init__(self, change: Change) -> None:
        self.old: dict[tuple[str, str], Symbol] = {}
        self.new: dict[tuple[str, str], Symbol] = {}
        for path in filter(is_code, change.reference):
            self.old |= {(s.owner, s.name): s for s in defined_in(path, change.before(path))}
            self.new |= {(s.owner, s.name): s for s in defined_in(path, change.reference[path])}

    def added(self) -> list[Symbol]:
        return [symbol for key, symbol in self.new.items() if key not in self.old]

    def signature(self, symbol: Symbol) -> str:
        """How a definition is called. A class is called as its constructor is."""
        constructors = [self.new[symbol.name, c] for c in _CONSTRUCTORS if (symbol.name, c) in self.new]
        parameters = constructors[0].parameters if constructors else symbol.parameters
        if len(parameters) > _LONGEST_SIGNATURE:
            parameters = ""
        if symbol.name in _CONSTRUCTORS:
            return symbol.owner + parameters
        name = f"{symbol.owner}.{symbol.name}" if symbol.owner else symbol.name
        if not parameters:
            return name
        return name + parameters + symbol.returns


def _imported(change: Change, known: _Definitions, resolver: ImportResolver, test: str) -> Iterator[Demand]:
    """Names that a test imports from a file that lacked them, and new files that it imports."""
    added = {symbol.name: symbol for symbol in known.added() if symbol.is_top_level}
    for path, names in resolver.imports(test, text_of(change.hidden[test])):
        if path in change.hidden:
            continue
        had = words_of(text_of(change.before(path)))
        has = words_of(text_of(change.reference.get(path)))
        for name in names:
            if name in added:
                shown = known.signature(added[name])
                yield Demand("name", name, test, shown, path, added[name].doc, is_arbitrary=True)
            elif name in has and name not in had:
                yield Demand("name", name, test, place=path)
        if path not in change.base.paths:
            yield Demand("path", path, test)


def _called(change: Change, known: _Definitions, test: str, source: Source) -> Iterator[Demand]:
    """New definitions that a test uses in any other way, or replaces by name or in a fake class."""
    used = words_of(source.code)
    patched = {text.rpartition(".")[2] for text in source.strings if re.fullmatch(r"[\w.]+", text)}
    own = {symbol.name for symbol in defined_in(test, change.hidden.get(test))}
    for symbol in known.added():
        name = symbol.name
        if name.startswith("__") or name in _CONSTRUCTORS:
            continue
        is_faked = bool(symbol.owner) and f"def {name}(self" in source.code
        is_member = is_faked or (name in used and bool(re.search(rf"\.{name}\b", source.code)))
        is_bare = name in used and symbol.is_top_level and name not in own and not _is_local(name, source)
        is_patched = name in patched and looks_like_code(name)
        if not (is_member or is_bare or is_patched):
            continue
        # A method that other classes have, or a function that moved, is known from the base.
        if change.base_code_matches(name, rf"(?:\b(?:def|class|function|func|fn|const) |\.){name}\b"):
            if not (symbol.owner and (is_member or is_patched) and name not in change.old_words):
                continue
            if symbol.owner not in words_of(text_of(change.hidden.get(test))):
                continue
        if not (symbol.is_top_level or symbol.owner or looks_like_code(name)):
            continue
        demand = Demand(
            "name", name, test, known.signature(symbol), doc=symbol.doc, is_arbitrary=symbol.is_top_level
        )
        is_in_new_file = symbol.is_top_level and symbol.path not in change.base.paths
        if is_in_new_file and _stem(symbol.path) in used:
            demand = replace(demand, place=symbol.path)
        yield demand


def _is_local(name: str, source: Source) -> bool:
    """Whether a test binds a name itself."""
    return bool(re.search(rf"\b(?:const|let|var|for|as) {name}\b|\b{name}(?:, \w+)* :?= ", source.code))


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _arguments(known: _Definitions, test: str, source: Source) -> Iterator[Demand]:
    """New parameters of functions that were there."""
    used = words_of(source.code)
    for key, symbol in known.new.items():
        old = known.old.get(key)
        called = symbol.owner if symbol.name in _CONSTRUCTORS else symbol.name
        if old is None or not old.parameters or called not in used:
            continue
        for name in _parameter_names(symbol):
            if name in _parameter_names(old):
                continue
            is_by_name = bool(re.search(rf"(?:^|[(,])\s*{name}=(?!=)", source.code, re.M))
            if is_by_name or _is_passed_by_position(called, _parameter_names(symbol).index(name), source):
                yield Demand("argument", name, test, known.signature(symbol), is_arbitrary=is_by_name)


def _parameter_names(symbol: Symbol) -> list[str]:
    return re.findall(r"(?:^|,) *[*.]*(\w+)", _flattened(symbol.parameters[1:-1]))


def _is_passed_by_position(function: str, position: int, source: Source) -> bool:
    for call in re.finditer(rf"\b{function}\(", source.code):
        listed = _flattened(source.code[call.end() :][:500]).partition(")")[0]
        values = [value for value in listed.split(",") if value.strip() and not re.match(r"\s*\w+=", value)]
        if len(values) > position:
            return True
    return False


def _flattened(code: str) -> str:
    """Code without what its brackets hold, so that its commas are those of one list."""
    count = 1
    while count:
        code, count = re.subn(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>=]*>", "_", code)
    return code


def _members(change: Change, test: str, source: Source) -> Iterator[Demand]:
    """Fields, options and keys: names that no definition shows."""
    code = "\n".join(written.code for written in change.written.values())
    keys: set[str] = set()
    for written in change.written.values():
        keys.update(text for text in written.strings if text.isidentifier())
    for word in sorted((words_of(code) | keys) & words_of(source.code) - change.old_words):
        as_member = rf"(?:^|[(,])\s*{word}=(?!=)|(?:^|[{{,])\s*{word}: |\.{word}\b|<\w[^>]* {word}\b"
        if not word.isidentifier() or not re.search(as_member, source.code, re.M):
            continue
        is_declared = re.search(rf"^\s*(?:readonly )?{word}\?: |\b(?:self|this)\.{word}\b *[:=]", code, re.M)
        is_typed_field = re.search(rf"^[ \t]+{word}: [\w\[\]|\". ]+(?: = .*|;)?$", code, re.M)
        # A word that the reference only calls, after a dot, is a library's.
        is_own = word in keys or re.search(rf"(?<![\w.]){word}\b|\.{word}\b(?![(<])", code)
        is_unknown = is_own and not change.base_code_matches(word, rf"\b{word}\b")
        if is_declared or is_typed_field or is_unknown:
            yield Demand("name" if word in words_of(code) else "string", word, test)


def _named_files(change: Change, test: str, source: Source) -> Iterator[Demand]:
    """New files that a test opens, starts or names as a module."""
    said = "\n".join([source.code, *source.strings])
    for path, file in change.reference.items():
        name = posixpath.basename(path)
        if not file or path in change.base.paths:
            continue
        is_named = (path in said or name in source.strings) and not change.base_holds(name)
        if is_named or any(_is_in_module(string, path) for string in source.strings):
            yield Demand("path", path, test)


def _is_in_module(dotted: str, path: str) -> bool:
    """Whether a string such as `shop.cart.total`, as `patch` takes it, needs a Python file."""
    if not path.endswith(".py") or not re.fullmatch(r"\w+(?:\.\w+)+", dotted):
        return False
    module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    parts = dotted.split(".")
    return any(f".{module}".endswith("." + ".".join(parts[:end])) for end in range(2, len(parts) + 1))
