# Refits a bayesdiff model in R. Run it in this folder: Rscript refit.R
# It needs rstan 2.32 or newer, bridgesampling, loo and jsonlite.
# bayesdiff's own draws are beside it: rstan::read_stan_csv(Sys.glob("h1-*.csv")).
h1_log_weights <- c($H1_PARTS)  # H1 has two parts if the null is an interval
has_null <- $HAS_NULL
set.seed($SEED)

program <- rstan::stan_model("model.stan")

as_stan <- function(value) {
  numbers <- as.numeric(unlist(value))
  if (!is.list(value)) return(numbers)
  if (is.list(value[[1]])) matrix(numbers, length(value), byrow = TRUE) else array(numbers)
}

refit <- function(name) {
  data <- lapply(jsonlite::read_json(paste0(name, ".json")), as_stan)
  fit <- rstan::sampling(program, data, warmup = 1000, iter = 6000, refresh = 0,
                         control = list(adapt_delta = 0.95))
  bridge <- bridgesampling::bridge_sampler(fit, method = "warp3", silent = TRUE)
  list(data = data, fit = fit, log_ml = bridge$logml)
}

h1 <- lapply(names(h1_log_weights), refit)
terms <- h1_log_weights + sapply(h1, function(part) part$log_ml)
log_ml <- max(terms) + log(sum(exp(terms - max(terms))))
for (part in h1) print(part$fit, pars = "mean_diff", digits = 4)
cat("log marginal likelihood:", sprintf("%.4f", log_ml), "\n")
if (has_null) cat("log BF10:", sprintf("%.4f", log_ml - refit("h0")$log_ml), "\n")

data <- h1[[1]]$data
if (data$write_log_lik == 1 && length(h1) == 1) {
  # Large data hold each distinct value once, with its count as its weight.
  counts <- unlist(data[intersect(c("weight", "weight_x", "weight_y"), names(data))])
  log_lik <- loo::extract_log_lik(h1[[1]]$fit, merge_chains = FALSE)
  pointwise <- loo::loo(log_lik, r_eff = loo::relative_eff(exp(log_lik)))$pointwise
  cat("elpd_loo:", sprintf("%.4f", sum(counts * pointwise[, "elpd_loo"])), "\n")
}
