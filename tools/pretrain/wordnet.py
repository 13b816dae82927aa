"""Gods, people, places, taxa and substances from WordNet's nouns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tools.pretrain.packages import WORDNET

# A synset is assigned to the first group that lists one of its hypernyms.
GROUP_HYPERNYMS = {
    "people/famous": "saint",  # WordNet classifies saints as deities
    "terms/foods": "beverage",  # and wines as drugs
    "gods/classical": "Greco-Roman_deity Greek_deity Roman_deity",
    "gods/world": "deity",
    "myth/beings": "mythical_being spiritual_being imaginary_being imaginary_place",
    "sky/stars": "celestial_body constellation",
    "drugs/common": "drug",
    "minerals/common": "mineral rock",
    "people/rulers": "sovereign ruler emperor",
    "peoples/american": "Native_American Amerindian_language",
    "peoples/languages": "natural_language",
    "places/waters": "body_of_water",
    "places/land": "geological_formation dry_land",
    "taxa/animal-genera": "animal_genus arthropod_genus bird_genus fish_genus mammal_genus "
    "mollusk_genus reptile_genus amphibian_genus worm_genus",
    "taxa/plant-genera": "genus",
    "taxa/families": "taxonomic_group",
    "terms/diseases": "ill_health",
    "terms/chemicals": "chemical_compound",
}
# The fallback, by lexicographer file: (group for proper nouns, group for common nouns).
FALLBACK_GROUPS = {
    "05": ("taxa/animal-genera", "terms/animals"),
    "06": (None, "terms/things"),
    "08": (None, "terms/anatomy"),
    "13": ("terms/foods", "terms/foods"),
    "15": ("places/world", None),
    "18": ("people/famous", None),
    "20": ("taxa/plant-genera", "terms/plants"),
}
# WordNet's usage domains for offensive words.
OFFENSIVE_DOMAINS = {"ethnic_slur", "obscenity", "disparagement", "derogation"}


@dataclass(frozen=True)
class Synset:
    file_number: str
    words: list[str]
    hypernym_offsets: list[str]
    usage_offsets: list[str]
    gloss: str


def _parse_synsets() -> dict[str, Synset]:
    """Return the noun synsets by their offset in the data file."""
    synsets = {}
    for line in WORDNET.read_text(r"dict/data\.noun").splitlines():
        if line.startswith(" "):  # the licence header
            continue
        head, _, gloss = line.partition("|")
        offset, file_number, _, hex_count, *fields = head.split()
        word_count = int(hex_count, 16)
        words, pointers = fields[: 2 * word_count : 2], fields[2 * word_count + 1 :]
        links = list(zip(pointers[::4], pointers[1::4], strict=True))
        hypernym_offsets = [target for symbol, target in links if symbol in ("@", "@i")]
        usage_offsets = [target for symbol, target in links if symbol == ";u"]
        synsets[offset] = Synset(file_number, words, hypernym_offsets, usage_offsets, gloss)
    return synsets


def read_nouns() -> Iterator[tuple[str, list[str]]]:
    """Yield (group, raw words), without offensive words and multi-word entries."""
    synsets = _parse_synsets()
    offensive_words = {
        word
        for synset in synsets.values()
        if "offensive" in synset.gloss
        or any(
            OFFENSIVE_DOMAINS.intersection(synsets[usage].words) for usage in synset.usage_offsets
        )
        for word in synset.words
    }

    def iterate_hypernyms(synset: Synset) -> Iterator[str]:
        for offset in synset.hypernym_offsets:
            yield from synsets[offset].words
            yield from iterate_hypernyms(synsets[offset])

    groups: dict[str | None, list[str]] = defaultdict(list)
    for synset in synsets.values():
        hypernyms = set(iterate_hypernyms(synset))
        group = next(
            (name for name, roots in GROUP_HYPERNYMS.items() if hypernyms & set(roots.split())),
            None,
        )
        proper_group, common_group = FALLBACK_GROUPS.get(synset.file_number, (None, None))
        if group is None and "ancient" in synset.gloss and synset.file_number in ("15", "18"):
            proper_group = "places/ancient" if synset.file_number == "15" else "people/ancient"
        for word in synset.words:
            name = word.removeprefix("genus_").removeprefix("family_").removeprefix("order_")
            if "_" not in name and word not in offensive_words:
                groups[group or (proper_group if name[0].isupper() else common_group)].append(name)
    yield from ((group, words) for group, words in groups.items() if group)
