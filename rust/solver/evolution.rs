//! Differential evolution, which finishes the fits of a model whose loss has creases.
//!
//! The mutation sampler's loss is creased at every whole chain length, and wherever two neighbouring
//! states are equally likely. Optima often lie on a crease, where a descent by derivatives stalls.

use pulp::{Simd, WithSimd};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::pool::Fit;
use super::problems::Problems;
use crate::models::MOST_PARAMETERS;
use crate::numbers::{Double, Lanes};

const MEMBERS: usize = 32;
const MOST_GENERATIONS: usize = 400;
/// How many of the best members lead the others.
const LEADERS: usize = 6;

/// Improves on `ends`, the places where descents ended for one problem, best first.
pub struct Evolution<'a> {
    pub problems: &'a Problems<'a>,
    pub problem: usize,
    pub ends: &'a [Fit],
    /// It stops when the losses of the better half are this close.
    pub tolerance: f64,
}

impl WithSimd for Evolution<'_> {
    type Output = Fit;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Fit {
        let shape = self.problems.shape;
        let (ranges, zero) = (shape.model.parameters, Lanes::splat(Double(simd), 0.0));
        let (rows, place) = self.problems.find(self.problem, 2 * shape.terms());
        let mut terms = vec![zero; rows.len()];
        for (term, row) in terms.iter_mut().zip(rows) {
            *term = zero.constant(row.0[place]);
        }

        // A fixed stream: the answer depends on the problem alone.
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut members = [Fit::NONE; MEMBERS];
        let mut trials: [Fit; MEMBERS] =
            std::array::from_fn(|member| self.ends[member / 4 % self.ends.len()]);
        for trial in &mut trials {
            for (value, range) in trial.parameters.iter_mut().zip(ranges) {
                let room =
                    (*value - range.lower).min(range.upper - *value) + 1e-3 * (range.upper - range.lower);
                *value = (*value + room * random.random_range(-0.3..0.3)).clamp(range.lower, range.upper);
            }
        }
        for _ in 0..MOST_GENERATIONS {
            let lanes = Lanes::<Double<S>>::COUNT;
            for (trials, members) in trials.chunks(lanes).zip(members.chunks_mut(lanes)) {
                let mut point = [zero; MOST_PARAMETERS];
                for (lane, trial) in trials.iter().enumerate() {
                    for k in 0..MOST_PARAMETERS {
                        point[k].each_mut()[lane] = trial.parameters[k];
                    }
                }
                let losses = shape.evaluate::<_, MOST_PARAMETERS, 0, false>(&point, &terms).loss;
                for ((member, trial), &loss) in members.iter_mut().zip(trials).zip(losses.each()) {
                    if loss <= member.loss {
                        *member = Fit { loss, ..*trial };
                    }
                }
            }
            members.sort_by(Fit::order);
            if members[MEMBERS / 2].loss - members[0].loss < self.tolerance {
                break;
            }
            for (trial, member) in trials.iter_mut().zip(&members) {
                let [leader, from, to] = [LEADERS, MEMBERS, MEMBERS]
                    .map(|count| members[random.random_range(0..count as u32) as usize].parameters);
                let stride = random.random_range(0.5..1.0);
                for (k, range) in ranges.iter().enumerate() {
                    let value = member.parameters[k];
                    let moved = value + stride * (leader[k] - value + to[k] - from[k]);
                    // Stopping short of a bound keeps the population from flattening against it.
                    trial.parameters[k] = moved
                        .max(range.lower + 0.2 * (value - range.lower))
                        .min(range.upper - 0.2 * (range.upper - value));
                }
            }
        }
        std::cmp::min_by(self.ends[0], members[0], Fit::order)
    }
}
