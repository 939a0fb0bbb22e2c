"""The works that a Methods paragraph cites."""

from collections.abc import Iterable

_WORKS = {
    "jzs": (
        "Rouder et al., 2009",
        "Rouder, J. N., Speckman, P. L., Sun, D., Morey, R. D., & Iverson, G. (2009). Bayesian t "
        "tests for accepting and rejecting the null hypothesis. Psychonomic Bulletin & Review, 16, "
        "225–237.",
    ),
    "averaged": (
        "Maier et al., 2025",
        "Maier, M., Bartoš, F., Quintana, D. S., Dablander, F., van den Bergh, D., Marsman, M., "
        "Ly, A., & Wagenmakers, E.-J. (2025). Model-averaged Bayesian t tests. Psychonomic "
        "Bulletin & Review, 32, 1007–1031.",
    ),
    "best": (
        "Kruschke, 2013",
        "Kruschke, J. K. (2013). Bayesian estimation supersedes the t test. Journal of "
        "Experimental Psychology: General, 142, 573–603.",
    ),
    "ranks": (
        "van Doorn et al., 2020",
        "van Doorn, J., Ly, A., Marsman, M., & Wagenmakers, E.-J. (2020). Bayesian rank-based "
        "hypothesis testing for the rank sum test, the signed rank test, and Spearman's ρ. Journal "
        "of Applied Statistics, 47, 2984–3006.",
    ),
    "meta": (
        "Rouder & Morey, 2011",
        "Rouder, J. N., & Morey, R. D. (2011). A Bayes factor meta-analysis of Bem's ESP claim. "
        "Psychonomic Bulletin & Review, 18, 682–689.",
    ),
    "metabma": (
        "Gronau et al., 2021",
        "Gronau, Q. F., Heck, D. W., Berkhout, S. W., Haaf, J. M., & Wagenmakers, E.-J. (2021). A "
        "primer on Bayesian model-averaged meta-analysis. Advances in Methods and Practices in "
        "Psychological Science, 4(3).",
    ),
    "mcnemar": (
        "McNemar, 1947",
        "McNemar, Q. (1947). Note on the sampling error of the difference between correlated "
        "proportions or percentages. Psychometrika, 12, 153–157.",
    ),
    "cuped": (
        "Deng et al., 2013",
        "Deng, A., Xu, Y., Kohavi, R., & Walker, T. (2013). Improving the sensitivity of online "
        "controlled experiments by utilizing pre-experiment data. Proceedings of WSDM, 123–132.",
    ),
    "gaps": (
        "White & Thompson, 2005",
        "White, I. R., & Thompson, S. G. (2005). Adjusting for partially missing baseline "
        "measurements in randomized trials. Statistics in Medicine, 24, 993–1007.",
    ),
    "scaled": (
        "after van Zwet & Gelman, 2022",
        "van Zwet, E., & Gelman, A. (2022). A proposal for informative default priors scaled by "
        "the standard error of estimates. The American Statistician, 76, 1–9.",
    ),
    "pinned": (
        "Chib, 1995",
        "Chib, S. (1995). Marginal likelihood from the Gibbs output. Journal of the American "
        "Statistical Association, 90, 1313–1321.",
    ),
    "stan": (
        "Carpenter et al., 2017",
        "Carpenter, B., et al. (2017). Stan: A probabilistic programming language. Journal of "
        "Statistical Software, 76(1).",
    ),
    "nuts": (
        "Hoffman & Gelman, 2014",
        "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler. Journal of Machine Learning "
        "Research, 15, 1593–1623.",
    ),
    "checks": (
        "Vehtari et al., 2021",
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
        "Rank-normalization, folding, and localization: An improved R-hat for assessing "
        "convergence of MCMC. Bayesian Analysis, 16, 667–718.",
    ),
    "psis": (
        "Vehtari et al., 2024",
        "Vehtari, A., Simpson, D., Gelman, A., Yao, Y., & Gabry, J. (2024). Pareto smoothed "
        "importance sampling. Journal of Machine Learning Research, 25(72), 1–58.",
    ),
    "bridge": (
        "Meng & Wong, 1996",
        "Meng, X.-L., & Wong, W. H. (1996). Simulating ratios of normalizing constants via a "
        "simple identity. Statistica Sinica, 6, 831–860.",
    ),
    "savage_dickey": (
        "Dickey & Lientz, 1970",
        "Dickey, J. M., & Lientz, B. P. (1970). The weighted likelihood ratio, sharp hypotheses "
        "about chances, the order of a Markov chain. Annals of Mathematical Statistics, 41, "
        "214–226.",
    ),
}


class Citations:
    """Remembers what was cited, to list it."""

    def __init__(self) -> None:
        self._cited: set[str] = set()

    def __call__(self, *keys: str) -> str:
        known = [key for key in dict.fromkeys(keys) if key in _WORKS]
        self._cited.update(known)
        return f" ({'; '.join(_WORKS[key][0] for key in known)})" if known else ""

    def listed(self) -> Iterable[str]:
        return sorted((_WORKS[key][1] for key in self._cited), key=str.casefold)
