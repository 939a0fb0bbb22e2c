"""The report of one fit, and that of an average of fits."""

from contextlib import suppress

from bayesdiff import plot
from bayesdiff.analyses.accumulation import Sequential
from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.fit.checks import SOUND
from bayesdiff.fit.likelihoods import Reweighted
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.plot import labels
from bayesdiff.plot.labels import Fitted
from bayesdiff.reporting import methods, summary
from bayesdiff.reporting.document import Block, Facts, Page, Table
from bayesdiff.reporting.pictures import picture
from bayesdiff.results import summaries, wording
from bayesdiff.results.decisions import Decision
from bayesdiff.results.result import Result

_MOST_ROWS = 60
_READING_THE_EVIDENCE = (
    "{1} is how many times better H1 ({0.h1}) predicted the data than H0 ({0.h0}), and {2} is "
    "its inverse. The error is the standard error of its log."
)


def of_result(result: Result, decision: Decision | None, looks: Sequential | None) -> Page:
    fit, table = result.fit, result.table(_listed(result))
    estimates = [
        _estimates(result, result),
        *filter(None, [wording.classical_sentence(result.classical)]),
        _posterior(result, decision),
        *_data(result),
    ]
    sections = {"Evidence": _evidence(result, looks), "Estimates": estimates}
    sections = {title: blocks for title, blocks in sections.items() if blocks}
    if not fit.model.leads_with_evidence:  # an estimate leads with its difference
        sections = dict(reversed(sections.items()))
    if decision:
        sections["Decision"] = [
            f"Taking {decision.better} values to be better.",
            Table(decision.rows()),
            *decision.notes,
        ]
    sections["Model and priors"] = [wording.setting(fit.model)[0], Facts(result.priors)]
    sections["Model and priors"] += [fit.model.words.in_sds] if fit.audited else []
    with suppress(InputError):  # only summary statistics, or an improper prior
        for kind, caption in (
            ("posterior", "If the model suits the data, most bars end inside the band."),
            ("prior", "What the priors alone predict, which should cover the data."),
        ):
            sections["Model and priors"].append(picture(caption, plot.predictive, result, kind))
    sections["Diagnostics"] = [wording.checks_sentence(fit)]
    sections["Diagnostics"] += _diagnostics(result, table) if fit.sampler == "nuts" else []
    sections |= methods.of_result(result)
    sections["To repeat it"] = [methods.to_repeat(result.seed, result.engine, result)]
    return summary.page(result, sections)


def of_average(average: Averaged) -> Page:
    first, table = average.results[0], average.table()
    components = list(average.members[0].has)
    models = [
        ["yes" if row[name] else "no" for name in components]
        + [f"{row['log_marginal_likelihood']:.3f}", f"{row['probability']:.3f}"]
        for row in average.models.to_dict("records")
    ]
    sections: dict[str, list[Block]] = {
        "Evidence": [
            f"{average.setting()} An inclusion Bayes factor compares the models that have a "
            "component with those that lack it. Its error is that of its log.",
            Table(average.inclusion_rows()),
            average.reading(),
            Table(
                [[*components, "log marginal likelihood", "probability"], *models], len(components)
            ),
        ],
        "Estimates": [
            "Over the models with an effect:",
            _estimates(average, average.given_effect),
            "Over all the models, those without an effect included:",
            _estimates(average, average),
            wording.classical_sentence(first.classical),
            _posterior(average, None),
            *_data(average),
        ],
        "Priors": [Facts(methods.priors_of(average.results))],
        "Cross-checks of each pair of models": [],
        "Diagnostics": _diagnostics(average, table),
        **methods.of_average(average),
        "To repeat it": [methods.to_repeat(average.seed, first.engine, first)],
    }
    for result in average.results:
        heading = f"{wording.setting(result.fit.model)[0]} {wording.checks_sentence(result.fit)}"
        sections["Cross-checks of each pair of models"] += [heading, *summary.evidence(result)]
    return Page(average.contrast, average.headline(), average.problems, sections, average.notes)


def _evidence(result: Result, looks: Sequential | None) -> list[Block]:
    fit, blocks, words = result.fit, summary.evidence(result), result.fit.model.words
    if result.cross_checks:
        blocks.insert(
            0,
            _READING_THE_EVIDENCE.format(
                words, *(wording.factor_name(words, for_h1=b) for b in (True, False))
            ),
        )
    if fit.bayes_factor and not fit.model.leads_with_evidence:
        blocks.append(
            f"This Bayes factor depends on the width of the priors. {wording.setting(fit.model)[1]}"
        )
    caption = "How the data changed what is believed about the effect, under H1."
    with suppress(InputError, EvidenceError):
        blocks.append(picture(caption, plot.prior_posterior, result))
    with suppress(InputError, EvidenceError):
        if not isinstance(fit.evidence.likelihood, Reweighted):  # which would cost many fits
            caption = "The Bayes factor under narrower and wider priors."
            blocks.append(picture(caption, plot.sensitivity, result))
    if looks:
        caption = "The Bayes factor as the observations came in, in the order given."
        blocks.append(picture(caption, plot.sequential, looks))
    return blocks


def _estimates(result: Fitted, posterior: summaries.Posterior) -> Table:
    names = [name for name in _listed(result) if name in posterior.quantities]
    header, *rows = wording.estimate_rows(posterior, names, labels.model_of(result))
    named = [
        ["\n".join(dict.fromkeys([labels.described(result, name), row[0]])), *row[1:]]
        for name, row in zip(names, rows, strict=True)
    ]
    return Table([header, *named])


def _listed(result: Fitted) -> list[str]:
    is_long = len(result.quantities) > _MOST_ROWS
    return labels.chosen(result, None) if is_long else [*result.quantities]


def _posterior(result: Fitted, decision: Decision | None) -> Block:
    caption = "The difference in the data's units, with the classical interval for comparison."
    if result.estimand != DIFFERENCE:
        caption = f"{labels.described(result, result.estimand)}."
    return picture(caption, plot.posterior, result, rope=decision.rope if decision else None)


def _data(result: Fitted) -> list[Block]:
    study = labels.model_of(result).study
    figures = {group: study.figures(group) for group in study.groups}
    rows = [
        [
            group.label,
            f"{group.n:,}",
            *(wording.number(value, error / 10) for value, error in own.values()),
        ]
        for group, own in figures.items()
    ]
    header = ["Data", "n", *next(iter(figures.values()), ())]
    blocks: list[Block] = [Table([header, *rows])] if rows else []
    with suppress(InputError):  # only summary statistics
        blocks.insert(0, picture("The observations.", plot.data, result))
    return blocks


def _diagnostics(result: Fitted, table: summaries.Table) -> list[Block]:
    rows = [
        [name, f"{row['r_hat']:.3f}", f"{row['ess_bulk']:,.0f}", f"{row['ess_tail']:,.0f}"]
        for name, row in table.items()
    ]
    slowest = min(table, key=lambda name: table[name]["ess_bulk"])
    wanted = dict.fromkeys([labels.model_of(result).effect, DIFFERENCE, slowest])
    traced = [name for name in wanted if name in table]
    return [
        f"R-hat should be at most {SOUND.r_hat}, and each effective sample size (ESS) at least "
        f"{SOUND.ess}.",
        Table([["", "R-hat", "bulk ESS", "tail ESS"], *rows]),
        picture("The chains should overlap, and show no drift.", plot.trace, result, traced),
        picture("The quantity that mixed most slowly.", plot.autocorrelation, result, slowest),
    ]
