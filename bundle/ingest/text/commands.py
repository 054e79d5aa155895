"""Finds and parses the command lines in a paste. A command identifies the output below it."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

_PROMPT = re.compile(
    r"\s{0,8}(?:\([\w.⎈|:@/ -]{1,80}\) ?)?(?:"
    r"\[[\w.-]{1,40}@(?P<bracketed>[\w.-]{1,253})[ :][^\]]{0,200}\] ?[#$%]"
    r"|[\w.-]{1,40}@(?P<host>[\w.-]{1,253})(?:: ?[~/][^#$%>]{0,200}|[: ]\S{1,100}? ?| ?)[#$%>]"
    r"|(?P<suse>[\w.-]{1,63}):[~/]\S{0,200} ?[#$]"
    r"|(?:\[\w{1,20}\]|PS )?[A-Z]:\\[^>]{0,200}>|PS [~/][^>]{0,200}>"
    r"|(?:ba)?sh-\d\.\d[#$]|[~/]\S{0,200} ?[#$❯](?= )"
    r"|╰─[$#❯>]?|└─[$#]|[❯λ»]|\$(?= |$|kubectl)"
    r"|(?P<weak>[#%]|\+{1,3}(?= )|##\[(?:group|command)\](?:Run )?|\[command\]"
    r"|➜ +\S{1,80}(?: git:\(\S{1,80}\))?(?: ✗)?(?= +[a-z])(?<!kubectl)|➜"
    r"|(?:\S{1,80} ){0,3}?\S{0,80}[#$%>❯](?= ?[a-z]))"
    r")\s*"
)
_WRAPPER = re.compile(
    r"(?:(?:sudo(?: -[EiH])?|time|watch(?: -n ?\d+| -d)*|[A-Z][A-Z0-9_]*=\S*"
    r"|(?:k3s|k0s|microk8s|minikube|rancher)(?= (?:kubectl|crictl)))\s+)*"
)
_KUBECTL = frozenset({"kubectl", "k", "kc", "oc", "kubectl.exe", "microk8s.kubectl", "kubecolor"})
# A line without a prompt is a command, not a sentence, only if these words follow the program's name.
_BARE_COMMANDS = re.compile(
    r"(?:kubectl|k|kc|oc) (?:-|(?:get|describe|logs?|events|top|apply|create|delete|edit|exec|rollout|drain|patch|auth"
    r"|version|scale|run|cluster-info|port-forward)\b)"
    r"|systemctl (?:-|(?:status|show|list-units|restart|start|stop|enable|is-active)\b)|service \S+ status"
    r"|(?:journalctl|dmesg|df|free|timedatectl)(?: +[-|/]| status|$)"
    r"|(?:cat|tail|head|less|ls|grep|curl) +(?:[-/]|https?:|\S+\.(?:ya?ml|log|json|conf|toml)\b)"
    r"|(?:docker|crictl|nerdctl|podman) (?:-|(?:ps|logs|pods|images|pull|run|inspect|info)\b)"
    r"|kubeadm (?:init|join|reset|upgrade|certs|alpha)(?: +-| \S+(?: +-|$)|$)|openssl (?:x509|s_client)"
    r"|helm (?:list|ls|install|upgrade|status|history)(?: +-| \S+ \S*[-/]|$)|talosctl (?:-|dmesg|logs)"
)
_SENTENCE_AFTER_COMMAND = re.compile(
    r" (?:shows?|gives?|returns?|says?|outputs?|prints?|yields?|reports?"
    r"|is|are|has|does|and|just|still|only|fails)\b(?![-./])"
    r"|[^\x00-\x7f–—]|:$"
)
_CODE_SPAN = re.compile(r"`(?:[$#] )?([^`]+)`")
_ALIASES = {"kgp": "get pods", "kgpa": "get pods -A", "kgs": "get svc", "kgno": "get nodes", "kdp": "describe pods"}
_WORD = re.compile(r"""(?:\$\([^)]*\)|`[^`]*`|"[^"]*"|'[^']*'|[^\s|;])+|[|;]""")
_LONG_NAMES = {
    "kubectl": {"n": "namespace", "o": "output", "l": "selector", "c": "container", "A": "all-namespaces",
                "p": "previous", "w": "watch", "L": "label-columns"},
    "journalctl": {"u": "unit", "t": "identifier", "k": "dmesg", "b": "boot", "n": "lines", "o": "output",
                   "p": "priority", "S": "since", "U": "until", "g": "grep"},
    "helm": {"n": "namespace"},
}  # fmt: skip
_TAKES_VALUE = re.compile(
    r"namespace|output|selector|container|unit|identifier|lines|priority|since|since-time|until|grep|context|tail"
    r"|kubeconfig|field-selector|sort-by|label-columns|for|cluster|server|as|request-timeout"
)
_HARMLESS_FILTERS = frozenset({"cat", "less", "more", "tee", "sort", "column"})
_LONGEST_COMMAND = 2000


@dataclass(frozen=True, slots=True)
class Command:
    """A parsed command line. `filtered` means that a pipe may have dropped lines. `host` comes from the prompt."""

    program: str = ""
    words: tuple[str, ...] = ()
    options: dict[str, list[str]] = field(default_factory=dict)
    host: str = ""
    prompted: bool = False
    filtered: bool = False

    def option(self, name: str) -> str:
        return self.options.get(name, [""])[-1]

    def has(self, name: str) -> bool:
        return name in self.options and self.option(name) != "false"

    @property
    def verb(self) -> str:
        """The kubectl subcommand. Empty for any other program."""
        return self.words[0] if self.program == "kubectl" and self.words else ""

    @property
    def namespace(self) -> str:
        return "" if self.has("all-namespaces") else _literal(self.option("namespace"))

    @property
    def resource(self) -> str:
        """The one kind that `get`, `describe` or `edit` names, as it was typed."""
        if self.verb not in ("get", "describe", "edit") or len(self.words) < 2:
            return ""
        resource = self.words[1].partition("/")[0]
        return "" if "," in resource or resource == "all" else resource

    @property
    def names(self) -> list[str]:
        """The names of the objects. A name that contains a shell variable or substitution is empty."""
        start = 1 if len(self.words) > 1 and "/" in self.words[1] else 2
        return [_literal(word.rpartition("/")[2] if "$" not in word else "") for word in self.words[start:]]


NO_COMMAND = Command()


def find_command(line: str) -> Command | None:
    """The command on this line of a paste, if it is one."""
    if len(line) > _LONGEST_COMMAND:
        return None
    if _is_known_command(line):
        return parse_command(_SENTENCE_AFTER_COMMAND.split(line, 1)[0], prompted=False)
    prompt = _PROMPT.match(line)
    if not prompt or (prompt["weak"] and not _is_known_command(line[prompt.end() :])):
        return None
    return parse_command(line[prompt.end() :], prompt["bracketed"] or prompt["host"] or prompt["suse"] or "")


def command_in_caption(sentence: str) -> Command | None:
    """The command in a sentence such as "Output of `kubectl logs web-0`:"."""
    quoted = [text for text in _CODE_SPAN.findall(sentence[:_LONGEST_COMMAND]) if _is_known_command(text)]
    return parse_command(quoted[0], prompted=False) if len(quoted) == 1 and sentence.endswith((":", "：")) else None


def _is_known_command(text: str) -> bool:
    program, space, rest = _without_wrappers(text.lstrip()).partition(" ")
    return bool(_BARE_COMMANDS.match(program.rpartition("/")[2].removeprefix("microk8s.") + space + rest.lstrip()))


def parse_command(text: str, host: str = "", *, prompted: bool = True) -> Command:
    tokens = _WORD.findall(_without_wrappers(text.replace(" –", " --").replace(" —", " --")))
    if not tokens:
        return Command(host=host, prompted=prompted)
    end = next((index for index, token in enumerate(tokens) if token in ("|", ";", "&&", "#")), len(tokens))
    filters = [tokens[index + 1] for index, token in enumerate(tokens[:-1]) if token == "|"]
    program, arguments = PurePosixPath(tokens[0]).name, [token for token in tokens[1:end] if not token.startswith("2>")]
    if program in _ALIASES:
        program, arguments = "kubectl", [*_ALIASES[program].split(), *arguments]
    program = "kubectl" if program in _KUBECTL else program
    words, options = _split_options(arguments, _LONG_NAMES.get(program, {}))
    return Command(program, tuple(words), options, host, prompted, not _HARMLESS_FILTERS.issuperset(filters))


def _without_wrappers(text: str) -> str:
    wrapper = _WRAPPER.match(text)
    return text[wrapper.end() :] if wrapper else text


def _split_options(arguments: list[str], long_names: dict[str, str]) -> tuple[list[str], dict[str, list[str]]]:
    words: list[str] = []
    options: dict[str, list[str]] = {}
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            break
        if argument == "-1" and "boot" in options:
            options["boot"] = [argument]
        elif argument.startswith("-"):
            for name, value in _options_in(argument, long_names):
                value = value or (next(remaining, "") if _TAKES_VALUE.fullmatch(name) else "")
                options.setdefault(name, []).append(value.strip("'\""))
        else:
            words.append(argument.strip("'\""))
    return words, options


def _options_in(argument: str, long_names: dict[str, str]) -> list[tuple[str, str]]:
    """Parses one argument: `--unit=x`, or combined short options such as `-xeu` or `-owide`."""
    if argument.startswith("--"):
        name, _, value = argument[2:].partition("=")
        return [(name, value)]
    found: list[tuple[str, str]] = []
    for position, letter in enumerate(argument[1:], start=2):
        name = long_names.get(letter, letter)
        if name == "boot" or _TAKES_VALUE.fullmatch(name):
            return [*found, (name, argument[position:].removeprefix("="))]
        found.append((name, ""))
    return found


def _literal(word: str) -> str:
    return word if re.fullmatch(r"[\w.:@-]+", word, re.ASCII) else ""
