"""The paper's equations, one by one, with a responsibility for every entry and component.

It shares no code with the solver. Data should be of about unit size, with NaN where missing.
"""

import numpy as np
from scipy import stats
from scipy.special import digamma, entr, gammaln, softmax

VAGUE = 1e-6
LOG_2PI = np.log(2 * np.pi)


class Gamma:
    def __init__(self, shape, rate):
        self.shape, self.rate = np.broadcast_arrays(shape + VAGUE, rate + VAGUE)
        self.mean = self.shape / self.rate
        self.log = digamma(self.shape) - np.log(self.rate)

    def prior_and_entropy(self):
        prior = VAGUE * np.log(VAGUE) - gammaln(VAGUE) + (VAGUE - 1) * self.log - VAGUE * self.mean
        # SciPy's entropy loses digits at the large shapes that millions of entries give.
        entropy = gammaln(self.shape) + (1 - self.shape) * digamma(self.shape) + self.shape
        return np.sum(prior + entropy - np.log(self.rate))


class Sticks:
    """Eq. 23-26."""

    def __init__(self, counts, concentration):
        self.taken = counts + 1
        self.left = np.array([counts[t + 1 :].sum() for t in range(len(counts))]) + concentration
        total = digamma(self.taken + self.left)
        self.log_left = digamma(self.left) - total
        self.log = digamma(self.taken) - total + np.cumsum(np.r_[0, self.log_left[:-1]])
        share = self.taken / (self.taken + self.left)
        self.mean = share * np.cumprod(np.r_[1, 1 - share[:-1]])
        self.concentration = Gamma(len(counts), -self.log_left.sum())

    def prior_and_entropy(self):
        prior = self.concentration.log + (self.concentration.mean - 1) * self.log_left
        entropy = stats.beta(self.taken, self.left).entropy()
        return np.sum(prior + entropy) + self.concentration.prior_and_entropy()


class Noise:
    """Eq. 19-26. `squares` holds each view's expected squared residuals, flat."""

    def __init__(self, variances, entries):
        size = len(variances)
        self.phi = [np.eye(size) for _ in entries]
        shape = np.full(size, sum(entries) / size / 2)
        self.xi = Gamma(shape, shape * variances)
        self.pi = [Sticks(np.full(size, count / size), 1) for count in entries]
        self.beta = Sticks(np.full(size, float(len(entries))), 1)

    def update(self, squares):
        self.rho = []
        for v, e in enumerate(squares):
            log_normal = 0.5 * (self.xi.log - LOG_2PI - e[:, None] * self.xi.mean)
            self.rho.append(softmax(log_normal @ self.phi[v].T + self.pi[v].log, axis=1))
            self.phi[v] = softmax(self.rho[v].T @ log_normal + self.beta.log, axis=1)
        self._update_globals(squares)

    def _update_globals(self, squares):
        counts = [rho.sum(0) for rho in self.rho]
        shape = sum(count @ phi for count, phi in zip(counts, self.phi, strict=True))
        rate = sum(e @ rho @ phi for e, rho, phi in zip(squares, self.rho, self.phi, strict=True))
        self.xi = Gamma(shape / 2, rate / 2)
        self.pi = [Sticks(n, pi.concentration.mean) for n, pi in zip(counts, self.pi, strict=True)]
        self.beta = Sticks(sum(phi.sum(0) for phi in self.phi), self.beta.concentration.mean)

    def prune_and_merge(self, squares):
        """Section V-C; says whether anything went."""
        before = [phi.shape for phi in self.phi]
        kept = (self.beta.mean >= 1e-4) | np.any([phi.max(0) > 0.5 for phi in self.phi], 0)
        for v, phi in enumerate(self.phi):
            first_alike = (np.abs(phi[:, None] - phi).max(2) < 0.01).argmax(1)
            slots = np.unique(first_alike)
            if len(slots) < len(phi):
                self.rho[v] = self.rho[v] @ (first_alike[:, None] == slots)
            self.phi[v] = phi[slots][:, kept] / phi[slots][:, kept].sum(1, keepdims=True)
        changed = before != [phi.shape for phi in self.phi]
        if changed:
            self._update_globals(squares)
        return changed

    def precisions(self):
        return [rho @ (phi @ self.xi.mean) for rho, phi in zip(self.rho, self.phi, strict=True)]

    def bound(self, squares):
        bound = self.xi.prior_and_entropy() + self.beta.prior_and_entropy()
        for e, rho, phi, pi in zip(squares, self.rho, self.phi, self.pi, strict=True):
            counts = rho.sum(0)
            bound += 0.5 * (counts @ phi @ (self.xi.log - LOG_2PI) - e @ rho @ phi @ self.xi.mean)
            bound += counts @ pi.log + entr(rho).sum() + pi.prior_and_entropy()
            bound += phi.sum(0) @ self.beta.log + entr(phi).sum()
        return bound


class Factor:
    """Rows of L or columns of R, with their ARD precisions (eq. 27-32)."""

    def __init__(self, means):
        self._set(means, np.tile(1e-10 * np.eye(means.shape[1]), (len(means), 1, 1)))

    def _set(self, means, covariances):
        self.means, self.covariances = means, covariances
        self.moments = means[:, :, None] * means[:, None] + covariances
        self.energy = np.einsum("irr->r", self.moments)
        self.ard = Gamma(len(means) / 2, self.energy / 2)
        self.prior = self.ard.mean

    def update(self, values, weights, means, moments):
        precisions = np.tensordot(weights, moments, 1) + np.diag(self.prior)
        covariances = np.linalg.inv(precisions)
        self._set(np.einsum("irs,is->ir", covariances, (weights * values) @ means), covariances)

    def bound(self):
        size, rank = self.means.shape
        prior = 0.5 * np.sum(size * (self.ard.log - LOG_2PI) - self.ard.mean * self.energy)
        entropy = 0.5 * np.sum(np.linalg.slogdet(self.covariances)[1] + rank * (1 + LOG_2PI))
        return prior + entropy + self.ard.prior_and_entropy()


class Model:
    def __init__(self, views, start):
        self.seen = [~np.isnan(view) for view in views]
        self.views = [np.nan_to_num(view.astype(float)) for view in views]
        self.coefficients = Factor(start.T)
        self.bases = [Factor(np.zeros((len(view), len(start)))) for view in views]
        for basis in self.bases:
            basis.prior = np.ones(len(start))

    def squares(self):
        right, squares = self.coefficients, []
        for view, seen, left in zip(self.views, self.seen, self.bases, strict=True):
            second = np.tensordot(left.moments, right.moments, [(1, 2), (1, 2)])
            squares.append((view**2 - 2 * view * (left.means @ right.means.T) + second)[seen])
        return squares

    def _spread(self, weights):
        matrices = [np.zeros(view.shape) for view in self.views]
        for matrix, seen, flat in zip(matrices, self.seen, weights, strict=True):
            matrix[seen] = flat
        return matrices

    def update_bases(self, weights):
        for basis, view, matrix in zip(self.bases, self.views, self._spread(weights), strict=True):
            basis.update(view, matrix, self.coefficients.means, self.coefficients.moments)

    def update_coefficients(self, weights):
        self.coefficients.update(
            np.vstack(self.views).T,
            np.vstack(self._spread(weights)).T,
            np.vstack([basis.means for basis in self.bases]),
            np.vstack([basis.moments for basis in self.bases]),
        )

    def bound(self):
        return sum(factor.bound() for factor in [*self.bases, self.coefficients])

    def reconstruction(self):
        return [basis.means @ self.coefficients.means.T for basis in self.bases]


def fit(views, start, iterations, components=10):
    """Returns the model, its noise, and for each iteration (bound, whether it pruned or merged)."""
    model = Model(views, start)
    model.update_bases([1e10] * len(views))
    squares = model.squares()
    narrowest, widest = np.quantile(np.concatenate(squares), [0.2, 0.9999])
    noise = Noise(np.geomspace(narrowest, widest, components), [len(e) for e in squares])
    history = []
    for _ in range(iterations):
        noise.update(squares)
        changed = noise.prune_and_merge(squares)
        history.append((model.bound() + noise.bound(squares), changed))
        weights = noise.precisions()
        model.update_bases(weights)
        model.update_coefficients(weights)
        squares = model.squares()
    return model, noise, history
