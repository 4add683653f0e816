//! The linear algebra of one step, for a vector of problems.

use crate::models::Model;
use crate::numbers::{Lanes, Mask, Precision};

pub type Vector<P, const K: usize> = [Lanes<P>; K];

/// The range of each parameter.
pub struct Limits<P: Precision, const K: usize> {
    pub lower: Vector<P, K>,
    pub upper: Vector<P, K>,
}

impl<P: Precision, const K: usize> Limits<P, K> {
    #[inline(always)]
    pub fn new(precision: P, model: &Model) -> Self {
        let [mut lower, mut upper] = [[Lanes::splat(precision, 0.0); K]; 2];
        for k in 0..K {
            lower[k] = Lanes::splat(precision, model.parameters[k].lower);
            upper[k] = Lanes::splat(precision, model.parameters[k].upper);
        }
        Self { lower, upper }
    }

    #[inline(always)]
    pub fn clamp(&self, k: usize, value: Lanes<P>) -> Lanes<P> {
        value.max(self.lower[k]).min(self.upper[k])
    }

    /// How far parameter `k` is from its nearer bound.
    #[inline(always)]
    pub fn room(&self, k: usize, value: Lanes<P>) -> Lanes<P> {
        (value - self.lower[k]).min(self.upper[k] - value)
    }

    /// Whether parameter `k` is on a bound, with nothing to gain by leaving it.
    #[inline(always)]
    pub fn pressed(&self, k: usize, value: Lanes<P>, slope: Lanes<P>) -> Mask<P> {
        let zero = value.constant(0.0);
        (value.at_most(self.lower[k]) & zero.at_most(slope))
            | (self.upper[k].at_most(value) & slope.at_most(zero))
    }
}

/// Gauss-Newton leaves out the curvature that large residuals bring, and then converges only linearly.
/// A BFGS update restores it along the last step, from how the gradient turned.
#[inline(always)]
pub fn correct<P: Precision, const K: usize>(
    curvature: &mut [Vector<P, K>; K],
    moved: &Vector<P, K>,
    turned: &Vector<P, K>,
    wanted: Mask<P>,
) {
    let zero = moved[0].constant(0.0);
    let expected = times(curvature, moved);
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

/// The least point of the quadratic within bounds, by active sets: go as far as the first bound, hold that
/// parameter there, solve again for the rest, and let go of one that is then pulled inward. Clipping the
/// step instead would spoil the ratios near a corner.
#[inline(always)]
pub fn minimise<P: Precision, const K: usize>(
    curvature: &[Vector<P, K>; K],
    gradient: &Vector<P, K>,
    point: &Vector<P, K>,
    limits: &Limits<P, K>,
) -> Vector<P, K> {
    let (zero, one) = (point[0].constant(0.0), point[0].constant(1.0));
    let never = one.below(zero);
    let (mut target, mut gradient) = (*point, *gradient);
    let mut free = [one; K];
    for k in 0..K {
        free[k] = limits.pressed(k, point[k], gradient[k]).choose(zero, one);
    }
    for _ in 0..K + 2 {
        let step = solve(curvature, &gradient, &free);
        let (mut crosses, mut blocked, mut end) = ([never; K], never, target);
        for k in 0..K {
            let reached = target[k] - step[k];
            end[k] = limits.clamp(k, reached);
            crosses[k] = reached.below(limits.lower[k]) | limits.upper[k].below(reached);
            blocked = blocked | crosses[k];
        }
        let change = times(curvature, &step);
        let (mut released, mut unsettled) = ([never; K], blocked);
        for k in 0..K {
            let slope = gradient[k] - change[k];
            released[k] = !unsettled
                & free[k].at_most(zero)
                & zero.below(slope.abs())
                & !limits.pressed(k, end[k], slope);
            unsettled = unsettled | released[k];
        }
        if !unsettled.any() {
            return end;
        }
        let (mut shares, mut share) = ([one; K], one);
        for k in 0..K {
            shares[k] = crosses[k].choose((target[k] - end[k]) / step[k], one);
            share = share.min(shares[k]);
        }
        for k in 0..K {
            let arrives = shares[k].at_most(share);
            let partway = limits.clamp(k, target[k].minus(share, step[k]));
            target[k] = arrives.choose(end[k], partway);
            let stops = !unsettled | (arrives & crosses[k]);
            free[k] = released[k].choose(one, stops.choose(zero, free[k]));
            // A settled lane has nothing free and no gradient, so further rounds leave it as it is.
            gradient[k] = unsettled.choose(gradient[k].minus(share, change[k]), zero);
        }
    }
    target
}

/// The product of a symmetric matrix, given by its lower triangle, and a vector.
#[inline(always)]
fn times<P: Precision, const K: usize>(matrix: &[Vector<P, K>; K], vector: &Vector<P, K>) -> Vector<P, K> {
    let mut product = *vector;
    for row in 0..K {
        product[row] = matrix[row][0] * vector[0];
        for column in 1..K {
            product[row] = product[row].plus(matrix[row.max(column)][row.min(column)], vector[column]);
        }
    }
    product
}

/// Solves `matrix * x = right` for the parameters where `free` is 1, by LDLᵀ. The others get zero.
#[inline(always)]
pub fn solve<P: Precision, const K: usize>(
    matrix: &[Vector<P, K>; K],
    right: &Vector<P, K>,
    free: &Vector<P, K>,
) -> Vector<P, K> {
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
