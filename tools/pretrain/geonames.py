"""Place names from GeoNames, grouped by the language of origin of most names."""

import json
import re
from collections.abc import Iterator

from tools.pretrain.normalization import detect_script
from tools.pretrain.packages import GEONAMES

# Countries, or GeoNames' first-level divisions of them. Every other country is its own group.
REGIONS = {
    "albanian": "AL XK",
    "andalusia": "ES.51 ES.57 ES.31",
    "andes": "BO PE.02 PE.03 PE.04 PE.05 PE.08 PE.09 PE.10 PE.12 PE.19 PE.21",
    "antilles": "CU DO PR",
    "arabia": "SA AE QA OM KW BH YE",
    "arctic": "GL CA.13 CA.14 US.AK",
    "bali": "ID.02 ID.17",
    "basque": "ES.59 ES.32",
    "bengal": "BD IN.28 IN.03 IN.26 IN.21",
    "berber": "MA DZ EH",
    "brittany": "FR.53",
    "caribbean": "JM KY AG LC BS TT VC GY DM KN BB AI BM TC GD VI MS VG BZ",
    "catalan": "ES.56 ES.07 ES.60 AD",
    "caucasus": "RU.17 RU.12 RU.19 RU.22 RU.50 RU.01",
    "central-africa": "CD CG CF GA GQ CM",
    "central-america": "HN SV NI CR PA",
    "central-asia": "UZ KG TJ TM",
    "china-east": "CN.01 CN.02 CN.04 CN.07 CN.23 TW",
    "china-north": "CN.05 CN.08 CN.09 CN.10 CN.19 CN.22 CN.24 CN.25 CN.26 CN.28",
    "east-africa": "KE TZ UG RW BI KM YT",
    "flanders": "BE.VLG",
    "france-east": "FR.44",
    "france-south": "FR.75 FR.76 FR.93",
    "galicia": "ES.58 ES.34",
    "germany-north": "DE.03 DE.04 DE.06 DE.10 DE.12",
    "germany-south": "DE.01 DE.02",
    "guangdong": "CN.30 CN.16 CN.31",
    "hawaii": "US.HI",
    "himalaya": "NP BT IN.11 IN.39 IN.12 IN.29",
    "hong-kong": "HK MO",
    "horn-of-africa": "ET SO ER DJ",
    "india-northeast": "IN.17 IN.18 IN.20 IN.30 IN.31",
    "india-west": "IN.09 IN.16 IN.33",
    "inner-mongolia": "CN.20",
    "ireland": "IE GB.NIR IM",
    "italy-north": "IT.09 IT.12 IT.20 IT.06 IT.17 IT.19 CH.TI",
    "italy-south": "IT.02 IT.03 IT.04 IT.13 IT.15",
    "karnataka": "IN.19",
    "kerala": "IN.13",
    "korea": "KR KP",
    "lanka": "LK MV",
    "levant": "SY LB JO PS",
    "malay": "MY BN SG",
    "maya": "MX.31 MX.04 MX.23 GT",
    "melanesia": "PG SB VU FJ NC",
    "micronesia": "FM KI PW GU MH NR MP",
    "nile": "EG SD SS",
    "north-atlantic": "IS FO SJ",
    "oaxaca-puebla": "MX.20 MX.21 MX.29 MX.17 MX.12",
    "plata": "AR UY PY",
    "polynesia": "WS TO PF AS TV WF TK CK NU",
    "quebec": "CA.10",
    "sahel": "ML NE TD BF MR",
    "sardinia-corsica": "IT.14 FR.94",
    "scotland": "GB.SCT",
    "senegambia": "SN GM GW GN",
    "serbia-bosnia": "RS BA ME",
    "southern-africa": "BW ZM ZW MW MZ LS SZ NA",
    "sunda": "ID.30 ID.33",
    "tamil": "IN.25 IN.22",
    "telugu": "IN.02 IN.40",
    "tibet": "CN.14 CN.06",
    "timor": "ID.18 TL",
    "tunisia-libya": "TN LY",
    "wales": "GB.WLS",
    "west-africa": "GH TG BJ SL LR",
    "xinjiang": "CN.13",
    "GR": "CY",
    "SE": "AX",
    "US-northeast": "US.NY US.PA US.NJ US.MA US.CT US.ME US.NH US.VT US.RI US.MD",
    "US-south": "US.TX US.FL US.GA US.AL US.MS US.LA US.TN US.NC US.SC US.VA US.KY US.OK US.AR",
}
CYRILLIC_COUNTRIES = {"RU", "UA", "BY", "BG", "RS", "MK", "KZ", "KG", "MN"}
# Nahuatl names occur throughout Mexico, but a pattern separates them from Spanish ones.
NAHUATL = re.compile(r"tl|tepec|tzin|tenango|(?:pan|[aio]lco|[aeo]c|huac[aá]n)$")
# "Suwon-si" is the city of Suwon.
OFFICIAL_SUFFIX = re.compile(r"(?:-(?:si|gun|[dt]ong|eup|ŭp|shi|machi|ch[oō])| City)$")


def read_towns() -> Iterator[tuple[str, list[str]]]:
    """Yield (group, raw names) for each town, in Latin, Cyrillic and Greek script."""
    regions_by_code = {code: region for region, codes in REGIONS.items() for code in codes.split()}
    for town in json.loads(GEONAMES.read_text(r"cities500\.json")).values():
        country = town["countrycode"]
        region = regions_by_code.get(f"{country}.{town['admin1code']}") or regions_by_code.get(
            country, country
        )
        name = OFFICIAL_SUFFIX.sub("", re.split(r" ?[/(,]", town["name"])[0])
        last_word = name.rpartition(" ")[2]
        if country == "MX" and region != "maya" and NAHUATL.search(last_word.lower()):
            yield "towns/nahuatl", [last_word]
        else:
            yield f"towns/{region}", [name]

        if country in CYRILLIC_COUNTRIES:
            yield f"towns/{country}", _find_first_name("cyrillic", town["alternatenames"])
        elif region == "GR":
            yield "towns/GR", _find_first_name("greek", town["alternatenames"])
        else:
            yield "towns/world", _find_first_name("greek", town["alternatenames"])
            if town["population"] >= 50_000:
                yield "towns/world", _find_first_name("cyrillic", town["alternatenames"])


def _find_first_name(script: str, names: list[str]) -> list[str]:
    """Return the first of `names` in `script` as a list, which is empty if there is none."""
    return [name for name in names if not name.isascii() and detect_script(name) == script][:1]
