"""`audit`: what, other than the person, predicts a release's labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from dembench.benchmark.auditing.shortcut import CAPTURE, Encoding, Facts, Ridge, Shortcut, group_weights
from dembench.benchmark.sample import Sample
from dembench.benchmark.scoring import checked_draws
from dembench.benchmark.settings import ScoreSettings
from dembench.benchmark.statistics.estimate import Estimate
from dembench.benchmark.statistics.intervals import estimate_metrics
from dembench.benchmark.statistics.permutation import p_value
from dembench.benchmark.statistics.resampling import Draws
from dembench.core.arrays import Booleans, Floats
from dembench.core.attributes import DEMOGRAPHICS
from dembench.core.blas import one_blas_thread
from dembench.core.card import record_audit
from dembench.core.errors import InputError, examples
from dembench.core.files import PathLike
from dembench.core.release import Release

_FOLDS = 10
_DECIMALS = 9  # so that recordings with the same facts tie exactly
_PERMUTATIONS = 2000
_ALARM_P, _CLOSE_P = 0.01, 0.05
_ALARM_AUROC = 0.6
_FEWEST_GROUPS = 5  # of each class
_GROUPS_FOR_POWER = 20


@dataclass(frozen=True)
class Finding:
    name: str
    kind: str  # "capture", "demographics" or "attribute"
    auroc: Estimate  # cross-validated by group
    p: float  # adjusted for every finding of the audit
    predicts: bool


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]  # the strongest first
    verdict: str
    synthetic: bool

    @property
    def confounded(self) -> bool:
        return any(finding.predicts for finding in self.findings)


def audit(
    release: PathLike | Release,
    *,
    task: str | None = None,
    seed: int = 0,
    card: bool = True,
    jobs: int | None = None,
) -> Audit:
    """Fit `shortcut` on each kind of fact. With `card`, put the verdict on the release's card."""
    opened = Release.open(release)
    chosen, draws = opened.task(task), checked_draws(_PERMUTATIONS, seed, jobs)
    rows = [row for key, row in sorted(opened.kept.items()) if key in chosen.used and row.label]
    truth = np.array([chosen.class_index(row.label) for row in rows])
    units = np.unique([row.group for row in rows], return_inverse=True)[1]
    labelled = Sample(
        truth, units, np.zeros((len(rows), len(chosen.classes))), False, None, np.arange(len(rows))
    )
    if (fewest := labelled.held.sum(axis=0).min()) < _FEWEST_GROUPS:
        raise InputError(
            f"{opened.root} has only {fewest} groups of one class, and an audit needs {_FEWEST_GROUPS}."
        )

    names = {name.casefold() for row in rows for name in row.attributes}
    facts = [opened.facts(row, {*names, *Shortcut.facts}) for row in rows]
    sets = _fact_sets(names, {name for row in facts for name in row})
    findings = _findings(labelled, facts, sets, group_weights([row.group for row in rows]), draws)
    result = Audit(findings, " ".join(_verdict(findings, int(fewest))), opened.manifest.synthetic)
    if card:
        record_audit(opened, result.verdict)
    return result


def _fact_sets(attributes: set[str], known: set[str]) -> dict[tuple[str, str], list[str]]:
    """By kind and name, of the facts that the release has."""
    sets = {("capture", name): [fact for fact in facts if fact in known] for name, facts in CAPTURE.items()}
    sets["capture", "all capture facts"] = [fact for facts in sets.values() for fact in facts]
    for name in sorted(attributes - set(sets["capture", "all capture facts"])):
        sets["demographics" if name in DEMOGRAPHICS else "attribute", name] = [name]
    if len(personal := [name for name in DEMOGRAPHICS if name in attributes]) > 1:
        sets["demographics", "all demographics"] = personal
    return {key: facts for key, facts in sets.items() if facts}


@one_blas_thread()
def _findings(
    labelled: Sample,
    facts: Sequence[Facts],
    sets: Mapping[tuple[str, str], Sequence[str]],
    weights: Floats,
    draws: Draws,
) -> tuple[Finding, ...]:
    """Cross-validated AUROC varies more than its interval says, so each shuffle refits the model."""
    fold = (np.random.default_rng(draws.seed).permutation(len(labelled.held)) % _FOLDS)[labelled.units]
    held_out = [fold == at for at in np.unique(fold)]
    features = {key: Encoding(facts, names)(facts) for key, names in sets.items()}
    models = {
        key: [Ridge.of(each[~rows], weights[~rows]) for rows in held_out] for key, each in features.items()
    }
    # Labels move between the parts of groups that have one label.
    parts = labelled.with_units(labelled.units * labelled.class_count + labelled.truth)
    part_labels = parts.held.argmax(axis=1)

    def predicted(key: tuple[str, str], targets: np.ndarray) -> Floats:
        lifts = np.empty(targets.shape)
        for rows, model in zip(held_out, models[key], strict=True):
            lifts[rows] = model.lift(features[key][rows], targets[~rows].astype(float))
        return lifts.round(_DECIMALS)

    def strongest(random: np.random.Generator, size: int) -> dict[str, Floats]:
        truths = random.permuted(np.tile(part_labels, (size, 1)), axis=1).T[parts.units]
        areas = np.zeros((len(sets), size))
        for (at, key), positive in product(enumerate(sets), labelled.scored_classes):
            areas[at] += _auroc(predicted(key, truths == positive), truths == positive)
        return {"": areas.max(axis=0, initial=0) / len(labelled.scored_classes)}

    by_luck, findings = draws.each_batch(len(labelled), strongest)[""], []
    for kind, name in sets:
        scores = predicted((kind, name), labelled.truth[:, None] == np.arange(labelled.class_count))
        sample = Sample(labelled.truth, labelled.units, scores, False, None, labelled.recordings)
        auroc = estimate_metrics(sample, ("auroc",), draws, ScoreSettings()).metrics["auroc"]
        p = p_value(auroc.value, by_luck)
        findings.append(Finding(name, kind, auroc, p, p <= _ALARM_P and auroc.value >= _ALARM_AUROC))
    return tuple(sorted(findings, key=lambda finding: -finding.auroc.value))


def _auroc(scores: Floats, positive: Booleans) -> Floats:
    """Of each column, for scores that were rounded to `_DECIMALS`.

    Sorting whole numbers is far quicker than ranking, so each carries its label in its last bit. Cases come
    after the controls that they tie with in one sort, and before them in the other.
    """
    keys, places = 2 * np.rint(scores.T * 10**_DECIMALS).astype(np.int64, "C"), np.arange(len(scores))
    late, others_late = ((np.sort(keys + each.T) & 1) @ places for each in (positive, ~positive))
    cases = positive.sum(axis=0)
    wins = (late + places.sum() - others_late - cases * (cases - 1)) / 2
    return np.asarray(wins / (cases * (len(scores) - cases)))


def _verdict(findings: Sequence[Finding], fewest_groups: int) -> Iterator[str]:
    single = [finding for finding in findings if not finding.name.startswith("all ")]
    if guilty := [each for each in single if each.predicts] or [each for each in findings if each.predicts]:
        named = examples((f"{finding.name} (AUROC {finding.auroc.value:.2f})" for finding in guilty), 8)
        yield f"The label can be predicted without looking at the person, from {named}."
        yield "A model may be learning that."
        return
    tried = examples(sorted(finding.name for finding in single), 12)
    yield (
        f"No shortcut to the label was found in {tried}." if tried else "The release records no facts to try."
    )
    if close := examples(finding.name for finding in findings if finding.p <= _CLOSE_P):
        yield f"Close to being one: {close}."
    if fewest_groups < _GROUPS_FOR_POWER:
        yield f"With {fewest_groups} groups in a class, only a strong one would show."
