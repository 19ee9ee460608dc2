"""Shell, parsed with tree-sitter."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from skewguard.base.errors import MAX_DEPTH
from skewguard.optouts.pipelines import line_by_line, source
from skewguard.optouts.pipelines.prefilter import program_name
from skewguard.optouts.pipelines.shell import exit_status
from skewguard.optouts.pipelines.shell.syntax import ancestors
from skewguard.optouts.pipelines.shell.words import Expander
from skewguard.optouts.pipelines.source import Call, Scope, Shell, Text, Word
from skewguard.optouts.pipelines.templates import Expanded

_WORDS = ("word", "string", "raw_string", "ansi_c_string", "concatenation", "expansion")
_CHAINS = {"list", "pipeline", "redirected_statement", "negated_command", "command_substitution"}
_CHAINS |= {"variable_assignment", "declaration_command", "string"}
# The grammar joins `\cmd` to the line above, and takes all of `EOF>file` for the marker.
_MISREAD = r"(?<!\\)\n\\(?=\w)|(?<!<)<<-? ?[A-Za-z_]\w*[>|]"
_MOST_VALUES = 64  # that one variable is known to have


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def read(text: Text, path: str) -> Iterator[Call]:
    return calls(text, Scope(shell=source.shell_of(text, Shell()) or Shell()))


def calls(script: Text, scope: Scope, expressions: str | None = None) -> Iterator[Call]:
    """The calls in a script, in whose text the runner first replaces `expressions`."""
    expanded = Expanded(script, expressions, scope.variables)
    if scope.shell is None:
        return line_by_line.calls(expanded.text, scope)
    return _Walk(expanded, scope, scope.shell).calls()


class _Walk:
    def __init__(self, script: Expanded, scope: Scope, shell: Shell) -> None:
        self._script = script
        self._assigned: dict[str, Sequence[Word]] = {}
        self._scope = scope.binding(self._assigned)
        self._expander = Expander(script, self._scope.variables)
        # One byte a character keeps offsets true.
        text = re.sub(_MISREAD, lambda match: match[0][:-1] + " ", script.text)
        self._root = _parser().parse(text.encode("ascii", "replace")).root_node
        self._status = exit_status.Script(self._root, shell)

    def calls(self) -> Iterator[Call]:
        _check_depth(self._root)
        found: list[Call] = []
        pending = [(self._root, False)]
        while pending:
            node, in_word = pending.pop()
            kind = node.type
            if kind == "command":
                found += self._command(node)
            elif kind == "variable_assignment":
                found += self._assignment(node)
            elif kind == "for_statement":
                found += self._bind(
                    node, node.child_by_field_name("variable"), node.children_by_field_name("value")
                )
            elif kind == "heredoc_body":
                found += self._here_document(node)
            elif kind in _WORDS and not in_word:
                found.append(self._value(self._expander.words([node]), node))
            in_word = kind in ("command", "variable_assignment", "for_statement", *_WORDS) or (
                in_word and kind in ("command_name", "array")
            )
            in_word = in_word or kind == "file_redirect"
            pending += ((child, in_word) for child in reversed(node.named_children))
        yield from found
        if self._root.has_error:
            yield from self._unparsed(found)

    def _unparsed(self, found: Sequence[Call]) -> Iterator[Call]:
        """What the grammar gave up on is read line by line, so that it is no blind spot."""
        seen = {(word.text, word.line) for call in found for word in call.words}
        parsed_lines = {call.line for call in found if call.runs}
        for call in line_by_line.calls(self._script.text, self._scope):
            if call.line not in parsed_lines and not seen.issuperset(w[:2] for w in call.words):
                yield call
            elif missed := [word for word in call.words if word[:2] not in seen]:
                yield call._replace(words=missed, runs=False)

    def _value(self, words: Sequence[Word], node: Node) -> Call:
        line = self._script.written_line(node.start_byte)
        return Call(words, line, self._written(node), self._scope, runs=False)

    def _written(self, node: Node, last: Node | None = None) -> str:
        return self._script.written(node.start_byte, (last or node).end_byte)

    def _assignment(self, node: Node) -> Iterator[Call]:
        value = node.child_by_field_name("value")
        nodes = value.named_children if value and value.type == "array" else filter(None, [value])
        return self._bind(node, node.child_by_field_name("name"), list(nodes))

    def _bind(self, node: Node, name_node: Node | None, values: Sequence[Node]) -> Iterator[Call]:
        name = self._written(name_node).partition("[")[0] if name_node else ""
        is_loop = node.type == "for_statement"
        groups = self._arguments([value for value in values if value.type != "comment"])
        words = [word for group in groups for word in self._expander.words(group, split=is_loop)]
        # Unless it always runs and replaces the value, the old values are still possible.
        above = (
            node.parent.parent
            if node.parent and node.parent.type == "declaration_command"
            else node.parent
        )
        replaces = above == self._root and not any(child.type == "+=" for child in node.children)
        old = () if replaces else self._scope.variables.get(name, ())
        self._assigned[name] = list(dict.fromkeys([*old, *words]))[-_MOST_VALUES:]
        if values:
            line = self._script.written_line(node.start_byte)
            named = [word._replace(text=f"{name}={word.text}") for word in words]
            text = self._written(node, values[-1] if is_loop else node)
            yield Call(named, line, text, self._scope, runs=False)

    def _arguments(self, nodes: Sequence[Node]) -> list[list[Node]]:
        """The grammar ends a word at a line continuation, and the shell does not."""
        groups: list[list[Node]] = []
        for node in nodes:
            gap = self._script.text[groups[-1][-1].end_byte : node.start_byte] if groups else " "
            if gap.replace("\\\n", ""):
                groups.append([node])
            else:
                groups[-1].append(node)
        return groups

    def _command(self, node: Node) -> Iterator[Call]:
        redirects = _redirects(node)
        name = node.child_by_field_name("name")
        nodes = [*filter(None, [name]), *node.children_by_field_name("argument")]
        for redirect in redirects:
            nodes += redirect.children_by_field_name("destination")[1:]
        if not nodes or node.start_byte == node.end_byte:
            return
        words = [word for group in self._arguments(nodes) for word in self._expander.words(group)]
        line = self._script.written_line(node.start_byte)
        if words and words[0].text == "xargs":
            words += (Word(f"@{path}", line) for path in self._input_files(node, redirects))

        def fate() -> tuple[str, str | None]:
            return self._statement(node), self._status.lost_by(node)

        if nested := _nested_script(words):
            position, shell = nested
            script = Text(" ".join(word.text for word in words[position]), words[position][0].line)
            inner = calls(script, self._scope._replace(shell=shell or self._scope.shell))
            yield from (_within(call, fate) for call in inner)
            del words[position]
        text = self._written(node, max(nodes, key=lambda part: part.end_byte))
        yield Call(
            words, line, text, self._scope, captured=_is_captured(node, redirects), fate=fate
        )

    def _input_files(self, node: Node, redirects: Sequence[Node]) -> list[str]:
        feeder = node.prev_named_sibling if node.parent and node.parent.type == "pipeline" else None
        text = " ".join(map(self._written, filter(None, [feeder, node, *redirects])))
        return re.findall(r"(?:<|^cat | -a |--arg-file[= ])\s*([^\s<|;]+)", text)

    def _statement(self, node: Node) -> str:
        while node.parent and node.parent.type in _CHAINS:
            node = node.parent
        in_background = node.next_sibling and node.next_sibling.type == "&"
        return self._written(node, node.next_sibling if in_background else node)

    def _here_document(self, body: Node) -> Iterator[Call]:
        assert body.parent and body.parent.parent
        statement, text = body.parent.parent, self._script.text.part(body.start_byte, body.end_byte)
        opening = self._script.text[statement.start_byte : body.start_byte]
        shell = source.shell_named(opening)
        if shell or opening.startswith("ssh "):
            command = statement.children[0]
            for call in calls(text, self._scope._replace(shell=shell or Shell())):
                yield _within(call, lambda: ("", self._status.lost_by(command)))
        elif not re.fullmatch(r"cat\s*(>&2)?\s*<<-?\s*\S+\s*(>&2)?\s*", opening) or _is_captured(
            statement, []
        ):
            yield from (call._replace(runs=False) for call in line_by_line.calls(text, self._scope))


def _check_depth(root: Node) -> None:
    level = [root]
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in node.named_children]
        if not level:
            return
    raise RecursionError


def _redirects(command: Node) -> list[Node]:
    """The grammar hangs them on the whole list or pipeline that the command ends."""
    found, node = list(command.children_by_field_name("redirect")), command
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        found += node.parent.children_by_field_name("redirect")
    return found


def _is_captured(command: Node, redirects: Sequence[Node]) -> bool:
    for node in (*redirects, *ancestors(command)):
        if node.type in ("pipeline", "command_substitution", "process_substitution"):
            return True
        own = [node] if node in redirects else node.children_by_field_name("redirect")
        if any(re.match(rb"(?!.*STEP_SUMMARY)1?>(?!&)", part.text or b"") for part in own):
            return True
    return False


def _nested_script(words: Sequence[Word]) -> tuple[slice, Shell | None] | None:
    """Which words are the script of `sh -c` or `eval`, and the shell that runs it."""
    texts = [word.text for word in words]
    if start := next((n for n, text in enumerate(texts) if text != "eval"), 0):
        return slice(start, None), None
    if texts[:1] == ["ssh"] and " " in texts[-1]:
        return slice(-1, None), Shell()
    for start, text in enumerate(texts):
        if " " not in text and source.shell_named(program_name(text)):
            options = next((n for n in range(start + 1, len(texts)) if not _is_option(texts, n)), 0)
            if options and any(re.fullmatch(r"-[a-z]*c[a-z]*", o) for o in texts[start:options]):
                return slice(options, options + 1), Shell().with_options(texts[start:options])
    return None


def _is_option(texts: Sequence[str], position: int) -> bool:
    is_flag = re.fullmatch(r"[-+][\w-]*", texts[position])
    return bool(is_flag or re.fullmatch(r"[-+][a-z]*o", texts[position - 1]))


def _within(call: Call, outer_fate: source.Fate) -> Call:
    """A call inside a nested script, whose failure must also get out of the outer one."""

    def fate() -> tuple[str, str | None]:
        statement, lost_by = call.fate() if call.fate else (call.text, None)
        outer_statement, outer_lost_by = outer_fate()
        return outer_statement or statement, lost_by or outer_lost_by

    return call._replace(fate=fate)
