"""Decides whether a line is a person's sentence or a program's message. An unclear line counts as a message."""

import re

_HEAD = 600
_QUOTATION = re.compile(r'"[^"]*"|`[^`]*`|(?<!\w)\'[^\']*\'(?!\w)')
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")
_MARKUP = re.compile(
    r"#{1,6} \S|\*\*\S|<!--|</?(?:details|summary|img|p|br)\b|!\[|\[[ xX]\] |On .{5,200} wrote:$|@\w"
    r"|(?i:\[(?:bug|question|help|issue)\])"
)
# The starts of programs' messages, including the few messages that read like a sentence.
_PROGRAM_MESSAGE = re.compile(
    r"(?:[Ee]rror|ERROR|[Ff]atal|FATAL|panic|[Ww]arning|WARNING|Caused by|Message|Reason)(?::| from server| response)"
    r"|\[(?!(?i:bug|question|help|issue))[A-Za-z][\w/ :.-]{1,60}\] (?!I )"
    r"|[✗✘❌]|[a-z].{0,200}\b(?:returned|got|with|encountered) an error: [a-z]"
    r"|[\w.$]+(?:Exception|Error)\b[:(]|Traceback \(|Exception in thread"
    r"|The (?:connection to the server|node (?:was low|had condition)|HTTP call equal|\w+ \"[^\"]+\" is invalid"
    r"|request is invalid|server (?:could not|has asked|is currently|was unable|rejected|does not)|container could not"
    r"|kubelet is (?:not (?:running|healthy)|unhealthy due)|pod \S+ is|range of valid|unit \S+ has|job identifier)"
    r"|This (?:usually indicates|error is likely caused|can be caused|node has joined)|It seems like the kubelet"
    r"|Unfortunately, an error has occurred|Job for \S+ failed|Unable to connect to the server"
    r"|An? (?:error|exception|unexpected|unhandled|fatal) "
    r"|Some (?:content in the namespace|resources are remaining)|You must be logged in|There (?:is|are) no "
    r"|This (?:host|server|node) is not|Cannot connect to the Docker|Your Kubernetes"
    r"|Got permission denied while|A (?:dependency|start|stop) job for "
    r"|Is the docker daemon running|\d+/\d+ nodes are available"
    r"|The (?:environment variable [A-Z_]+ |\w+ auth plugin|currently active client|resourceVersion for)"
    r"|The (?:CustomResourceDefinition|container operating system|maximum number of|repository ')"
    r"|Please (?:enter Username|check if the correct certificate)|A valid subscription|You must select at least"
    r"|Your kernel does not support|This computer doesn't have|an error occurred forwarding"
    # "Can't" and "Failed to" usually start a program's message. A person adds a pronoun or a question mark.
    r"|(?:Can't|Can not|[Cc]annot|Unable to|Failed to) "
    r"(?!.*(?:\?$|\b(?:I|[Ww]e|my|our)\b|\b(?:same|this) (?:error|issue)))[ -~]*$"
)
_FIRST_PERSON = re.compile(
    r"(?<![\w/.=:-])(?:I(?:'(?:m|ve|d|ll))?(?= [a-z])"
    r"|i(?:'m|'ve| (?:am|have|had|get|got|see|think|tried|can|do|did|was))"
    r"|[Ww]e(?:'(?:re|ve|d))?|[Mm]y|[Oo]ur|me|[Tt]hanks|[Tt]hank you|[Aa]ny(?:one|body)|[Ss]ome(?:one|body)|colleague"
    r"|[Ii]ch|[Ww]ir|[Mm]eine?|[Uu]nsere?|[Jj]e|[Jj]'ai|[Nn]ous|[Tt]engo|[Ee]stoy|[Ee]stou|[Tt]enho|[Gg]racias|[Mm]erci"
    r"|[Dd]anke|[Oo]brigad[oa])(?![\w/=:'-]|\.\w)"
)
_SENTENCE_START = re.compile(
    r"(?:The|This|That|These|Those|There|Here|It|Its|They|After|Before|When|Whenever|While|Since|But|So|And|Also|Then"
    r"|However|Now|Today|Yesterday|Last (?:week|night|time|month|year)|Earlier|Previously|Sometimes|Maybe|Perhaps|If"
    r"|Is|Are|Does|Do|Did|Has|Have|Could (?:it|this|that|you)|Should|Would|Can|What|Why|How|Where|Which|Hi|Hello|Hey"
    r"|Dear|Any|Some|Same|Seen|Seems|Looks|Tried|Getting|Got|Seeing|Note|Edit|EDIT|FYI|PS|In|On|At|As|From|For|A|An"
    r"|Nothing|Nobody|Everything|You|Your|Please|Probably|Apparently|According|Not sure|No idea|Googling)[ ,']"
)
_HUMAN_PHRASES = re.compile(
    r"\b(?:says?|said|saying|shows?|showed|showing|mentions?|mentioned|complain(?:s|ed|ing)|seems?|think|thought|guess"
    r"|suspects?|maybe|probably|yesterday|last (?:week|month|year|night)|keeps? \w+ing"
    r"|(?:fails?|failing|stuck) (?:with|in|on|at)"
    r"|as follows|below(?=[.:]?$)|like this|no longer (?:see|get)|used to|error like|turned out|upgrad(?:ed|ing) to"
    r"|rebooted|reinstalled|happen(?:s|ed|ing)|(?:same|this|that|the|an) (?:error|issue)|works|worked|weird|strange"
    r"|forums?|StackOverflow)\b"
)
_OTHER_LANGUAGES = re.compile(
    r"(?<![\w/.=-])(?:der|das|und|nicht|ist|mit|eine?|nach|auf|aber|wird|les|des|est|pas|une|avec|dans|mais|que|el|los"
    r"|las|una|con|para|pero|por|del|não|uma|com|che|della|het|een|niet|bir|için|nie|się|yang|không)(?![\w/.=:-])"
)
_OTHER_SCRIPT = (
    # This pattern is compiled on first use, because compiling is slow and it is seldom needed.
    r"[\u0370-\u06ff\u0900-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
)
# A program names the operation in English, even if the rest of the message is in the system's language.
_OPERATION = re.compile(r"\S: ")
_QUOTING = re.compile(r"(?:[\w',-]+ ){1,30}`[^`]+`|`[^`]+`,? \w+ \w")
_CAPTION = re.compile(
    r"(?:[A-Z][\w'-]*(?= )|Logs?|Outputs?|Results?|gives|shows|returns|outputs?|which|and|then)(?: [\w'/()-]+,?){0,14}:"
)


def is_prose(line: str) -> bool:
    """Whether a line is prose. Use this if nothing marks the line as a program's output."""
    text = _unbulleted(line)
    if _PROGRAM_MESSAGE.match(text):
        return False
    if is_certainly_prose(line) or _MARKUP.match(text) or _CAPTION.fullmatch(text):
        return True
    own_words = _own_words(text)
    return bool(
        _SENTENCE_START.match(text)
        or _QUOTING.match(text)
        or _HUMAN_PHRASES.search(own_words)
        or own_words.endswith("?")
    )


def is_certainly_prose(line: str) -> bool:
    """Whether a line is certainly prose. Use this for a line inside a program's output."""
    text = _unbulleted(line)
    if _PROGRAM_MESSAGE.match(text):
        return False
    own_words = _own_words(text)
    if (not own_words.isascii() and re.search(_OTHER_SCRIPT, own_words)) or _FIRST_PERSON.search(own_words):
        return True
    return len(set(_OTHER_LANGUAGES.findall(own_words))) >= 2


def _unbulleted(line: str) -> str:
    bullet = _BULLET.match(line, 0, 20)
    return line[bullet.end() if bullet else 0 : _HEAD].strip()


def _own_words(text: str) -> str:
    """The text before the first colon, without quotations. The rest of the line may be a quoted message."""
    text = _QUOTATION.sub('""', text)
    found = _OPERATION.search(text)
    return text[: found.start() + 1] if found else text
