"""The plain English name of each group of the corpus, as `--style` takes it."""


def _parse_pairs(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


_LANGUAGES = _parse_pairs(
    "az:azerbaijani bg:bulgarian cs:czech da:danish de:german el:greek en:english en_IE:irish "
    "en_IN:indian en_KE:kenyan en_NG:nigerian en_NZ:new-zealand en_PK:pakistani es:spanish "
    "et:estonian fi:finnish fr:french fr_DZ:algerian ga:irish-gaelic hu:hungarian id:indonesian "
    "is:icelandic it:italian kk:kazakh ko:korean la:latin lt:lithuanian lv:latvian mk:macedonian "
    "nl:dutch no:norwegian pl:polish pt:portuguese ro:romanian ru:russian sk:slovak sl:slovene "
    "sv:swedish sw:swahili tr:turkish tw:akan uk:ukrainian uz:uzbek zh:chinese zu:zulu "
    "US-boys:american-male US-girls:american-female"
)
_REGIONS = _parse_pairs(
    "AF:afghanistan AT:austria AU:australia BE:wallonia BG:bulgaria BR:brazil BY:belarus "
    "CA:canada CH:switzerland CI:ivory-coast CL:chile CN:china CO:colombia CV:cape-verde "
    "CZ:czechia DE:germany DK:denmark EC:ecuador EE:estonia ES:spain FI:finland FR:france "
    "GB:england GE:georgia GR:greece HR:croatia HT:haiti HU:hungary ID:indonesia IL:israel "
    "IN:india IQ:iraq IR:iran IT:italy JP:japan KG:kyrgyzstan KH:cambodia KZ:kazakhstan LA:laos "
    "LT:lithuania LU:luxembourg LV:latvia MD:moldova MG:madagascar MK:north-macedonia MN:mongolia "
    "MU:mauritius MX:mexico NG:nigeria NL:netherlands NO:norway NZ:new-zealand PE:peru "
    "PH:philippines PK:pakistan PL:poland PT:portugal RO:romania RS:serbia RU:russia RW:rwanda "
    "SE:sweden SK:slovakia TH:thailand TR:turkey UA:ukraine US:usa US-northeast:usa-northeast "
    "US-south:usa-south VE:venezuela VN:vietnam ZA:south-africa albanian:albania lanka:sri-lanka "
    "malay:malaysia plata:rio-de-la-plata"
)
_CATEGORIES = {"names": "proper-nouns"}
_VARIANTS = {"plain": "-unaccented", "cyrillic": "-cyrillic", "greek": "-greek-script"}
_EXCEPTIONS = _parse_pairs(
    "historic/norsemen:historic/norse minerals/fda:minerals/chemical "
    "peoples/american:peoples/native-american"
)


def get_style_name(group: str) -> str:
    category, _, subject = group.partition("/")
    stem, _, variant = subject.rpartition("-")
    stem, suffix = (stem, _VARIANTS[variant]) if stem and variant in _VARIANTS else (subject, "")
    stem = (_REGIONS if category == "towns" else _LANGUAGES).get(stem, stem)
    suffix = suffix.removeprefix(f"-{stem}")  # "greek-script", not "greek-greek-script"
    return _EXCEPTIONS.get(group) or f"{_CATEGORIES.get(category, category)}/{stem}{suffix}"
