"""The data that a bundle's findings need directly: their subjects, and the lines that they cite."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from analyzers.observe.faults import Fault, subjects_of
from bundle.model import Ref, Sighting

_HITS_FOR_EVIDENCE = 3


@dataclass
class Citations:
    subjects: set[Ref] = field(default_factory=set)
    #: Line numbers by path.
    lines: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    #: The paths that each finding cites, by its id.
    paths: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def cite(self, sightings: Iterable[Sighting]) -> bool:
        return any(sighting.line in self.lines.get(sighting.path, ()) for sighting in sightings)


def citations_of(faults: Iterable[Fault]) -> Citations:
    """Collects the citations of each fault's first few hits, and of every later hit that adds a subject."""
    citations = Citations()
    for fault in faults:
        seen: set[Ref] = set()
        for number, hit in enumerate(fault.hits):
            subjects = set(subjects_of(fault.bundle, hit))
            # For an error that is over, keep one line. A few scattered lines would look like a slow error that
            # continues.
            if number >= (1 if hit.recovered else _HITS_FOR_EVIDENCE) and subjects <= seen:
                continue
            seen |= subjects
            for quote in hit.evidence[:1] if hit.recovered else hit.evidence:
                for sighting in quote.sightings if quote else ():
                    citations.lines[sighting.path].add(sighting.line)
                    citations.paths[fault.id].add(sighting.path)
        citations.subjects |= seen
    return citations
