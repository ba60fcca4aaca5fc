"""Users' names where only ASCII is at hand: as identifiers, and in LaTeX."""
# ruff: noqa: RUF001

import itertools
import re
import unicodedata

from symtask.expressions.text import printable

_GREEK_WORDS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_GREEK = {chr(code): word for code, word in enumerate(_GREEK_WORDS.split(), 0x3B1)}
_GREEK |= {letter.upper(): word.capitalize() for letter, word in _GREEK.items()}
# LaTeX has no command for a Greek letter that looks like a Latin one.
_LOOKALIKES = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_SYMBOLS = {letter: "\\" + word for letter, word in _GREEK.items() if letter not in _LOOKALIKES}
_SPELLED = {word for letter, word in _GREEK.items() if letter in _SYMBOLS} - {"pi"}
_SIGNS = (
    "±pm ×times ÷div ·cdot ⋅cdot •bullet ≤leq ≥geq ≈approx ≠neq ∼sim ∞infty ∂partial ∇nabla ∆Delta ∑Sigma"
)
_SIGNS += " √surd ∝propto →rightarrow ←leftarrow ⊥perp ∥parallel ⊙odot ⟨langle ⟩rangle ħhbar"
_SYMBOLS |= {sign[0]: "\\" + sign[1:] for sign in _SIGNS.split()}
_SYMBOLS |= {"°": r"{}^{\circ}", "′": r"{}^{\prime}", "‰": r"{}^{0}\!/_{00}", "−": "{-}", "⁄": "/"}
_ACCENTS = {"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_ACCENTS |= {"\u0305": "bar", "\u0307": "dot", "\u0308": "ddot", "\u20d7": "vec"}
_SCRIPTS = {"<super>": "^", "<sub>": "_", "<fraction>": "_"}  # as in t½
_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | _LOOKALIKES
)


def ascii_words(name: str) -> list[str]:
    """Its runs of letters and digits, without accents and with Greek spelled out."""
    letters = "".join(_GREEK.get(char, char) for char in unicodedata.normalize("NFKD", name))
    return re.findall("[A-Za-z0-9]+", letters.encode("ascii", "ignore").decode())


def latex_name(name: str) -> str:
    """For maths mode. Letters of other scripts stay, for the packages that a document in them loads."""
    stem, digits = re.split("(?=[0-9]*$)", name, maxsplit=1)
    word = _GREEK.get(unicodedata.normalize("NFKC", stem), stem)
    if word in _SPELLED or re.fullmatch("[A-Za-z]", word):
        return "\\" * (len(word) > 1) + word + (f"_{{{digits}}}" if digits else "")
    runs = [
        f"{{}}{script}{{{_on_the_line(''.join(chars))}}}" if script else _on_the_line("".join(chars))
        for script, chars in itertools.groupby(name, _script)
    ]
    return "".join(runs)


def _script(char: str) -> str:
    return _SCRIPTS.get(unicodedata.decomposition(char).partition(" ")[0], "")


def _on_the_line(text: str) -> str:
    letters = re.findall(f"(?s).[{''.join(_ACCENTS)}]*", unicodedata.normalize("NFKC", text))
    runs = itertools.groupby(letters, lambda letter: bool(_in_maths(letter)))
    return "".join(
        "".join(map(_in_maths, run)) if is_maths else _text("".join(run)) for is_maths, run in runs
    )


def _in_maths(letter: str) -> str:
    """A character with any accents that follow it; nothing if it is better set as text."""
    if letter in _SYMBOLS:
        return _SYMBOLS[letter]
    base, *marks = list(unicodedata.normalize("NFD", letter))
    is_european = len(letter) == 1 and letter < "\u0180"  # pdfLaTeX reads these as they are
    if is_european or not (marks and {*marks} <= _ACCENTS.keys() and (base.isascii() or base in _GREEK)):
        return ""
    accented = _SYMBOLS.get(base) or _text(base)
    for mark in marks:
        accented = f"\\{_ACCENTS[mark]}{{{accented}}}"
    return accented


def _text(text: str) -> str:
    known = (char if _can_be_set(char) else ascii(char)[1:-1] for char in printable(text))
    return rf"\text{{{''.join(known).translate(_ESCAPES)}}}"


def _can_be_set(char: str) -> bool:
    """Letters, and the vowel signs of some scripts. A sign that LaTeX lacks is given by its number."""
    is_letter = unicodedata.category(char)[0] in "LM" and "COMBINING" not in unicodedata.name(char, "")
    return char.isascii() or is_letter or char in "–—‘’“”€£"
