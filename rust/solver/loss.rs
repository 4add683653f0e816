//! The loss that problems of one shape have, with its derivatives.

use std::ops::Range;

use crate::models::{Family, Graph, Model, TASKS, Tying, predict};
use crate::numbers::{Dual, Lanes, Precision};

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
    /// For each term that a problem arrives with, the term that it is merged into.
    pub places: Vec<usize>,
}

impl Shape {
    pub fn new(model: Model, delta: f64, terms_per_query: &[usize]) -> Self {
        let compact = (model.family, model.graph) == (Family::NoisyOr, Graph::Collider)
            && delta.is_infinite()
            && terms_per_query == [1; TASKS];
        let counts = if compact { &[1; DISTINCT.len()] } else { terms_per_query };
        let ranges = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end));
        let place =
            |term: usize| if compact { DISTINCT.partition_point(|&task| task <= term) - 1 } else { term };
        let places = (0..terms_per_query.iter().sum()).map(place).collect();
        Self { model, delta, ranges: ranges.collect(), compact, places }
    }

    pub fn terms(&self) -> usize {
        if self.compact { DISTINCT.len() } else { self.places.len() }
    }

    /// The loss at `point`, with half its gradient and Gauss-Newton curvature along the first `K`
    /// parameters. `terms` holds the weights, then the values.
    #[inline(always)]
    pub fn evaluate<P: Precision, const N: usize, const K: usize, const COMPACT: bool>(
        &self,
        point: &[Lanes<P>; N],
        terms: &[Lanes<P>],
    ) -> Local<P, K> {
        let zero = point[0].constant(0.0);
        let parameters = Dual::<P, K, COMPACT>::parameters(point);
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

        let (weights, values) = terms.split_at(self.places.len());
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
pub struct Local<P: Precision, const K: usize> {
    pub loss: Lanes<P>,
    pub gradient: [Lanes<P>; K],
    pub curvature: [[Lanes<P>; K]; K],
}

impl<P: Precision, const K: usize> Local<P, K> {
    #[inline(always)]
    fn add<const SPARSE: bool>(
        &mut self,
        prediction: &Dual<P, K, SPARSE>,
        pull: Lanes<P>,
        stiffness: Lanes<P>,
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
