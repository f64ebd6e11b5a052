"""What a credential looks like in text. These rules mask all that is stored, or read from an older store.

The patterns keep to what polars, DuckDB and Spark all understand, so they cannot look ahead or behind.
"""

import hashlib
import re
from typing import NamedTuple

import polars as pl

MASK = "***"


class Rule(NamedTuple):
    """`secret` is replaced wherever it stands between `before` and `after`."""

    before: str
    secret: str
    after: str = ""
    replacement: str = MASK

    @property
    def pattern(self) -> str:
        return f"({self.before})(?:{self.secret})({self.after})"


_KEEP = "\ue001"
"""Put into harmless text for a while, so that no rule matches it."""
_BLANK = r" \t\r\n"
_EDGE = r"(?:^|[^A-Za-z0-9])"
_ALNUM, _B64 = "[A-Za-z0-9]", "[A-Za-z0-9._~+/=-]"
_QUOTE = r"""(?:\\*["'`]|&quot;|&#39;)"""

_KINDS_OF_KEY = "api|access|account|private|secret|signing|encryption|licen[cs]e|auth|master|client|subscription|app"
_PASSWORD = "pass(?:word|wd|phrase)(?:[_-]?confirm(?:ation)?)?|pwd|[_-]pass"
_STRONG = rf"(?i:{_PASSWORD}|secret|(?:{_KINDS_OF_KEY})[_-]?key(?:_base)?|[a-z0-9][_-]?token)"
"""Keys whose values are secret however short they are."""
_WEAK = r"(?i:token|credentials?|_auth|session(?:_?id)?|sessid)"
_KEY = f"(?:{_STRONG}|{_WEAK})"
_WRAPPER = r"\[|(?:Some|Secret[A-Za-z]*|Optional(?:\.of)?)\(|\(string\) \(len=[0-9]+\)"
_IS = rf"""{_QUOTE}?\]?(?:: ?[Ss]tr(?:ing)?)?[ \t]*(?:=>|:=|[:=]|%3[Dd])[ \t]*(?:(?:{_WRAPPER})[ \t]*)?"""
_FLAG = rf"""(?:^|[ \t\n"'`\[])--?[A-Za-z-]*(?:{_STRONG}|(?i:token))(?:[ \t]+|{_QUOTE}, *)"""
_HARMLESS = "None|null|nil|undefined|[Tt]rue|[Ff]alse|await|new|string|str|required|self|this|os|process"
_BARE = rf"""[^{_BLANK}"'`\\,;&(){{}}\[\]<>{_KEEP}]"""
_FIRST = rf"""[^{_BLANK}"'`\\,;&(){{}}\[\]<>{_KEEP}=:]"""
_RANDOM = rf"(?:{_FIRST}{_BARE}{{2,}}[0-9!@#$%^+=]{_BARE}*|{_FIRST}{_BARE}?[0-9!@#$%^+=]{_BARE}{{3,}}|{_B64}{{20,}})"
"""Unlike a word of a sentence."""
_END = rf"""(?:[{_BLANK}"'`\\,;&)}}\]<>]|$)"""
"""What may follow a value. After a bracket that opens, it would be code."""
_AUTHORIZATION = rf"""(?i:authorization){_QUOTE}?\]?[ :=>,\[]+b?{_QUOTE}?"""
_OTHER_PASSWORDS = rf"""PASSWORD +|IDENTIFIED BY +|auth ?= ?(?:HTTP[A-Za-z]+)?\({_QUOTE}[^"'\n]*{_QUOTE}, *"""
"""What stands before a quoted one in SQL, and in a call to requests or httpx."""
_TOKENS = (
    rf"(?:gh[pousr]_|[sr]k_(?:live|test)_|whsec_|shp(?:at|ca|pa|ss)_|do[por]_v1_|hvs\.){_ALNUM}{{8}}[A-Za-z0-9_-]*",
    r"(?:github_pat_|gl(?:pat|dt|rt|ptt|cbt)-|xox[abeprs]-|xapp-|sk-(?:ant|proj|svcacct|or)-)[A-Za-z0-9_-]{16,}",
    r"(?:AIza|ya29\.|GOCSPX-|pypi-Ag|dckr_pat_|lin_api_|PMAK-|AGE-SECRET-KEY-1)[A-Za-z0-9_-]{16,}",
    rf"(?:sk-|npm_|hf_|gsk_|xai-|bk[a-z]{{2}}_|sq[apu]_|glsa_|pypi-|ntn_){_ALNUM}{{16}}[A-Za-z0-9_-]*",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}|dapi[0-9a-f]{32}|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*)*",
)


def _quoted(key: str, least: int) -> tuple[Rule, ...]:
    """A value in quotes, which may be escaped once or more. Java overflows its stack on a long run of alternatives."""
    return (
        *(
            Rule(f"{key}[bru]?{quote}", rf"(?:{plain}|\\.){{{least}}}{plain}*(?:\\.{plain}*)*")
            for quote, plain in (('"', r'[^"\\\n]'), ("'", r"[^'\\\n]"))
        ),
        Rule(rf"""{key}[bru]?(?:\\+["']|`|&quot;|&#39;)""", rf"""[^"'`\\&\n]{{{least},}}"""),
    )


_BY_SHAPE = (
    Rule(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----", r"(?s:.*?)(?:-----END [A-Z ]*-----|$)"),
    Rule(rf":\\?/\\?/[^{_BLANK}/:@]*:", rf"""[^{_BLANK}/"']+""", "@"),
    Rule(r"://[A-Za-z0-9._-]+:", rf"""[0-9]*[^{_BLANK}0-9/"'@{{$<\[][^{_BLANK}"'@]*""", "@"),
    Rule("://", "[A-Za-z0-9_-]{20,}", "@"),
    Rule(rf"{_EDGE}[A-Za-z0-9_.-]+:", rf"""[^{_BLANK}"'/]+""", r"@(?:tcp|unix)\("),
    Rule(r"jdbc:oracle:[a-z0-9]+:[A-Za-z0-9_$#]+/", rf"[^{_BLANK}@]+", "@"),
    Rule(r"hooks\.slack\.com/(?:services|workflows)/|discord(?:app)?\.com/api/webhooks/", "[A-Za-z0-9_/-]+"),
    Rule(rf"{_EDGE}|\\[nrt]", "|".join(_TOKENS)),
)
_TYPED = _quoted(f"{_KEY}: ?[Ss]tr(?:ing)? ?= ?", 1)
"""These come before the rules that take `str` for a harmless value."""
_BY_KEY = (
    Rule(f"{_KEY}{_IS}", "", rf"(?:{_HARMLESS})(?:[{_BLANK}.,;)}}\]]|$)", _KEEP),
    Rule(_FLAG, "", "(?:option|flag|argument|is|was|must|needs|requires|and|or|to|in|for)(?:[ .,]|$)", _KEEP),
    Rule("(?i:(?:unexpected|expected|next|last|illegal|unknown) to)", "", "(?i:ken)", _KEEP),
    Rule(rf"{_AUTHORIZATION}(?i:basic|token|bearer|negotiate|ntlm|api-?key|bot|splunk) +", f"{_B64}+"),
    Rule(rf"{_AUTHORIZATION}(?i:digest|aws4-hmac-sha256|oauth|sharedkey) +", r"[^\n\]}']+"),
    Rule(_AUTHORIZATION, rf"{_B64}{{20,}}|[A-Za-z]*[0-9]{_B64}{{7,}}"),
    Rule(rf"{_EDGE}(?i:bearer) +", rf"{_B64}{{20,}}|[A-Za-z._-]*[0-9]{_B64}{{5,}}|{_B64}{{8,}}[0-9]{_B64}*"),
    Rule(rf"""(?i:cookies?){_QUOTE}?\]?[ :=>,\[]+b?{_QUOTE}?[A-Za-z0-9_.-]+=""", r"""[^\n"'\\\]}]+"""),
    Rule(rf"""{_QUOTE}[Xx]-[A-Za-z-]*{_KEY}{_QUOTE}, *b?{_QUOTE}""", r"""[^\n"'\\]+"""),
    *_quoted(f"(?:{_STRONG}{_IS}|{_FLAG}|{_KEY}{_QUOTE}, *{_QUOTE}[Vv]alue{_IS}|{_OTHER_PASSWORDS})", 1),
    *_quoted(f"{_WEAK}{_IS}", 6),
    *_quoted(rf"""{_STRONG}(?:=[A-Za-z_.]+\(|":[{_BLANK}]+)""", 1),
    Rule(f"{_STRONG}=", "", r"""[A-Za-z_.]+\(b?["']\*\*\*""", _KEEP),
    Rule(f"<(?:[A-Za-z0-9_:]*{_KEY})>", r"[^<\n]+", "</"),
    Rule(_FLAG, rf"""[^{_BLANK}"'`\\<$={_KEEP}-][^{_BLANK}"'`\\]*"""),
    Rule(rf"(?i:curl)[^\n]*?[ '\"](?:-[uU]|--(?:proxy-)?user)[ ='\",]*[^{_BLANK}:]*:", rf"""[^{_BLANK}"']+"""),
    Rule(r"mysql[a-z]*[^\n]*?[ '\"]-p", rf"""[^{_BLANK}"']+"""),
    Rule(
        r"(?:(?:sshpass|docker login|az login)[^\n]*?[ '\"]-p|redis-cli[^\n]*?[ '\"]-a)[ '\",]+", rf"""[^{_BLANK}"']+"""
    ),
    Rule(r"(?i:[?&;](?:sig|signature|key|x-amz-signature)=)", rf"{_FIRST}{_BARE}{{3,}}"),
    Rule(f"{_STRONG}=", rf"{_FIRST}(?:{_BARE}|[(\[{{]{_BARE}*[)\]}}]?)*"),
    Rule(rf"{_STRONG}:\[?", f"{_FIRST}{_BARE}*", _END),
    Rule(rf"{_WEAK}(?:=|:\[?)", rf"{_FIRST}{_BARE}{{5,}}", _END),
    Rule(rf"{_STRONG}[ \t]*(?:=>|=)[ \t]+", rf"{_FIRST}{_BARE}*", _END),
    Rule(rf"(?:^|\n)[ \t>E+-]*[A-Za-z0-9_.-]*{_STRONG}: +", rf"{_FIRST}{_BARE}*", r"(?:[\r\n]|$)"),
    Rule(f"{_KEY}{_IS}", _RANDOM, _END),
    Rule("", _KEEP, "", ""),
)
_KEYLESS = "(?i:bearer |authorization|cookie|curl|mysql|sshpass|redis-cli| login|[?&;]sig|[?&;]key=|signature=)"
_SHAPE_SIGN = rf"PRIVATE KEY|/[^{_BLANK}]*@|@tcp|@unix|hooks|{'|'.join(_TOKENS)}"
_KEY_SIGN = f"{_KEYLESS}|{_KEY}(?:{_IS}|>|{_QUOTE},)|{_FLAG}|{_OTHER_PASSWORDS}"
SIGNS = f"{_SHAPE_SIGN}|{_KEY_SIGN}"
"""No rule can match a text that lacks these, so most text is spared the rules."""

_WORD = "(?:[A-Z]?[a-z]{1,12}(?:[_-][a-z]{1,12}){0,2}|[A-Z]{1,12}(?:_[A-Z]{1,12}){0,2}|[A-Za-z0-9]{1,4})"
_CASE_OF_A_TEST = Rule(_KEY, "", rf"(?:{_IS}|[ \t]+){_QUOTE}?{_WORD}(?:-[0-9]{{1,3}})?{_END}", _KEEP)
_WRITTEN_PASSWORD = rf"""(?i:{_PASSWORD}){_IS}(?:"([^"]{{1,19}})"|'([^']{{1,19}})'|({_BARE}{{1,19}}){_END})"""
NAME_MARK = "(?: ~[0-9a-f]{3})?(?: #[0-9]+)?$"
"""What may be added to a masked name."""
_NAMES = ("classname", "name", "title")
SECRET_KEY = rf"(?:{_STRONG}|(?i:token|credentials?))$"
"""A key of metadata whose whole value is secret."""


def _groups(is_name: bool) -> tuple[tuple[str, tuple[Rule, ...]], ...]:
    """The rules in order, each group after its sign. In a test's name, `token=expired` tells one case from another."""
    spared = (_CASE_OF_A_TEST,) if is_name else ()
    return (_SHAPE_SIGN, _BY_SHAPE), (_KEY_SIGN, (*_TYPED, *spared, *_BY_KEY))


def rules(is_name: bool) -> list[Rule]:
    """For an engine that runs them all on each text that has any of the `SIGNS`."""
    return [rule for _, group in _groups(is_name) for rule in group]


def masked_names(names: pl.Series) -> pl.Series:
    """Tests that differ only in a password stay apart, by three digits of its hash. Tokens get none, as they change."""
    clean = masked(names)
    rows = (clean != names).arg_true()
    written = (re.findall(_WRITTEN_PASSWORD, name) for name in names.gather(rows))
    marks = [f" ~{hashlib.sha256(repr(one).encode()).hexdigest()[:3]}" if one else "" for one in written]
    return clean.clone().scatter(rows, clean.gather(rows) + pl.Series(marks)) if marks else clean


def holds_names(column: str) -> bool:
    return column in _NAMES


def masked(texts: pl.Series) -> pl.Series:
    """The column's name says whether these are the names of tests."""
    if texts.null_count() == texts.len():
        return texts
    for sign, group in _groups(holds_names(texts.name)):
        if len(suspects := texts.filter(texts.str.contains(sign)).unique()):
            clean = suspects
            for rule in group:
                clean = clean.str.replace_all(rule.pattern, f"${{1}}{rule.replacement}${{2}}")
            texts = texts.replace(suspects, clean)
    return texts
