"""The mistakes. Each is one replacement in one file, with the check that has to catch it."""

from typing import NamedTuple

Check = tuple[str, ...]  # The arguments of `python -m`.


class Mutant(NamedTuple):
    """In `reference/<file>`, the text `right` occurs once and is replaced by `wrong`."""

    file: str
    mistake: str
    right: str
    wrong: str
    check: Check


def _tests(path: str) -> Check:
    return "pytest", "-x", "-q", f"tests/{path}"


def _proof(claim: str) -> Check:
    return "proofs", "--check", "--first", claim


MML_ROUTES = _tests("test_labeling_routes.py")
TASK_ROUTES = _tests("test_multitask_routes.py")
MML_BOUNDS = _tests("certificate/test_labeling.py")
TASK_BOUNDS = _tests("certificate/test_multitask.py")
FURTHER_BOUNDS = _tests("certificate/test_further_models.py")
ENCLOSURES = _tests("verifier/test_enclosures.py")
PROOF_FILES = _tests("verifier/test_files.py")
RIGOROUS = _tests("certificate/test_rigorous_parts.py")

# For each file: the mistake, the right text, the wrong text and the check.
_BY_FILE: dict[str, list[tuple[str, str, str, Check]]] = {
    "primal/embedding.py": [
        (
            "size factor off by one",
            "(s - k + 1) / (s + k)",
            "(s - k) / (s + k)",
            _proof("space.size_vectors"),
        ),
        (
            "∅ embedded at the origin",
            "[sizes == 0, product",
            "[sizes < 0, product",
            _proof("code_space.assembled"),
        ),
    ],
    "primal/labeling.py": [
        ("lost ½", "cp.sum(cp.square(W)) / 2 +", "cp.sum(cp.square(W)) +", MML_ROUTES),
        (
            "margin without its normaliser",
            "differences / np.linalg.norm(differences, axis=1, keepdims=True)",
            "differences",
            MML_ROUTES,
        ),
        ("neighbours two labels away", "distance == 1}", "distance == 2}", MML_ROUTES),
    ],
    "primal/fridge.py": [
        ("ridge with a ½", "+ ridge * cp.", "+ ridge / 2 * cp.", _tests("primal/test_fridge.py")),
    ],
    "primal/losses.py": [
        ("hinge without y, as printed", "1 - cp.multiply(Y, Z)", "1 - Z", TASK_ROUTES),
        ("flipped logistic sign", "logistic(-cp.", "logistic(cp.", TASK_ROUTES),
    ],
    "primal/penalties.py": [
        ("trace norm not squared", "squared = cp.square(norm)", "squared = norm", TASK_ROUTES),
        ("tr D = d", "cp.trace(D) == 1]", "cp.trace(D) == W.shape[0]]", TASK_ROUTES),
    ],
    "primal/solving/mixture.py": [
        (
            "joint gate over C_l",
            "gate + logsumexp(",
            "gate - logsumexp(",
            _proof("code_model.gradients"),
        ),
    ],
    "dual/labeling/kernel.py": [
        (
            "Dice without its 2",
            "return 2 / (s + t)",
            "return 1 / (s + t)",
            _proof("measure.harmonic_mean"),
        ),
        (
            "normaliser without its 2",
            "return 2 * (1 - F)",
            "return 1 - F",
            _proof("dual.dual_kernel"),
        ),
        ("flipped sign in eq. (5)", "+ F_rivals", "- F_rivals", _proof("dual.dual_kernel")),
        ("F(∅, ∅) = 0", "M[0, 0] = 1", "M[0, 0] = 0", MML_ROUTES),
    ],
    "dual/labeling/search.py": [
        (
            "∅ is never a rival",
            "for s in range(L + 1):",
            "for s in range(1, L + 1):",
            _tests("dual/test_search.py"),
        ),
    ],
    "dual/fridge.py": [
        (
            "ridge squared",
            "S.diagonal() + ridge,",
            "S.diagonal() + ridge**2,",
            _tests("dual/test_fridge.py"),
        ),
    ],
    "dual/multitask/losses.py": [
        (
            "gradient without its 2",
            "G = 2 * self.s * (Z",
            "G = self.s * (Z",
            _proof("code_losses.evaluated"),
        ),
        ("hinge multiplier above 1", "slack, 0, 1)", "slack, 0, 2)", TASK_ROUTES),
    ],
    "dual/multitask/penalty.py": [
        (
            "conjugate over 2α",
            "/ (4 * self.alpha)",
            "/ (2 * self.alpha)",
            _proof("code_penalty.evaluated"),
        ),
        (
            "ridge halved in shrinkage",
            "rho + 2 * self.gamma",
            "rho + self.gamma",
            _proof("code_penalty.evaluated"),
        ),
    ],
    "dual/multitask/mixture.py": [
        (
            "joint gate without C_l",
            "gate + (experts - log_p)[:, :, 0]",
            "gate + 0",
            _proof("routes.objectives"),
        ),
    ],
    "certificate/labeling/formulas.py": [
        (
            "lost ½ in eq. (4)",
            "norm_squared / 2 + C",
            "norm_squared + C",
            _proof("dual.weak_duality"),
        ),
        (
            "flipped sign in eq. (5)",
            "alpha_sum - norm",
            "alpha_sum + norm",
            _proof("dual.lagrangian"),
        ),
        ("the truth counted as a rival", "L: 2**L - 1,", "L: 2**L,", _proof("constant.zero_rows")),
    ],
    "certificate/labeling/listing.py": [
        (
            "the hinge of the mean for the chord",
            "best * (1 - drop / spread)",
            "max(0, best - drop)",
            _proof("walk.chord"),
        ),
        (
            "a branch's best one entry short",
            "head[j + r] - head[j]",
            "head[j + r] - head[j + 1]",
            _proof("walk.greatest"),
        ),
    ],
    "certificate/labeling/multipliers.py": [
        (
            "α not held to C",
            "0, problem.C * problem.row_weights[alpha.rows])",
            "0, None)",
            MML_BOUNDS,
        ),
        (
            "α's box without the row's weight",
            "problem.C * problem.row_weights[alpha.rows]",
            "problem.C",
            _proof("code_further.weighed"),
        ),
        ("keys sorted on one byte", "(*packed.T, alpha", "(packed[:, 0], alpha", RIGOROUS),
    ],
    "certificate/labeling/slack.py": [
        ("only the last batch's cut", "truncated |= cut", "truncated = cut", RIGOROUS),
    ],
    "certificate/fridge.py": [
        ("dual times the ridge", "image) / ridge", "image) * ridge", _proof("ridge.lower_bound")),
        ("dual times the rows' weights", "Theta / c)", "Theta * c)", _proof("weights.ridge_bound")),
    ],
    "certificate/multitask/bounds.py": [
        (
            "the intercepts' equality not restored",
            "g = balanced(problem.loss, y, g, task, c)",
            "pass",
            TASK_BOUNDS,
        ),
        ("conjugate's domain not restored", "g = loss.into_domain(y, g)", "pass", TASK_BOUNDS),
        ("task_mean counts rows, not weights", "math.fsum(c)", "len(c)", FURTHER_BOUNDS),
    ],
    "certificate/multitask/shared.py": [
        (
            "tasks' slopes pooled by size",
            "abs(M.value.sum(axis=1))",
            "abs(M.value).sum(axis=1)",
            _proof("code_further.shared"),
        ),
        ("v costs nothing", "(shared * v * v)", "(0 * v * v)", FURTHER_BOUNDS),
    ],
    "certificate/multitask/sparse.py": [
        ("ℓ2,1 over columns", "mu * lengths(W)", "mu * lengths(W.T)", FURTHER_BOUNDS),
        ("ℓ1 without its absolute value", "nu * abs(W)", "nu * W", _proof("sparse.one_row")),
        ("a scale above the chord", "(1 - start) * (mu", "(mu", _proof("sparse.feasible")),
    ],
    "certificate/multitask/losses.py": [
        ("conjugate of ½(y - z)²", "(y + g / 4)", "(y + g / 2)", _proof("losses.squared_loss")),
        (
            "logistic conjugate at yg",
            "negative_entropy(-y * g)",
            "negative_entropy(y * g)",
            _proof("losses.logistic"),
        ),
        ("softmax conjugate of g alone", "0, y + g))", "0, g))", _proof("losses.softmax")),
        (
            "flipped hinge conjugate",
            "return (y * g).sum",
            "return (-y * g).sum",
            _proof("losses.hinge"),
        ),
    ],
    "certificate/multitask/penalty.py": [
        (
            "conjugate over 8 times the weight",
            "(4 * weight)",
            "(8 * weight)",
            _proof("shrinkage.any_price"),
        ),
        (
            "dual value adds R*",
            "- self._conjugate(m)]",
            "+ self._conjugate(m)]",
            _proof("dual.three_scales"),
        ),
        (
            "Frobenius for spectral norm",
            "quadratic_conjugate(u[:1], alpha)",
            "quadratic_conjugate(u, alpha)",
            TASK_BOUNDS,
        ),
    ],
    "certificate/weighted.py": [
        (
            "a row counted in full for each task",
            "shares = c[rows] / problem.membership.sum(axis=1)[rows]",
            "shares = c[rows]",
            TASK_BOUNDS,
        ),
        (
            "a row pays only its node's own gate",
            "member @ sp.csr_array(problem.paths, dtype=float)",
            "1.0 * member",
            _proof("code_further.tree"),
        ),
        ("stage 2 always nested", '"joint": False', '"joint": True', _proof("code_further.tree")),
    ],
    "estimators/kernels.py": [
        (
            "a factor without its root",
            "np.sqrt(spectrum[kept])",
            "spectrum[kept]",
            _proof("code_further.kernel"),
        ),
    ],
    "certificate/witness/bounds.py": [
        ("rounding to nearest", "nearest if nearest <= x", "nearest if True", RIGOROUS),
    ],
    "certificate/witness/multitask.py": [
        ("θ rounded up", "room), 52)", "room), 52) * (1 + Fraction(1, 2**50))", RIGOROUS),
    ],
    "verifier.py": [
        (
            "the chord from 0",
            "best * (total - count * worst)",
            "best * total",
            _proof("formulas.chord"),
        ),
        (
            "conjugate of twice the loss",
            "g * y + g * g / 4",
            "g * y + g * g / 8",
            _proof("formulas.scalar_losses"),
        ),
        ("the norm bound not checked", "require(slope.high == 0,", "require(True,", PROOF_FILES),
        ("XᵀG in floats", "+= slope * x", "= int(float(M[c][j] + slope * x))", RIGOROUS),
        ("a basis trusted", "return H, Fraction(c, Q.denominator)", "return H, 1", ENCLOSURES),
        ("a repeated key counted twice", "seen.add((i, rival))", "pass", PROOF_FILES),
        (
            "classes in the wrong order",
            "Fraction(2 * own - 1)",
            "Fraction(1 - 2 * own)",
            ENCLOSURES,
        ),
    ],
    "problems/multitask.py": [
        (
            "MTRL's ridge without λ₁",
            "ridge=lam1 * lam2",
            "ridge=lam2",
            _proof("code_penalty.programs"),
        ),
        ("classes reversed", "2.0 * index[:, None]", "2.0 * index[::-1, None]", RIGOROUS),
        ("values reversed", '(y, "y"))[:, None]', '(y, "y"))[::-1, None]', RIGOROUS),
    ],
    "solutions/decoding.py": [
        (
            "decoder takes the worst labels",
            "np.argsort(-Z,",
            "np.argsort(Z,",
            _proof("code_space.decoder"),
        ),
    ],
    "solutions/factors.py": [
        (
            "D without its root",
            "sigma / sigma.sum()",
            "sigma**2 / (sigma**2).sum()",
            _proof("code_penalty.closed_forms"),
        ),
    ],
    "solutions/multitask.py": [
        (
            "D for Ω",
            'covariance(self.W.T, "Omega")',
            'covariance(self.W, "Omega")',
            _tests("solutions/test_multitask.py"),
        ),
    ],
    "solutions/weighted.py": [
        ("normalisers swapped", "if GATE_HAS_C", "if not GATE_HAS_C", _proof("model.joint")),
    ],
}

MUTANTS = [Mutant(file, *row) for file, rows in _BY_FILE.items() for row in rows]
