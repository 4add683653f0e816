//! The linear algebra of one step, recorded for any number of parameters.

use std::ops::Range;

use crate::circuit::{Circuit, Value, dot};
use crate::models::Bounds;

pub type Vector<'a> = Vec<Value<'a>>;

/// A vector with `entry(k)` for each of `size` parameters.
pub fn each<'a>(size: usize, entry: impl FnMut(usize) -> Value<'a>) -> Vector<'a> {
    (0..size).map(entry).collect()
}

/// Whether any of `truths` holds.
pub fn any<'a>(truths: &[Value<'a>]) -> Value<'a> {
    truths.iter().fold(truths[0].constant(0.0), |any, &truth| any | truth)
}

/// How far `value` is from its nearer bound.
pub fn room(bounds: Bounds, value: Value) -> Value {
    (value - bounds.lower).min(bounds.upper - value)
}

/// Whether `value` is on a bound, with nothing to gain by leaving it.
pub fn pressed<'a>(bounds: Bounds, value: Value<'a>, slope: Value<'a>) -> Value<'a> {
    (value.at_most(bounds.lower) & slope.at_least(0.0)) | (value.at_least(bounds.upper) & slope.at_most(0.0))
}

/// A symmetric matrix, by its lower triangle.
#[derive(Clone)]
pub struct Matrix<'a>(pub Vec<Vector<'a>>);

impl<'a> Matrix<'a> {
    pub fn read(circuit: &'a Circuit, mut rows: Range<usize>, size: usize) -> Self {
        Self((1..=size).map(|length| circuit.inputs(rows.by_ref().take(length))).collect())
    }

    pub fn times(&self, vector: &[Value<'a>]) -> Vector<'a> {
        let size = vector.len();
        each(size, |row| dot(&each(size, |column| self.0[row.max(column)][row.min(column)]), vector))
    }

    /// Gauss-Newton leaves out the curvature that large residuals bring, and then converges only linearly.
    /// A BFGS update restores it along the last step, from how the gradient turned.
    pub fn correct(&mut self, moved: &[Value<'a>], turned: &[Value<'a>], wanted: Value<'a>) {
        let expected = self.times(moved);
        let (assumed, seen) = (dot(moved, &expected), dot(moved, turned));
        let usable = wanted & assumed.above(1e-30);
        // Powell's damping keeps the matrix positive where the loss curves the wrong way.
        let kept = seen.max(0.2 * assumed);
        let (inverse, scale) = (usable.choose(1.0 / assumed, 0.0), usable.choose(1.0 / kept, 0.0));
        let observed = each(moved.len(), |k| turned[k] + (kept - seen) * inverse * expected[k]);
        for (row, entries) in self.0.iter_mut().enumerate() {
            let (added, removed) = (observed[row] * scale, expected[row] * inverse);
            for (column, entry) in entries.iter_mut().enumerate() {
                *entry = *entry + added * observed[column] - removed * expected[column];
            }
        }
    }

    /// Factors the matrix as LDLᵀ, for the parameters where `free` is 1.
    pub fn factor(&self, free: &[Value<'a>]) -> Factors<'a> {
        let (mut lower, mut inverses): (Vec<Vector>, Vector) = (Vec::new(), Vec::new());
        for (row, entries) in self.0.iter().enumerate() {
            let (mut reduced, mut factors) = (entries.clone(), Vec::new());
            for pivot in 0..row {
                factors.push(reduced[pivot] * inverses[pivot]);
                for column in pivot + 1..=row {
                    let factor = if column == row { factors[pivot] } else { lower[column][pivot] };
                    reduced[column] = reduced[column] - factor * reduced[pivot];
                }
            }
            inverses.push(free[row] / reduced[row]);
            lower.push(factors);
        }
        Factors { lower, inverses }
    }
}

/// L below its diagonal, and the reciprocals of D.
pub struct Factors<'a> {
    lower: Vec<Vector<'a>>,
    inverses: Vector<'a>,
}

impl<'a> Factors<'a> {
    /// Solves `matrix * x = right`. A parameter that is not free gets zero.
    pub fn solve(&self, right: &[Value<'a>]) -> Vector<'a> {
        let forward = self.forward(right);
        let mut x = each(right.len(), |k| forward[k] * self.inverses[k]);
        for row in (0..x.len()).rev() {
            for column in 0..row {
                x[column] = x[column] - self.lower[row][column] * x[row];
            }
        }
        x
    }

    /// Entry `k` on the diagonal of the matrix's inverse.
    pub fn variance(&self, k: usize) -> Value<'a> {
        let size = self.inverses.len();
        let forward = self.forward(&each(size, |at| self.inverses[0].constant(f64::from(at == k))));
        dot(&each(size, |at| forward[at] * forward[at]), &self.inverses)
    }

    fn forward(&self, right: &[Value<'a>]) -> Vector<'a> {
        let mut x = right.to_vec();
        for column in 0..x.len() {
            for row in column + 1..x.len() {
                x[row] = x[row] - self.lower[row][column] * x[column];
            }
        }
        x
    }
}
