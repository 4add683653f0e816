//! One step of Levenberg-Marquardt within bounds, for a vector of problems.

use pulp::Simd;

use super::problems::Local;
use crate::numbers::Lanes;

type Vector<S, const K: usize> = [Lanes<S>; K];

const FIRST_DAMPING: f64 = 1e-3;
const LEAST_DAMPING: f64 = 1e-10;
const MOST_STEPS: f64 = 300.0;

/// The range of each parameter, and when to stop.
pub struct Limits<S: Simd, const K: usize> {
    pub lower: Vector<S, K>,
    pub upper: Vector<S, K>,
    /// A descent ends when its next step promises less than this.
    pub tolerance: Lanes<S>,
    /// It also ends when the promise is less than this share of what it lacks to beat its `bar`.
    pub patience: Lanes<S>,
}

/// The state of one descent in each lane.
#[derive(Clone, Copy)]
pub struct Descent<S: Simd, const K: usize> {
    /// The point to evaluate next, and in the end the answer.
    pub trial: Vector<S, K>,
    /// The loss at `point`.
    pub loss: Lanes<S>,
    /// The least loss that earlier descents found for the same problem.
    pub bar: Lanes<S>,
    /// Steps taken. Zero starts a descent afresh, and it turns negative when the descent has ended.
    pub age: Lanes<S>,
    point: Vector<S, K>,
    gradient: Vector<S, K>,
    damping: Lanes<S>,
}

impl<S: Simd, const K: usize> Descent<S, K> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        Self {
            trial: [zero; K],
            loss: zero,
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
            self.point[k].each_mut()[to] = other.point[k].each()[from];
            self.gradient[k].each_mut()[to] = other.gradient[k].each()[from];
        }
        self.loss.each_mut()[to] = other.loss.each()[from];
        self.bar.each_mut()[to] = other.bar.each()[from];
        self.age.each_mut()[to] = other.age.each()[from];
        self.damping.each_mut()[to] = other.damping.each()[from];
    }

    /// Given the loss around `trial`: moves there and proposes a step, or else backs up towards `point`.
    #[inline(always)]
    pub fn advance(&mut self, local: &Local<S, K>, limits: &Limits<S, K>) {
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
            curvature[k][k] = curvature[k][k].plus(curvature[k][k], self.damping) + zero.constant(1e-30);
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
        let enough = limits.tolerance.max(better.choose(limits.patience * (self.loss - self.bar), zero));
        let ended = !enough.below(promise) | zero.constant(MOST_STEPS).below(self.age);
        self.age = ended.choose(zero.constant(-1.0), self.age + zero.constant(1.0));

        // The last step is taken unchecked, which saves an evaluation. That is safe only if it is short
        // beside the distance to a bound, near which predictions hang on ratios of tiny numbers.
        let mut long = !better;
        for k in 0..K {
            let room = (self.point[k] - limits.lower[k]).min(limits.upper[k] - self.point[k]);
            long = long | !(step[k].abs() * zero.constant(100.0)).at_most(room);
        }
        for k in 0..K {
            self.trial[k] = (ended & long).choose(self.point[k], self.trial[k]);
        }
    }
}

/// Gauss-Newton leaves out the curvature that large residuals bring, and then converges only linearly.
/// A BFGS update restores it along the last step, from how the gradient turned.
#[inline(always)]
fn correct<S: Simd, const K: usize>(
    curvature: &mut [Vector<S, K>; K],
    moved: &Vector<S, K>,
    turned: &Vector<S, K>,
    wanted: crate::numbers::Mask<S>,
) {
    let zero = moved[0].constant(0.0);
    let mut expected = [zero; K];
    for row in 0..K {
        expected[row] = curvature[row][0] * moved[0];
        for column in 1..K {
            expected[row] = expected[row].plus(curvature[row.max(column)][row.min(column)], moved[column]);
        }
    }
    let (assumed, seen) = (Lanes::dot(moved, &expected), Lanes::dot(moved, turned));
    let usable = wanted & zero.constant(1e-30).below(assumed);
    let inverse = zero.constant(1.0) / assumed;
    // Powell's damping keeps the matrix positive where the loss curves the wrong way.
    let kept = seen.max(assumed * zero.constant(0.2));
    let (blend, scale) = ((kept - seen) * inverse, zero.constant(1.0) / kept);
    let mut observed = [zero; K];
    for row in 0..K {
        observed[row] = turned[row].plus(blend, expected[row]);
        let (added, removed) = (observed[row] * scale, expected[row] * inverse);
        for column in 0..K {
            if column <= row {
                let entry = curvature[row][column];
                curvature[row][column] = usable
                    .choose(entry.plus(added, observed[column]).minus(removed, expected[column]), entry);
            }
        }
    }
}

/// Descends the quadratic from `point`: goes as far as the first bound, holds that parameter there,
/// and solves again for the rest. Clipping the step instead would spoil the ratios near a corner.
#[inline(always)]
fn minimise<S: Simd, const K: usize>(
    curvature: &[Vector<S, K>; K],
    gradient: &Vector<S, K>,
    point: &Vector<S, K>,
    limits: &Limits<S, K>,
) -> Vector<S, K> {
    let (zero, one) = (point[0].constant(0.0), point[0].constant(1.0));
    let (mut target, mut gradient) = (*point, *gradient);
    let mut free = [one; K];
    for k in 0..K {
        let held = (point[k].at_most(limits.lower[k]) & zero.below(gradient[k]))
            | (limits.upper[k].at_most(point[k]) & gradient[k].below(zero));
        free[k] = held.choose(zero, one);
    }
    for _ in 0..K {
        let step = solve(curvature, &gradient, &free);
        let mut crosses = [one.below(zero); K];
        let mut blocked = crosses[0];
        let mut end = target;
        for k in 0..K {
            let reached = target[k] - step[k];
            end[k] = reached.max(limits.lower[k]).min(limits.upper[k]);
            crosses[k] = reached.below(limits.lower[k]) | limits.upper[k].below(reached);
            blocked = blocked | crosses[k];
        }
        if !blocked.any() {
            return end;
        }
        let (mut shares, mut share) = ([one; K], one);
        for k in 0..K {
            shares[k] = crosses[k].choose((target[k] - end[k]) / step[k], one);
            share = share.min(shares[k]);
        }
        for k in 0..K {
            let arrives = shares[k].at_most(share);
            let partway = target[k].minus(share, step[k]).max(limits.lower[k]).min(limits.upper[k]);
            target[k] = arrives.choose(end[k], partway);
            free[k] = arrives.choose(zero, free[k]);
            gradient[k] = gradient[k].minus(share, gradient[k]);
        }
    }
    target
}

/// Solves `matrix * x = right` for the parameters where `free` is 1, by LDLᵀ. The others get zero.
#[inline(always)]
fn solve<S: Simd, const K: usize>(
    matrix: &[Vector<S, K>; K],
    right: &Vector<S, K>,
    free: &Vector<S, K>,
) -> Vector<S, K> {
    let (mut matrix, mut x) = (*matrix, *right);
    let mut factors = matrix;
    for pivot in 0..K {
        let inverse = free[pivot] / matrix[pivot][pivot];
        for row in 0..K {
            if row > pivot {
                factors[row][pivot] = matrix[row][pivot] * inverse;
                x[row] = x[row].minus(factors[row][pivot], x[pivot]);
                for column in 0..K {
                    if pivot < column && column <= row {
                        matrix[row][column] =
                            matrix[row][column].minus(factors[row][pivot], matrix[column][pivot]);
                    }
                }
            }
        }
        x[pivot] = x[pivot] * inverse;
    }
    for pivot in (0..K).rev() {
        for row in 0..K {
            if row > pivot {
                x[pivot] = x[pivot].minus(factors[row][pivot], x[row]);
            }
        }
    }
    x
}
