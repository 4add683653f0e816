//! The cognitive models: their names, their parameters, and what they predict.
//!
//! A new model is a row in `CATALOGUE` and an arm in `predictions::predict`.

mod mutation;
mod predictions;
mod queries;

use pulp::{Arch, Simd, WithSimd};

use crate::numbers::{Double, Dual, Lanes};
pub(crate) use predictions::predict;
pub use queries::{EVERY_QUERY, EVERY_TASK, Query, TASKS};

/// The most parameters that any model has.
pub const MOST_PARAMETERS: usize = 5;

/// How the two outer variables and the middle one are linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Graph {
    /// 1 → middle ← 2
    Collider,
    /// 1 ← middle → 2
    Fork,
    /// 1 → middle → 2
    Chain,
}

/// The theory behind a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    NoisyOr,
    Logistic,
    MutationSampler,
    BayesianSampler,
}

/// What the two links' strengths belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tying {
    /// One strength serves both.
    Shared,
    /// The variable asked about has one strength and the other variable another.
    Role,
    /// Each of the story's variables has its own.
    Cause,
    /// As `Cause`, and each has its own prior too.
    CauseAndPrior,
}

/// A parameter's name and the range that a fit may search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    /// The name of its column.
    pub name: &'static str,
    /// The least value.
    pub lower: f64,
    /// The greatest value.
    pub upper: f64,
}

impl Parameter {
    /// The value at `position`, from 0 to 1, in the range. A count is spaced by ratios.
    pub(crate) fn at(&self, position: f64) -> f64 {
        let value = if self.lower > 1.0 {
            self.lower * (self.upper / self.lower).powf(position)
        } else {
            self.lower + (self.upper - self.lower) * position
        };
        value.min(self.upper)
    }
}

const fn chance(name: &'static str) -> Parameter {
    Parameter { name, lower: 1e-6, upper: 1.0 - 1e-6 }
}

const fn weight(name: &'static str) -> Parameter {
    Parameter { name, lower: -3.0, upper: 3.0 }
}

const B: Parameter = chance("b");
const M: Parameter = chance("m");
const P: Parameter = chance("p");
const W0: Parameter = weight("w0");
// A chain of one state visits only 000 or 111, which leaves most queries undefined.
const CHAIN_LENGTH: Parameter = Parameter { name: "chain_length", lower: 2.0, upper: 64.0 };
const SHRINKAGE: Parameter = Parameter { name: "d", lower: 0.0, upper: 0.5 };

#[rustfmt::skip]
const CATALOGUE: &[(&str, Family, Tying, &[Parameter])] = {
    use {Family::*, Tying::*};
    &[
        ("noisy-or", NoisyOr, Shared, &[B, M, P]),
        ("noisy-or-role", NoisyOr, Role, &[B, chance("m_queried"), chance("m_other"), P]),
        ("noisy-or-cause", NoisyOr, Cause, &[B, chance("m1"), chance("m2"), P]),
        ("noisy-or-cause-priors", NoisyOr, CauseAndPrior, &[B, chance("m1"), chance("m2"), chance("p1"), chance("p2")]),
        ("logistic", Logistic, Shared, &[W0, weight("w"), P]),
        ("logistic-role", Logistic, Role, &[W0, weight("w_queried"), weight("w_other"), P]),
        ("logistic-cause", Logistic, Cause, &[W0, weight("w1"), weight("w2"), P]),
        ("logistic-cause-priors", Logistic, CauseAndPrior, &[W0, weight("w1"), weight("w2"), chance("p1"), chance("p2")]),
        ("mutation-sampler", MutationSampler, Shared, &[B, M, P, CHAIN_LENGTH]),
        ("bayesian-sampler", BayesianSampler, Shared, &[B, M, P, SHRINKAGE]),
    ]
};

/// A cognitive model on one graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model {
    pub(crate) family: Family,
    pub(crate) tying: Tying,
    pub(crate) graph: Graph,
    /// In the order that fits report them.
    pub parameters: &'static [Parameter],
}

impl Model {
    /// Every model's name.
    pub fn names() -> Vec<&'static str> {
        CATALOGUE.iter().map(|entry| entry.0).collect()
    }

    /// The model called `name`. None if there is none, or if it has two priors and the graph one root.
    pub fn new(name: &str, graph: Graph) -> Option<Self> {
        let &(_, family, tying, parameters) = CATALOGUE.iter().find(|entry| entry.0 == name)?;
        (tying != Tying::CauseAndPrior || graph == Graph::Collider).then_some(Self {
            family,
            tying,
            graph,
            parameters,
        })
    }

    /// The 11 tasks, or all 20 queries where it matters which outer variable is asked about.
    pub fn queries(&self) -> &'static [Query] {
        let symmetric = matches!(self.tying, Tying::Shared | Tying::Role) && self.graph != Graph::Chain;
        if symmetric { &EVERY_TASK } else { &EVERY_QUERY }
    }

    /// Leak, mean strength and mean prior. A logistic model has only the last; the others are NaN.
    pub fn summary(&self, parameters: &[f64]) -> [f64; 3] {
        let [m1, m2, p1, p2] = self.tying.places(0).map(|place| parameters[place]);
        match self.family {
            Family::Logistic => [f64::NAN, f64::NAN, p1.midpoint(p2)],
            _ => [parameters[0], m1.midpoint(m2), p1.midpoint(p2)],
        }
    }

    /// The prediction for each of [`Model::queries`], for each run of parameters in `parameters`.
    ///
    /// # Example
    /// With no cause present, only the leak remains.
    /// ```
    /// use causalrun_core::models::{Graph, Model};
    ///
    /// let model = Model::new("noisy-or", Graph::Collider).unwrap();
    /// assert_eq!(model.predict(&[0.25, 0.6, 0.5])[0], 0.25);
    /// ```
    pub fn predict(&self, parameters: &[f64]) -> Vec<f64> {
        Arch::new().dispatch(Prediction { model: self, parameters })
    }
}

struct Prediction<'a> {
    model: &'a Model,
    parameters: &'a [f64],
}

impl WithSimd for Prediction<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let (size, queries) = (self.model.parameters.len(), self.model.queries());
        let mut predictions = vec![0.0; self.parameters.len() / size * queries.len()];
        let blocks = predictions.chunks_mut(queries.len() * Lanes::<Double<S>>::COUNT);
        for (points, block) in self.parameters.chunks(size * Lanes::<Double<S>>::COUNT).zip(blocks) {
            let mut point = [Lanes::splat(Double(simd), 0.5); MOST_PARAMETERS];
            for (lane, values) in points.chunks_exact(size).enumerate() {
                for k in 0..size {
                    point[k].each_mut()[lane] = values[k];
                }
            }
            for asked in 0..queries.len().div_ceil(TASKS) {
                let tasks = predict(self.model, &Dual::<_, 0, false>::parameters(&point), asked);
                for (lane, row) in block.chunks_exact_mut(queries.len()).enumerate() {
                    for (prediction, query) in row.iter_mut().zip(queries) {
                        if query.asked == asked {
                            *prediction = tasks[query.task].value.each()[lane];
                        }
                    }
                }
            }
        }
        predictions
    }
}
