# Answers the conformance vectors of RMTL's regression, by proximal gradient descent in base R.
# Put a call to your own solver in place of the inner loop.
for (id in read.csv("vectors/cases.csv")$id) {
  path <- function(name) file.path("vectors", id, paste0(name, ".csv"))
  load_matrix <- function(name) as.matrix(read.csv(path(name), header = FALSE))
  X <- cbind(load_matrix("X"), 1)  # The last row of B holds the intercepts.
  y <- load_matrix("y")[, 1]
  tasks <- load_matrix("tasks")[, 1] + 1
  p <- read.csv(path("parameters"))
  share <- outer(tasks, 1:max(tasks), "==") / tabulate(tasks)[tasks]
  w <- seq_len(ncol(X) - 1)
  B <- matrix(0, ncol(X), max(tasks))
  step <- 1 / (norm(X, "2")^2 * max(share) + 2 * p$Lam2)
  for (iteration in 1:5000) {
    G <- t(X) %*% (share * (X %*% B - y))
    G[w, ] <- G[w, ] + 2 * p$Lam2 * B[w, ]
    B <- B - step * G
    s <- svd(B[w, ])
    B[w, ] <- s$u %*% (pmax(s$d - step * p$Lam1, 0) * t(s$v))
  }
  write.csv(B[w, ], path("W"))
  write.csv(B[-w, ], path("C"))
}
