"""A certificate of segments in plain words: a line for the table, and then a few for each segment."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from luckybox.certificate import wording
from luckybox.certificate.claims import LIST, Claim, box_scope
from luckybox.table import Level
from luckybox.table.shuffle import whole as plainest
from luckybox.words import amount, confidence, counted, percent

if TYPE_CHECKING:
    from luckybox.certificate.certificate import BoxCertificate, Certificate, Measured


def lines(certificate: "Certificate") -> list[str]:
    return [line for paragraph in paragraphs(certificate) for line in paragraph]


def paragraphs(certificate: "Certificate") -> list[list[str]]:
    """The verdict and the whole table, each segment, and the assumptions. The best, placed last, is first."""
    segments = (list(segment_lines(certificate, box)) for box in reversed(range(len(certificate.boxes))))
    return [[_verdict(certificate), overall_line(certificate)], *segments, list(_assumptions(certificate))]


def table_rows(certificate: "Certificate") -> list[list[str]]:
    """A header, and a row for each segment, the best first."""
    value = "Difference" if certificate.between else "Mean"
    rows = [["Segment", "Rows", "Share", value, "Elsewhere", _new(certificate).capitalize(), "Verdict"]]
    for index, box in reversed(list(enumerate(certificate.boxes))):
        verdict = wording.judgement(certificate) if box.is_real else "Could be luck"
        rows.append(
            [
                _box_text(box),
                f"{int(box.rows):,}",
                percent(box.rows / certificate.n_rows),
                *(figure(side.value if side else None) for side in (box.inside, box.outside)),
                _between(value_claim(certificate, box_scope(index))),
                ". ".join([verdict, *_idle_conditions(box)]),
            ]
        )
    return rows


def value_claim(certificate: "Certificate", scope: str) -> Claim:
    return certificate.claim(scope, "difference" if certificate.between else "mean")


def overall_line(certificate: "Certificate") -> str:
    overall, claim = certificate.overall, value_claim(certificate, LIST)
    assert overall is not None
    interval = f"{_between(claim)} {_new(certificate)} ({confidence(certificate.delta)})"
    if not certificate.between:
        return f"Overall, {certificate.amount} has a mean of {figure(overall.value)}; {interval}."
    first, second = (_arm(certificate.between, each.label) for each in certificate.classes)
    return (
        f"Overall, {certificate.amount} is {figure(overall.means[1])} for {second} and "
        f"{figure(overall.means[0])} for {first}: a difference of {figure(overall.value)}; {interval}."
    )


def segment_lines(certificate: "Certificate", index: int) -> Iterator[str]:
    box, overall, claim = (
        certificate.boxes[index],
        certificate.overall,
        value_claim(certificate, box_scope(index)),
    )
    assert box.inside is not None
    assert box.outside is not None
    assert overall is not None
    text = _box_text(box)
    if box.inside.value is None:
        yield f"{text}: {'an arm has no row' if box.rows else 'no rows'} here."
        return
    if certificate.between:
        seen = f"a difference of {figure(box.inside.value)} against {figure(box.outside.value)} elsewhere"
    else:
        seen = f"a mean of {figure(box.inside.value)} against {figure(overall.value)} overall"
    judgement = wording.judgement(certificate) if box.is_real else "Could be luck"
    yield f"{text}: {seen}; {bound_text(certificate, index)} {_new(certificate)}. {judgement}."

    details = [f"{counted(int(box.rows), 'row')}, {percent(box.rows / certificate.n_rows)} of all"]
    if not certificate.between and box.outside.value is not None:
        details.append(f"the rest have {figure(box.outside.value)}")
    if (claim.scope, claim.measure) in certificate.on_unread and claim.observed is not None:
        details.append(f"those that the search did not read have {figure(claim.observed)}")
    yield f"  {'; '.join(details)}."
    # Averages over units do not add up by shares of the rows.
    if certificate.between and not certificate.unit and (parts := change_carried(box.inside, box.outside)):
        shares = " to ".join(
            percent(rows / whole) for rows, whole in zip(box.inside.rows, overall.rows, strict=True)
        )
        yield (
            f"  Of the overall difference, {figure(parts[0])} arises inside it, "
            f"and {figure(parts[1])} from its share of the rows going from {shares}."
        )
    yield from (f"  {line}" for line in _idle_conditions(box))


def _arm(between: str, label: Level) -> str:
    """A number or a truth says nothing without its column."""
    if isinstance(label, str):
        return repr(label)
    return f"{between if between.isidentifier() else f'({between})'} = {plainest(label)}"


def _box_text(box: "BoxCertificate") -> str:
    texts = (f"({each.text})" if " or missing" in each.text else each.text for each in box.conditions)
    return " and ".join(texts) or "always"


def _idle_conditions(box: "BoxCertificate") -> Iterator[str]:
    idle = [each.text for each in box.conditions if each.is_real is False]
    if idle and box.is_real and len(box.conditions) > 1:
        subject = "This condition" if len(idle) == 1 else "These conditions"
        yield f"{subject} could be luck: {'; '.join(idle)}."


def bound_text(certificate: "Certificate", index: int) -> str:
    """The side that says how far the segment stands out."""
    box, claim = certificate.boxes[index], value_claim(certificate, box_scope(index))
    is_low = box.inside and box.outside and (box.inside.value or 0) < (box.outside.value or 0)
    return (
        f"at most {amount(claim.upper or 0, 'up')}"
        if is_low
        else f"at least {amount(claim.lower or 0, 'down')}"
    )


def change_carried(inside: "Measured", outside: "Measured") -> tuple[float, float] | None:
    """Two parts of the overall difference: that within the segment, and that from a shift in the mix.

    With the like first part of the other rows, they add up to it.
    """
    if inside.value is None or outside.value is None:
        return None
    before, after = (rows / (rows + others) for rows, others in zip(inside.rows, outside.rows, strict=True))
    gap = (
        sum((mine or 0) - (theirs or 0) for mine, theirs in zip(inside.means, outside.means, strict=True)) / 2
    )
    return (before + after) / 2 * inside.value, (after - before) * gap


def figure(value: float | None) -> str:
    return "n/a" if value is None else amount(value)


def _verdict(certificate: "Certificate") -> str:
    if certificate.is_real:
        return wording.verdict(certificate)
    if not certificate.boxes:
        return "Could be luck: there is no segment to judge."
    how = wording.as_counted(certificate)
    return f"Could be luck: {how}no segment here stands out more than a search could make one by chance."


def _between(claim: Claim) -> str:
    return f"between {amount(claim.lower or 0, 'down')} and {amount(claim.upper or 0, 'up')}"


def _new(certificate: "Certificate") -> str:
    return f"for a new {certificate.unit}, on average" if certificate.unit else "on new rows"


def _assumptions(certificate: "Certificate") -> Iterator[str]:
    if certificate.between:
        yield f"Only if {certificate.between!r} was assigned at random does a difference show a cause."
    yield f"The bounds are about values of {certificate.amount} within the range seen here."
    yield from wording.assumptions(certificate)
