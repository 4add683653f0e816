//! The posterior density of one cell, as `nuts-rs` wants it.
//!
//! A position has the coordinates of one parameter's effects after another, then σ's and any lapse rate's.

use std::cell::RefCell;
use std::collections::HashMap;

use nuts_rs::{CpuLogpFunc, CpuMathError, HasDims, LogpError};
use rand::{Rng, RngExt};

use super::Cell;
use super::effects::{Effects, Groupings};
use super::likelihood::{Kernels, Likelihood};
use crate::lanes::vectorised;

/// The scale of σ's half-normal prior.
const SIGMA_SCALE: f64 = 0.25;
/// What rounding to whole ratings adds. Without this floor, answers that fit exactly have no posterior.
const LEAST_SIGMA: f64 = 0.003;
/// The lapse rate's prior is Beta(1, this).
const LAPSE_SHAPE: f64 = 19.0;
/// Before any pilot, each rating is taken to give a logit this precision.
const USUAL_PRECISION: f64 = 0.25;
/// Far less than the prior of μ has.
const LEAST_PRECISION: f64 = 0.05;

pub struct Density<'a> {
    kernels: &'a Kernels,
    groupings: &'a Groupings,
    likelihood: Likelihood<'a>,
    effects: Vec<Effects<'a>>,
    /// Where the next run starts: as `population` gives it.
    latest: Vec<f64>,
}

impl<'a> Density<'a> {
    /// Each chain starts somewhere else, so that R̂ can find a second mode.
    pub fn new(kernels: &'a Kernels, groupings: &'a Groupings, cell: &Cell, random: &mut impl Rng) -> Self {
        let precision = USUAL_PRECISION * cell.weight.iter().sum::<f64>();
        let effects = (0..kernels.size())
            .map(|_| {
                Effects::new(groupings, vec![random.random_range(-1.5..1.5); groupings.lanes], precision)
            })
            .collect();
        let taus = (0..kernels.size() * (1 + cell.levels.len())).map(|_| random.random_range(0.1..0.6));
        let latest = taus.chain([SIGMA_SCALE]).chain(kernels.lapses.then_some(1.0 / LAPSE_SHAPE)).collect();
        Self { kernels, groupings, likelihood: Likelihood::new(kernels, cell), effects, latest }
    }

    fn dimensions(&self) -> usize {
        self.effects.len() * self.groupings.width() + 1 + usize::from(self.kernels.lapses)
    }

    /// A position with the latest SDs, and effects from `jitter`.
    pub fn start(&self, mut jitter: impl FnMut() -> f64) -> Vec<f64> {
        let (mut position, mut latest) = (Vec::new(), &self.latest[..]);
        for effects in &self.effects {
            let own;
            (own, latest) = latest.split_at(1 + self.groupings.width() - self.groupings.effects);
            position
                .extend((0..self.groupings.effects).map(|_| jitter()).chain(effects.coordinates(&own[1..])));
        }
        position.push((latest[0] - LEAST_SIGMA).max(1e-9).ln());
        position.extend(latest.get(1).map(|lapse| (lapse / (1.0 - lapse)).ln()));
        position
    }

    /// σ and the lapse rate.
    #[inline(always)]
    fn noise(&self, position: &[f64]) -> (f64, f64) {
        let own = &position[self.effects.len() * self.groupings.width()..];
        (LEAST_SIGMA + own[0].exp(), own.get(1).map_or(0.0, |logit| 1.0 / (1.0 + (-logit).exp())))
    }

    /// Gives the likelihood its logits, and returns the log of the effects' prior.
    #[inline(always)]
    fn place(&mut self, position: &[f64]) -> f64 {
        let mut prior = 0.0;
        for (parameter, own) in
            position.chunks_exact(self.groupings.width()).take(self.effects.len()).enumerate()
        {
            prior += self.effects[parameter].forward(own);
            self.likelihood.set(parameter, &self.effects[parameter].lanes);
        }
        prior
    }

    /// The log of the density, up to a constant.
    pub fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        vectorised(
            self.kernels.arch,
            #[inline(always)]
            || {
                let ((sigma, lapse), width) = (self.noise(position), self.groupings.width());
                let mut prior = self.place(position);
                let height = self.likelihood.evaluate(sigma, lapse);
                for (parameter, effects) in self.effects.iter_mut().enumerate() {
                    let own = parameter * width..(parameter + 1) * width;
                    self.likelihood.slopes(parameter, &mut effects.lanes);
                    effects.backward(&position[own.clone()], &mut gradient[own]);
                }
                let (at, scaled) = (self.effects.len() * width, sigma / SIGMA_SCALE);
                prior += position[at] - 0.5 * scaled * scaled;
                gradient[at] = 1.0 + (height.by_log_sigma - scaled * scaled) * (1.0 - LEAST_SIGMA / sigma);
                if self.kernels.lapses {
                    prior += lapse.ln() + LAPSE_SHAPE * (-lapse).ln_1p();
                    gradient[at + 1] = (1.0 + height.by_lapse * lapse) * (1.0 - lapse) - LAPSE_SHAPE * lapse;
                }
                prior + height.value
            },
        )
    }

    /// μ and each τ for one parameter after another, then σ and any lapse rate.
    pub fn population(&mut self, position: &[f64]) -> impl Iterator<Item = f64> {
        vectorised(
            self.kernels.arch,
            #[inline(always)]
            || self.place(position),
        );
        let (sigma, lapse) = self.noise(position);
        self.effects
            .iter()
            .flat_map(Effects::population)
            .chain([sigma])
            .chain(self.kernels.lapses.then_some(lapse))
    }

    /// The parameters of one lane after another.
    pub fn lanes(&mut self, position: &[f64]) -> impl Iterator<Item = f64> {
        self.evaluate(position, &mut position.to_vec());
        (0..self.groupings.lanes).flat_map(|lane| self.likelihood.values(lane))
    }

    /// Changes the coordinates to suit the likelihood's mean slope and curvature at a pilot's `positions`.
    pub fn approximate(&mut self, positions: &[Vec<f64>]) {
        const STEP: f64 = 0.01;
        let (size, lanes, share) = (self.effects.len(), self.groupings.lanes, 1.0 / positions.len() as f64);
        let (mut sums, mut precisions) = (vec![vec![(0.0, 0.0); lanes]; size], vec![0.0; size]);
        let mut slopes = vec![0.0; lanes];
        for position in positions {
            self.latest = self.population(position).collect();
            let (sigma, lapse) = self.noise(position);
            for (parameter, step) in (0..size).flat_map(|parameter| [(parameter, -STEP), (parameter, STEP)]) {
                let moved: Vec<_> = self.effects[parameter].lanes.iter().map(|logit| logit + step).collect();
                self.effects.iter().enumerate().for_each(|(at, own)| self.likelihood.set(at, &own.lanes));
                self.likelihood.set(parameter, &moved);
                vectorised(
                    self.kernels.arch,
                    #[inline(always)]
                    || self.likelihood.evaluate(sigma, lapse),
                );
                self.likelihood.slopes(parameter, &mut slopes);
                precisions[parameter] -= 0.5 * share * slopes.iter().sum::<f64>() / step;
                for (sum, (logit, slope)) in sums[parameter].iter_mut().zip(moved.iter().zip(&slopes)) {
                    *sum = (sum.0 + 0.5 * share * logit, sum.1 + 0.5 * share * slope);
                }
            }
        }
        for ((effects, sums), precision) in self.effects.iter_mut().zip(sums).zip(precisions) {
            let precision = precision.max(LEAST_PRECISION);
            let favoured = sums.iter().map(|(logit, slope)| logit + slope * lanes as f64 / precision);
            *effects = Effects::new(self.groupings, favoured.collect(), precision);
        }
    }
}

/// A density that the sampler borrows, and that its caller uses between draws.
pub struct Shared<'a>(pub RefCell<Density<'a>>);

impl<'a> Shared<'a> {
    pub fn new(density: Density<'a>) -> Self {
        Self(RefCell::new(density))
    }
}

/// The sampler counts a density that is not finite as a divergence.
#[derive(Debug)]
pub struct NotFinite;

impl std::fmt::Display for NotFinite {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("the density is not finite")
    }
}

impl std::error::Error for NotFinite {}

impl LogpError for NotFinite {
    fn is_recoverable(&self) -> bool {
        true
    }
}

impl HasDims for &Shared<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

impl CpuLogpFunc for &Shared<'_> {
    type LogpError = NotFinite;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.0.borrow().dimensions()
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, NotFinite> {
        Some(self.0.borrow_mut().evaluate(position, gradient))
            .filter(|value| value.is_finite())
            .ok_or(NotFinite)
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        position: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(position.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::models::{Bounds, Family, Link, Model, Network, Query, States, Variable};

    /// A wrong slope would not bias the draws, only slow them, so no test of the posterior would find it.
    #[test]
    fn the_gradient_is_the_slope_of_the_density() {
        let variables = [2, 0].map(|base| Variable { base: vec![base], together: false }).to_vec();
        let query = |(target, present)| {
            let (seen, none) = (States { present, absent: 0 }, States::default());
            Query { target, state: true, seen, done: none, supposed: none, strengths: vec![1] }
        };
        let links = vec![Link { cause: 0, effect: 1, prevents: false }];
        let queries = [(0, 0b10), (1, 0b01), (1, 0)].map(query).to_vec();
        let network = Network { family: Family::NoisyOr, variables, links, queries };
        let model = Model::from_network(network, vec![Bounds { lower: 0.0, upper: 1.0 }; 3]).unwrap();

        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let (lane, query): (Vec<u32>, Vec<u32>) = (0..120).map(|at| (at / 6, at % 3)).unzip();
        let value: Vec<_> = (0..120).map(|_| random.random_range(-0.3..1.3f64).clamp(0.0, 1.0)).collect();
        let by: [fn(usize) -> usize; 3] = [|lane| lane / 12, |lane| lane % 3, |lane| lane];
        let levels = by.map(|level| (0..20).map(level).collect()).to_vec();
        let cell = Cell { levels, lane: &lane, query: &query, value: &value, weight: &[0.7; 120], seed: 0 };
        let groupings = Groupings::new(&cell.levels);
        for (_, arch) in crate::lanes::instruction_sets() {
            for lapses in [false, true] {
                let kernels = Kernels::new(&model, lapses, arch).unwrap();
                let mut density = Density::new(&kernels, &groupings, &cell, &mut random);
                let mut position = density.start(|| random.random_range(-1.0..1.0));
                let (mut gradient, mut unused) = (position.clone(), position.clone());
                density.evaluate(&position, &mut gradient);
                for at in 0..position.len() {
                    let [above, below, _] = [1e-5, -2e-5, 1e-5].map(|step| {
                        position[at] += step;
                        density.evaluate(&position, &mut unused)
                    });
                    assert!(((above - below) / 2e-5 - gradient[at]).abs() < 1e-4, "coordinate {at}");
                }
            }
        }
    }
}
