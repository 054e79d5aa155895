"""Renders findings as JUnit. A cause above `info` is a failed test, and a check that could not run is skipped."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from analyzers.report.outline import Outline
from analyzers.report.proof import caption
from bundle.terminal import printable


def render_junit(outline: Outline) -> str:
    analysis = outline.analysis
    suite = Element("testsuite", name="kubecase")
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="verdict", value=analysis.verdict)
    if outline.complaint:
        SubElement(properties, "property", name="about", value=_xml(outline.complaint.sentence))
    for cause in analysis.causes:
        led_to = [f"Led to: {branch.text}" for branch in outline.tree(cause)]
        proof = [f"{caption(item)}: {item.shown}" for item in cause.evidence]
        details = "\n".join((cause.explanation, *led_to, *proof, cause.remedy, *cause.next_evidence))
        case = _case(suite, cause.rule, cause.id)
        SubElement(case, "failure", message=_xml(cause.title), type=cause.severity).text = _xml(details)
    if not analysis.causes:
        case = _case(suite, "kubecase", "no current fault")
        if analysis.verdict == "unclear":
            SubElement(case, "skipped", message=_xml(" ".join((outline.headline, *analysis.doubts))))
        else:
            SubElement(case, "system-out").text = _xml("\n".join(analysis.checked))
    for gap in outline.damage:
        SubElement(_case(suite, "input", gap.source), "error", message=_xml(gap.message))
    for item in analysis.not_run:
        SubElement(_case(suite, item.rule, "runs"), "error" if item.broken else "skipped", message=_xml(item.reason))
    suite.set("tests", str(len(suite.findall("testcase"))))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(suite: Element, group: str, name: str) -> Element:
    return SubElement(suite, "testcase", classname=_xml(group), name=_xml(name))


def _xml(text: str) -> str:
    """Removes the characters that XML 1.0 cannot hold: control characters, U+FFFE and U+FFFF."""
    return printable(text).replace("\ufffe", "").replace("\uffff", "")
