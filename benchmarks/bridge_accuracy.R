# For bridge_accuracy.py. Prints, for each set of unconstrained draws, bridgesampling's estimate by
# its default method and by Warp-III, and then the seconds that each took.
arguments <- as.integer(commandArgs(TRUE))
size <- arguments[2]
set.seed(1)
data <- lapply(jsonlite::read_json("data.json"),
               function(v) if (is.list(v)) array(as.numeric(unlist(v))) else as.numeric(v))
program <- rstan::stan_model("model.stan", auto_write = TRUE)
fit <- suppressMessages(rstan::sampling(program, data, chains = 0))
names <- paste0("u", seq_len(size))
unbounded <- setNames(rep(Inf, size), names)

for (seed in seq_len(arguments[1]) - 1) {
  values <- readBin(sprintf("draws-%d.bin", seed), "double", 8000 * size)
  draws <- matrix(values, ncol = size, byrow = TRUE, dimnames = list(NULL, names))
  chains <- coda::as.mcmc.list(lapply(0:3, function(i) coda::mcmc(draws[i * 2000 + 1:2000, ])))
  runs <- sapply(c("normal", "warp3"), function(method) {
    taken <- system.time(bridge <- bridgesampling::bridge_sampler(
      chains, log_posterior = function(point, data) rstan::log_prob(fit, point), data = NULL,
      lb = -unbounded, ub = unbounded, method = method, silent = TRUE))
    c(bridge$logml, taken[["elapsed"]])
  })
  cat(sprintf("%.8f", t(runs)), "\n")
}
