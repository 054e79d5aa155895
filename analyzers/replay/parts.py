"""Splits a bundle into parts that can be left out, and builds a smaller bundle from a choice of parts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import NamedTuple

from analyzers.catalog.patterns import PatternSet
from analyzers.replay.citations import Citations
from analyzers.replay.excerpts import Depth, Stretch, excerpt, thinned
from bundle.model import Bundle, BundleBuilder, Event, Fact, Gap, Listing, Log, Object, Ref, Unit

MINIMIZED = Gap(
    "kubecase minimize",
    "minimized",
    "Objects, events and log lines that no finding needed were left out.",
    "For anything else, use the bundle that this one was made from.",
)


class Group(NamedTuple):
    """The objects of one kind in one namespace. A listing states whether such a group is complete."""

    group: str
    kind: str
    namespace: str


@dataclass(frozen=True, eq=False, slots=True)
class Part:
    """An object, event, host fact or file, or an API document by its URL."""

    item: Object | Event | Fact | Log | str
    size: int
    place: Group
    #: A finding names or cites it.
    essential: bool = False
    #: It is cluster-wide, or shares a namespace with a subject.
    near: bool = True


class Choice(NamedTuple):
    parts: tuple[Part, ...]
    depths: Mapping[Log, Depth]
    #: The ranges that are kept of the logs that need `Depth.WHOLE`.
    stretches: Mapping[Log, tuple[Stretch, ...]] = MappingProxyType({})
    #: Groups to mark as partial although no object is removed, to test whether a finding needs them to be complete.
    marked_partial: frozenset[Group] = frozenset()


class Parts:
    def __init__(self, bundle: Bundle, citations: Citations, patterns: PatternSet) -> None:
        self.bundle, self.citations, self._patterns = bundle, citations, patterns
        self.all = tuple(self._split())
        self._excerpts: dict[tuple[Log, Depth], Log | None] = {}
        self._thinned: dict[Log, tuple[tuple[Stretch, ...], Log | None]] = {}

    def assemble(self, choice: Choice) -> Bundle:
        source, builder = self.bundle, BundleBuilder()
        builder.concealed = source.concealed
        builder.captured, builder.formats = source.captured, [source.format]
        builder.collections, builder.gaps = list(source.collections), [*source.gaps, MINIMIZED]
        for part in choice.parts:
            match part.item:
                case Object() as item:
                    builder.add_object(item)
                case Event() as event:
                    builder.add_event(event)
                case Fact() as fact:
                    builder.facts.append(fact)
                case Log() as file:
                    builder.logs.append(file)
                case url:
                    builder.api_documents[url] = source.api_documents[url]
        builder.logs += filter(None, (self._excerpt(log, choice) for log in choice.depths))
        builder.listings += self._listings(choice)
        return builder.build()

    def _excerpt(self, log: Log, choice: Choice) -> Log | None:
        depth, cited = choice.depths[log], self.citations.lines.get(log.path, ())
        if (kept := choice.stretches.get(log)) is not None:
            if log not in self._thinned or self._thinned[log][0] != kept:
                self._thinned[log] = kept, thinned(log, kept, cited)
            return self._thinned[log][1]
        if (log, depth) not in self._excerpts:
            self._excerpts[log, depth] = excerpt(log, depth, cited, self._patterns)
        return self._excerpts[log, depth]

    def _listings(self, choice: Choice) -> Iterator[Listing]:
        """A listing that lost objects becomes partial. The namespaces in it that lost none stay complete."""
        kept = set(choice.parts)
        losses: dict[tuple[str, str], set[str]] = {}
        for group, kind, namespace in {part.place for part in self.all if part not in kept} | choice.marked_partial:
            losses.setdefault((group, kind), set()).add(namespace)
        namespaces = {ref.namespace for ref in self.citations.subjects} | {part.place.namespace for part in kept}
        for listing in self.bundle.listings:
            lost = losses.get((listing.group, listing.kind), set())
            # An object whose namespace is unknown may have been in any.
            if not lost or (listing.namespace and not lost & {listing.namespace, ""}):
                yield listing
                continue
            yield replace(listing, complete=False)
            if listing.complete and listing.namespace is None and "" not in lost:
                yield from (replace(listing, namespace=name) for name in sorted(namespaces - lost - {""}))

    def _split(self) -> Iterator[Part]:
        bundle, citations = self.bundle, self.citations
        near = {"", *(ref.namespace for ref in citations.subjects)}
        for item in (*(item for kind in bundle.kinds for item in bundle.all(kind)), *bundle.unapplied):
            essential = item.ref in citations.subjects or citations.cite(item.sightings)
            place = Group(item.ref.group, item.kind, item.namespace)
            yield Part(item, len(item.json), place, essential, item.namespace in near)
        for event in bundle.events:
            namespace = (event.subject or Ref("", "", "")).namespace
            size = len(event.json or event.sighting.text)
            yield Part(event, size, Group("", "Event", namespace), citations.cite([event.sighting]), namespace in near)
        for fact in bundle.facts(Fact):
            essential = citations.cite([fact.sighting]) or (isinstance(fact, Unit) and fact.ref in citations.subjects)
            yield Part(fact, len(fact.sighting.text), Group("", "facts", ""), essential)
        for file in bundle.files:
            yield Part(file, file.size, Group("", "files", ""))
        for url, read in bundle.api_documents.items():
            yield Part(url, len(read()), Group("", "documents", ""))
