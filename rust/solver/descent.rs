//! Levenberg-Marquardt within bounds, for a vector of problems.

use super::Settings;
use super::loss::Local;
use super::step::{Limits, Vector, correct, minimise};
use crate::numbers::{Lanes, Mask, Precision};

const FIRST_DAMPING: f64 = 1e-3;
const LEAST_DAMPING: f64 = 1e-10;
const MOST_STEPS: f64 = 300.0;

/// The state of one descent in each lane.
#[derive(Clone, Copy)]
pub struct Descent<P: Precision, const K: usize> {
    /// The point to evaluate next, and in the end the answer.
    pub trial: Vector<P, K>,
    /// The loss at `point`.
    pub loss: Lanes<P>,
    /// The best point that an earlier descent found for the same problem, and its loss.
    pub known: Vector<P, K>,
    pub bar: Lanes<P>,
    /// Steps taken. Zero starts a descent afresh.
    pub age: Lanes<P>,
    point: Vector<P, K>,
    gradient: Vector<P, K>,
    damping: Lanes<P>,
}

impl<P: Precision, const K: usize> Descent<P, K> {
    #[inline(always)]
    pub fn new(precision: P) -> Self {
        let zero = Lanes::splat(precision, 0.0);
        Self {
            trial: [zero; K],
            loss: zero,
            known: [zero; K],
            bar: zero,
            age: zero,
            point: [zero; K],
            gradient: [zero; K],
            damping: zero,
        }
    }

    /// Puts the descent in lane `from` of `other` into lane `to`.
    #[inline(always)]
    pub fn adopt(&mut self, to: usize, other: &Self, from: usize) {
        for k in 0..K {
            self.trial[k].each_mut()[to] = other.trial[k].each()[from];
            self.known[k].each_mut()[to] = other.known[k].each()[from];
            self.point[k].each_mut()[to] = other.point[k].each()[from];
            self.gradient[k].each_mut()[to] = other.gradient[k].each()[from];
        }
        self.loss.each_mut()[to] = other.loss.each()[from];
        self.bar.each_mut()[to] = other.bar.each()[from];
        self.age.each_mut()[to] = other.age.each()[from];
        self.damping.each_mut()[to] = other.damping.each()[from];
    }

    /// Given the loss around `trial`: moves there and proposes a step, or else backs up towards `point`.
    /// Says which descents have ended.
    #[inline(always)]
    pub fn advance(&mut self, local: &Local<P, K>, limits: &Limits<P, K>, settings: &Settings) -> Mask<P> {
        let zero = local.loss.constant(0.0);
        let fresh = self.age.at_most(zero);
        let better = fresh | local.loss.at_most(self.loss);
        let (mut moved, mut turned) = ([zero; K], [zero; K]);
        for k in 0..K {
            moved[k] = self.trial[k] - self.point[k];
            turned[k] = local.gradient[k] - self.gradient[k];
        }
        let eased = (self.damping * zero.constant(0.2)).max(zero.constant(LEAST_DAMPING));
        let stiffened = (self.damping * zero.constant(10.0)).max(zero.constant(FIRST_DAMPING));
        self.damping = fresh.choose(zero.constant(FIRST_DAMPING), better.choose(eased, stiffened));

        let mut curvature = local.curvature;
        let slowing = !fresh & (self.loss * zero.constant(0.8)).below(local.loss);
        correct(&mut curvature, &moved, &turned, slowing);
        for k in 0..K {
            // Near a corner the diagonal is huge, and damping in proportion would hide the way out.
            let scale = curvature[k][k].min(zero.constant(1.0));
            curvature[k][k] = zero
                .constant(1e-30)
                .plus(curvature[k][k], zero.constant(1.0 + 1e-14))
                .plus(scale, self.damping);
        }
        let target = minimise(&curvature, &local.gradient, &self.trial, limits);

        let mut step = [zero; K];
        for k in 0..K {
            self.point[k] = better.choose(self.trial[k], self.point[k]);
            self.gradient[k] = better.choose(local.gradient[k], self.gradient[k]);
            self.trial[k] = better.choose(target[k], self.point[k].plus(moved[k], zero.constant(0.3)));
            step[k] = self.trial[k] - self.point[k];
        }
        self.loss = better.choose(local.loss, self.loss);

        let promise = -Lanes::dot(&self.gradient, &step);
        let mut ended =
            !zero.constant(settings.tolerance).below(promise) | zero.constant(MOST_STEPS).below(self.age);
        if settings.impatient {
            let behind = self.loss - self.bar;
            let mut joined = (promise * zero.constant(0.9)).below(behind);
            for k in 0..K {
                let reach = zero.constant(1e-7).plus(limits.room(k, self.known[k]), zero.constant(0.3));
                joined = joined & (self.trial[k] - self.known[k]).abs().at_most(reach);
            }
            let hopeless = promise.below(behind * zero.constant(0.01));
            ended = ended | (better & (joined | hopeless));
        }
        self.age = self.age + zero.constant(1.0);

        // The last step is taken unchecked, which saves an evaluation. That is safe only if it is short
        // beside the distance to a bound, near which predictions hang on ratios of tiny numbers.
        let mut long = !better;
        for k in 0..K {
            let room = limits.room(k, self.point[k]);
            long = long | !(step[k].abs() * zero.constant(100.0)).at_most(room);
        }
        for k in 0..K {
            self.trial[k] = (ended & long).choose(self.point[k], self.trial[k]);
        }
        ended
    }
}
