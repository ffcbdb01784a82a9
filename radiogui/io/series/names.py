"""Match series descriptions and file names against multilingual sequence keywords."""

import re
import unicodedata
from functools import cache

# Patterns match lower-case words without accents, separated by single spaces. Letters and
# digits are separated too, so "3DT1w+Gd" becomes "3 dt 1 w + gd".
_TOPIC_PATTERNS = {
    "t1": r"\b(3 d|[a-z]{0,4})t 1\b|mp ?rage|mp 2 rage|bravo|spgr|\btfl\b|\bvibe\b|\btfe\b|thrive",
    "t2": r"\b(3 d|[a-z]{0,4})t 2\b(?! (\*|star))",
    "flair": r"flair|dark ?fluid|\bda fl\b|\btirm\b|spcir|水抑制|压水",
    "dwi": r"dwi|\bdw\b|diff(?!er)|difus|dyfuz|\btrace|resolve|\bb \d{3,4}\b|\biso ?b\b"
    r"|弥散|扩散|拡散|확산|диффуз|дви",
    "dti": r"dti|tensor|tenseur|\bdki\b|hardi|\bmddw\b|\bdmri\b",
    "adc": r"(?<!e)adc|\bcda\b|\bmd\b|apparent diff|mean diffusivity|\b(average|avg?) ?dc\b"
    r"|diffusion apparent|difusion aparente|diffusionskoeff|表观|\bикд\b",
    "fa": r"\bd?fa\b(?! \d{1,2}\b(?! dir))|fraction\w* aniso|aniso\w* fra[cz]|fraktionelle aniso",
    "rcbv": r"cbv|\brbv\b|\br?vsc\b|blood volume|blutvolumen|volume sanguin",
    "localizer": r"locali[sz]|\bloc\b|scout|survey|\b(3|three|tri) ?pl(ane)?\b|reperage|topogram"
    r"|\bpilot\b|locator|smartbrain|calibration|\bcal\b|\bref ?scan|定位|位置決め",
    "not anatomy": r"\beadc\b|\bexp(onential)?\b|\bcol(ou?r(ed)?)? ?fa\b|\bfa col|\btensor b 0\b"
    r"|cbf|\bmtt\b|\bttp\b|\btmax\b|\bk ?trans\b|\bm(in)?ip\b|\bsub(tra\w+)?\b(?! (\d|mm))"
    r"|field ?map|\b(t [12]|b [01]) ?map|\bsbref\b|screen ?save|mp 2 rage.* (t 1|div) images",
    "arithmetic": r"\bsubs?tra[ckh]|soustr|sottr|sustra|\bresta\b|aftrek|odejm|c[i\u0131]karma"
    r"|субтр|вычит|减影|減影|差分|サブトラ|감산|\bminus c?t [12]\b|\bdifferen(ce|z|za)\b"
    r"|\bratio\b|\bdelta ?t 1\b",
    "uniform": r"mp 2 rage.* uni\b|\buni (images|den)|\buni ?t 1\b",
    "inversion": r"\binv [12]\b(?! \d)",
    "other sequence": r"swi|\bswan\b|venobold|\bt 2 ?(\*|star)|\bhemo|\btof\b|\bmr[av]\b|angio"
    r"|\bciss\b|fiesta|trufi|\bb ?ffe\b|\bstir\b|\bdir\b(?! \d)|\bbold\b|fmri|\bp?c?asl\b|perf"
    r"|\bdsc\b|\bdce\b|\bpwi\b|spectro|\bsvs\b|\bcsi\b",
    "dsc": r"\bdsc|perf|\bpwi\b|\bpresto\b|\bbolus\b|suscept\w* contrast|перфуз|灌注|灌流|관류",
    "other dynamic": r"\bbold\b|fmri|\bfcmri|\bresting\b|\btask\b|asl\b|\bm 0 scan|\bdce\b|permeab",
    "reformat": r"\bmpr (ax|tra|cor|sag)|reformat|\brfmt\b|\brecon|\bsynth",
    "not brain": r"spine|cervical|lumbar|thoracic|\b[hbl]ws\b|rachis|orbit|\biacs?\b|pituitar"
    r"|hypophys|sella|\bneck\b",
}
_BRANDS = (
    r"dotarem|clariscan|prohance|multihance|magnevist|omniscan|artirem|cyclolux|vueway|elucirem"
)
# These always denote an agent; the rest of `_AGENT` does only beside "with" or a sign.
_UNAMBIGUOUS_AGENT = (
    rf"(ce|km|kl|gd|gad\w*|(?<!high )contr[ae]st\w*|kontras\w*|mdc|cte|civ|inj\w*|{_BRANDS}"
    r"|varjoaine\w*|σκιαγρ\w*|контраст\w*|enh|enhanced|[ck] m|m d c)"
)
_AGENT = rf"({_UNAMBIGUOUS_AGENT}|c|k|cm|con|cont|mc|pdc|iv|ку|кв|\u043a)"
_WITHOUT = (
    r"(pre|pr[ae]e?d?|przed|non?|not|w o|wo|without|before|sans|avant|ohne|vor|voor|zonder|sin|sem"
    r"|antes|senza|prima|utan|uden|uten|fara|ilman|bez|без|до|χωρισ)"
)
_MEDIUM = r"( (de|del|di|du|produit|medio|meio|mezzo))*"  # as in "senza mezzo di contrasto"
_WITH = r"(with|w|avec|apres|mit|m|nach|con|com|met|med|na|po|после|\u0441)"
_SURGERY = r"(op\w*|surg\w*|rt|rad\w*|treat\w*|proc\w*|scan|norm\w*|sat\w*|bias)"
_TOPIC_PATTERNS["unenhanced"] = (
    rf"\b{_WITHOUT}{_MEDIUM} ?{_AGENT}\b|\bs (?!kl|kontr){_AGENT}\b|\bpre\b(?! {_SURGERY})"
    rf"|\b{_AGENT} (-$|free|oncesi)|\bminus {_AGENT}\b|kontrasts[i\u0131]z|\b[ov] ?km\b"
    r"|\bnati[vf]|unenhanced|\bplain\b|\bw o\b|\bt 1 n\b(?! ?km)"
    r"|平扫|単純|非(造影|增强)|(造影|增强)前|비조영|조영 ?전"
)
_TOPIC_PATTERNS["enhanced"] = (
    rf"\+ ?{_AGENT}\b|\b{_AGENT} ?\+|\b({_WITH}|post?) ?{_AGENT}\b|\b{_UNAMBIGUOUS_AGENT}\b"
    rf"|\bpost\b(?! ({_SURGERY}|fossa))|\bt 1 w? ?(c|ce|gd|gad|n?km)\b|\bce?t 1\b"
    r"|(?<!\d )\b(cm|con|cont|iv|pg|pos)$|\bt 1 (cm|con|cont|iv|pg|pos)$|\bc$|\+$"
    r"|контраст|增强|造影|조영"
)
# A dash is a minus only between a space and the agent, or after the agent: "T1 -C", "Gd(-)".
_MINUS = re.compile(r"(?<=\s)-(?=(c|gd|gad|km)\b)")
_BRACKETED_MINUS = re.compile(r"\(-\)")
# "Enhanced" also names DICOM's multi-frame format, and image filters.
_ENHANCED_FORMAT = re.compile(
    r"(?<![a-z])(converted|legacy|edge|image|resolution|snr|ai|dl)[\W_]+enh(anced)?(?![a-z])"
    r"|(?<![a-z])enh(anced)?[\W_]+(conver|dicom|dcm|multi|mf|format|export|sop|iod|object|recon"
    r"|resolution|to[\W_]classic|mr[\W_]+(image|conver|storage))|[(\[]enhanced([\W_]mr)?[)\]]"
)
_CYRILLIC_T = re.compile(r"т(?=[12])")


@cache
def _compile_pattern(topic: str) -> re.Pattern[str]:
    return re.compile(_TOPIC_PATTERNS[topic])


class SeriesName:
    """A series description or file name, normalised for keyword matching."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)
        letters = unicodedata.normalize("NFKD", text.casefold())
        text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
        text = _ENHANCED_FORMAT.sub(" ", text)
        text = _MINUS.sub("minus ", _BRACKETED_MINUS.sub(" free ", text))
        self.words: list[str] = re.findall(r"[^\W\d_]+|\d+|[+*]|-$", _CYRILLIC_T.sub("t", text))
        self._text = " ".join(self.words)

    def has_keyword(self, topic: str) -> bool:
        """Return whether the name matches the pattern of ``topic`` in ``_TOPIC_PATTERNS``."""
        return bool(self._text) and _compile_pattern(topic).search(self._text) is not None
