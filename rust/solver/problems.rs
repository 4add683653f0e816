//! Problems in the form that the solver reads, and their loss.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::models::{Family, Graph, Model, TASKS, Tying, predict};
use crate::numbers::{Dual, Lanes};

/// The tasks on which a noisy-OR collider can differ. V repeats IV, and X and XI repeat IX.
pub const DISTINCT: [usize; 8] = [0, 1, 2, 3, 5, 6, 7, 8];

/// What the problems of one solver have in common. Their loss is a weighted sum of terms, each of which
/// compares one value with the prediction for one query.
pub struct Shape {
    pub model: Model,
    /// Where Huber's loss turns linear. Infinite for squared error.
    pub delta: f64,
    /// The terms of each query.
    pub ranges: Vec<Range<usize>>,
    /// Whether this is squared error on a noisy-OR collider's `DISTINCT` tasks, which is the common
    /// case and is compiled apart with the model known.
    pub compact: bool,
    /// How many terms a problem arrives with.
    pub given: usize,
}

impl Shape {
    pub fn new(model: Model, delta: f64, terms_per_query: &[usize]) -> Self {
        let compact = (model.family, model.graph) == (Family::NoisyOr, Graph::Collider)
            && delta.is_infinite()
            && terms_per_query == [1; TASKS];
        let counts = if compact { &[1; DISTINCT.len()] } else { terms_per_query };
        let ranges = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end));
        Self { model, delta, ranges: ranges.collect(), compact, given: terms_per_query.iter().sum() }
    }

    pub fn terms(&self) -> usize {
        if self.compact { DISTINCT.len() } else { self.given }
    }

    /// The loss at `point`, with half its gradient and Gauss-Newton curvature along the first `K`
    /// parameters. `terms` holds the weights, then the values.
    #[inline(always)]
    pub fn evaluate<S: Simd, const N: usize, const K: usize, const COMPACT: bool>(
        &self,
        point: &[Lanes<S>; N],
        terms: &[Lanes<S>],
    ) -> Local<S, K> {
        let zero = point[0].constant(0.0);
        let parameters = Dual::<S, K, COMPACT>::parameters(point);
        let mut local = Local { loss: zero, gradient: [zero; K], curvature: [[zero; K]; K] };
        if COMPACT {
            let tying = if K == 3 { Tying::Shared } else { Tying::Role };
            let known = Model { family: Family::NoisyOr, graph: Graph::Collider, tying, ..self.model };
            let tasks = predict(&known, &parameters, 0);
            let terms = &terms[..2 * DISTINCT.len()];
            // Spelled out, because the zeros in the slopes fold away only if this is unrolled.
            macro_rules! add {
                ($($term:literal)*) => {$({
                    let (task, weight) = (&tasks[DISTINCT[$term]], terms[$term]);
                    let error = task.value - terms[DISTINCT.len() + $term];
                    local.loss = local.loss.plus(weight * error, error);
                    local.add(task, weight * error, weight);
                })*};
            }
            add!(0 1 2 3 4 5 6 7);
            return local;
        }

        let (weights, values) = terms.split_at(self.given);
        let (queries, delta) = (self.model.queries(), zero.constant(self.delta));
        for asked in 0..queries.len().div_ceil(TASKS) {
            let tasks = predict(&self.model, &parameters, asked);
            for (query, range) in queries.iter().zip(&self.ranges) {
                if query.asked != asked {
                    continue;
                }
                let (mut pull, mut stiffness) = (zero, zero);
                for term in range.clone() {
                    let error = tasks[query.task].value - values[term];
                    let capped = error.min(delta).max(-delta);
                    local.loss = local.loss.plus(weights[term] * capped, error + error - capped);
                    pull = pull.plus(weights[term], capped);
                    // The linear part has no curvature; a little keeps the step finite.
                    let bend =
                        error.abs().at_most(delta).choose(zero.constant(1.0), zero.constant(0.1) * delta);
                    stiffness = stiffness.plus(weights[term], bend);
                }
                local.add(&tasks[query.task], pull, stiffness);
            }
        }
        local
    }
}

/// A quadratic picture of the loss around a point. Only the lower triangle of `curvature` is filled.
pub struct Local<S: Simd, const K: usize> {
    pub loss: Lanes<S>,
    pub gradient: [Lanes<S>; K],
    pub curvature: [[Lanes<S>; K]; K],
}

impl<S: Simd, const K: usize> Local<S, K> {
    #[inline(always)]
    fn add<const SPARSE: bool>(
        &mut self,
        prediction: &Dual<S, K, SPARSE>,
        pull: Lanes<S>,
        stiffness: Lanes<S>,
    ) {
        for row in 0..K {
            if prediction.varies(row) {
                self.gradient[row] = self.gradient[row].plus(pull, prediction.slopes[row]);
                let scaled = stiffness * prediction.slopes[row];
                for column in 0..K {
                    if column <= row && prediction.varies(column) {
                        self.curvature[row][column] =
                            self.curvature[row][column].plus(scaled, prediction.slopes[column]);
                    }
                }
            }
        }
    }
}

/// Some problems of one shape, each with weights that sum to 1.
pub struct Problems<'a> {
    pub shape: &'a Shape,
    /// Per problem, the weights and then the values.
    data: Vec<f64>,
}

impl Problems<'_> {
    #[inline(always)]
    pub fn row(&self, problem: usize) -> &[f64] {
        let width = 2 * self.shape.terms();
        &self.data[problem * width..][..width]
    }

    #[inline(always)]
    pub fn terms(&self, problem: usize) -> (&[f64], &[f64]) {
        self.row(problem).split_at(self.shape.terms())
    }
}

/// Checks and scales problems. Gives None if any has a value outside 0 to 1, a weight that is negative
/// or not finite, or no weight at all.
pub struct Load<'a, 'b> {
    pub shape: &'a Shape,
    pub values: &'b [f64],
    pub weights: &'b [f64],
}

impl<'a> WithSimd for Load<'a, '_> {
    type Output = Option<Problems<'a>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let Self { shape, values, weights } = self;
        let mut valid = true;
        for (&value, &weight) in values.iter().zip(weights) {
            valid &= (0.0 <= value) & (value <= 1.0) & (0.0 <= weight);
        }
        let mut data = Vec::with_capacity(2 * values.len() / shape.given * shape.terms());
        if shape.compact {
            for (y, w) in values.as_chunks::<TASKS>().0.iter().zip(weights.as_chunks::<TASKS>().0) {
                let (prior, absent) = (w[3] + w[4], w[8] + w[9] + w[10]);
                let total = (w[0] + w[1] + w[2]) + (w[5] + w[6] + w[7]) + (prior + absent);
                valid &= (f64::MIN_POSITIVE..=f64::MAX).contains(&total);
                let scale = 1.0 / total;
                let mut merged = [w[0], w[1], w[2], prior, w[5], w[6], w[7], absent];
                for weight in &mut merged {
                    *weight *= scale;
                }
                let iv = (w[3] * y[3] + w[4] * y[4]) / prior.max(f64::MIN_POSITIVE);
                let ix = (w[8] * y[8] + w[9] * y[9] + w[10] * y[10]) / absent.max(f64::MIN_POSITIVE);
                data.extend_from_slice([merged, [y[0], y[1], y[2], iv, y[5], y[6], y[7], ix]].as_flattened());
            }
        } else {
            for (values, weights) in values.chunks(shape.given).zip(weights.chunks(shape.given)) {
                let total: f64 = weights.iter().sum();
                valid &= total.is_normal();
                data.extend(weights.iter().map(|weight| weight / total));
                data.extend_from_slice(values);
            }
        }
        valid.then_some(Problems { shape, data })
    }
}
