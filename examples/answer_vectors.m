% Answers the conformance vectors of MALSAR's Least_Trace, by proximal gradient descent.
% Put a call to your own solver in place of the inner loop.
mkdir('answers');
files = dir('vectors/*.mat');
for k = 1:numel(files)
    c = load(fullfile('vectors', files(k).name));
    p = c.parameters;
    T = numel(c.X_cells);
    W = zeros(size(c.X, 2), T);
    step = 1 / (norm(c.X)^2 + 2 * p.rho_L2);
    for iteration = 1:2000
        G = 2 * p.rho_L2 * W;
        for t = 1:T
            G(:, t) = G(:, t) + c.X_cells{t}' * (c.X_cells{t} * W(:, t) - c.y_cells{t});
        end
        [U, S, V] = svd(W - step * G, 'econ');
        W = U * max(S - step * p.rho1, 0) * V';
    end
    save(fullfile('answers', files(k).name), 'W', '-v7');
end
