"""How the traits behind a club's strength move, from day to day and over a summer."""

from typing import Any

import numpy as np

from nhl.compiled import Array

TRAITS = ["control", "form", "finishing", "goaltending"]
SEASON_DAYS = 250  # from opening night to the Cup


class Drift:
    def __init__(self, priors: dict[str, Any], has_lineups: bool = False) -> None:
        # What one unit of each trait adds to attack, defence and the log ratio of shots.
        shots = [priors["control_shots"], priors["form_shots"], 0, 0]
        self.loadings = np.array([[1, 1, 1, 0], [1, 1, 0, 1], shots], dtype=float)
        self._daily = np.array([priors[f"{trait}_daily_sd"] for trait in TRAITS]) ** 2
        self._fade = np.array([1e-12, 1 / priors["form_days"], 1e-12, 1e-12])
        # Form starts afresh each autumn, at its usual spread.
        self._keep = np.array([0 if t == "form" else priors[f"{t}_keep"] for t in TRAITS])
        usual_form = priors["form_daily_sd"] * np.sqrt(priors["form_days"] / 2)
        summer = [usual_form if t == "form" else priors[f"{t}_summer_sd"] for t in TRAITS]
        self._summer = np.square(summer)
        if has_lineups:  # who came and went explains part of a summer
            self._summer[np.isin(TRAITS, ["control", "goaltending"])] *= (
                priors["summer_beyond_lineups"] ** 2
            )

    def over_days(self, days: float) -> tuple[Array, Array]:
        """For each trait, the share that it keeps and the variance that it gains."""
        gained = self._daily * -np.expm1(-2 * self._fade * days) / (2 * self._fade)
        return np.exp(-self._fade * days), gained

    def over_summer(self) -> tuple[Array, Array]:
        return self._keep, self._summer

    def opening_variance(self) -> Array:
        """Each trait's variance over the clubs on opening night, after many seasons."""
        variance, (kept, gained) = self._summer, self.over_days(SEASON_DAYS)
        for _ in range(10):
            variance = self._keep**2 * (kept**2 * variance + gained) + self._summer
        return variance

    def covariance(self, days: Array, seasons: Array) -> Array:
        """Traits by days by days."""
        covariance = np.zeros((len(TRAITS), len(days), len(days)))
        covariance[:, 0, 0] = self.opening_variance()
        for now in range(1, len(days)):
            same_season = seasons[now] == seasons[now - 1]
            kept, gained = (
                self.over_days(days[now] - days[now - 1]) if same_season else self.over_summer()
            )
            covariance[:, now, :now] = covariance[:, :now, now] = (
                kept[:, None] * covariance[:, now - 1, :now]
            )
            covariance[:, now, now] = kept * covariance[:, now, now - 1] + gained
        return covariance

    def future(self, traits: Array, days: Array, rng: np.random.Generator) -> Array:
        """From today's traits, one path a draw: changes in attack and defence by days by clubs."""
        changes = np.zeros((2, len(traits), len(days), traits.shape[-1]), traits.dtype)
        now, loadings = traits, self.loadings[:2].astype(traits.dtype)
        for step, gap in enumerate(np.diff(days, prepend=0)):
            if gap:
                kept, gained = np.array(self.over_days(gap), traits.dtype)[..., None]
                luck = rng.standard_normal((len(now) // 2 + 1, *now.shape[1:]), traits.dtype)
                luck = np.concatenate([luck, -luck])[: len(now)]  # mirrored, to cancel on average
                now = kept * now + np.sqrt(gained) * luck
                changes[:, :, step] = np.moveaxis(loadings @ (now - traits), 1, 0)
        return changes
