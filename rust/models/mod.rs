//! Cognitive models: from the values of some parameters to an answer for each query.
//!
//! A built-in model is a [`Network`], and becomes a circuit. Any other is a function that the caller gives.

mod elimination;
mod mechanisms;
mod mutation;
mod network;

use std::sync::OnceLock;

use pulp::Arch;
use rustc_hash::FxHashMap;

use crate::circuit::{Circuit, TooLarge, Value};
use crate::lanes::{Float, Frames, Kernel, LANES, Row};
pub use network::{Family, Link, MOST_VARIABLES, Network, Query, States, Variable};

/// The range that a fit may search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The least value.
    pub lower: f64,
    /// The greatest value.
    pub upper: f64,
}

impl Bounds {
    pub(crate) fn span(self) -> f64 {
        self.upper - self.lower
    }

    /// The value at `position`, from 0 to 1, in the range. A count is spaced by ratios.
    pub(crate) fn at(self, position: f64) -> f64 {
        let Self { lower, upper } = self;
        self.clamp(if lower > 1.0 {
            lower * (upper / lower).powf(position)
        } else {
            lower + self.span() * position
        })
    }

    /// The nearest value in the range, and the least for NaN.
    #[inline(always)]
    pub(crate) fn clamp(self, value: f64) -> f64 {
        let value = if value > self.lower { value } else { self.lower };
        if value < self.upper { value } else { self.upper }
    }

    #[inline(always)]
    pub(crate) fn clamp_each<T: Float>(self, row: Row<T>) -> Row<T> {
        Row::from_fn(|lane| T::from_f64(self.clamp(row.get(lane))))
    }
}

/// From runs of parameters to runs of predictions.
pub type Function = Box<dyn Fn(&[f64]) -> Vec<f64> + Send + Sync>;

enum Source {
    Network(Network),
    Function(Function),
}

/// A cognitive model of some queries.
///
/// # Example
/// A generates B, with leak, strength and prior as the parameters. How likely is A, if B is present?
/// ```
/// use causalrun_core::models::*;
///
/// let variables = [2, 0].map(|base| Variable { base: vec![base], together: false }).to_vec();
/// let (seen, none) = (States { present: 0b10, absent: 0 }, States::default());
/// let query = Query { target: 0, state: true, seen, done: none, supposed: none, strengths: vec![1] };
/// let links = vec![Link { cause: 0, effect: 1, prevents: false }];
/// let network = Network { family: Family::NoisyOr, variables, links, queries: vec![query] };
///
/// let model = Model::from_network(network, vec![Bounds { lower: 0.0, upper: 1.0 }; 3]).unwrap();
/// assert!((model.predict(&[0.2, 0.75, 0.5]).unwrap()[0] - 0.8).abs() < 1e-15);
/// ```
pub struct Model {
    /// For each parameter, in order.
    pub bounds: Vec<Bounds>,
    /// For each query, its place among the distinct predictions. Queries that always have the same
    /// answer share one.
    pub columns: Vec<usize>,
    /// How many distinct predictions there are.
    pub distinct: usize,
    source: Source,
    ratios: OnceLock<Result<Kernel<f64>, TooLarge>>,
    values: OnceLock<Result<Kernel<f64>, TooLarge>>,
    slopes: OnceLock<Result<Kernel<f64>, TooLarge>>,
}

impl Model {
    /// A built-in model. `network` must be consistent with as many parameters as there are `bounds`.
    pub fn from_network(network: Network, bounds: Vec<Bounds>) -> Result<Self, TooLarge> {
        let circuit = Circuit::default();
        let answers = network.answers(&circuit.inputs(0..bounds.len()))?;
        let columns = distinct(answers.iter().map(|answer| answer.part / answer.whole));
        circuit.room_for(0)?;
        Ok(Self::new(Source::Network(network), bounds, columns))
    }

    /// A model whose `function` answers `queries` queries. Its slopes are finite differences.
    pub fn from_function(function: Function, bounds: Vec<Bounds>, queries: usize) -> Self {
        Self::new(Source::Function(function), bounds, (0..queries).collect())
    }

    fn new(source: Source, bounds: Vec<Bounds>, columns: Vec<usize>) -> Self {
        let distinct = columns.iter().max().map_or(0, |last| last + 1);
        let [ratios, values, slopes] = [(); 3].map(|()| OnceLock::new());
        Self { bounds, columns, distinct, source, ratios, values, slopes }
    }

    /// How many parameters it has.
    pub fn size(&self) -> usize {
        self.bounds.len()
    }

    /// The middle of each parameter's range.
    pub fn middle(&self) -> Vec<f64> {
        self.bounds.iter().map(|bounds| bounds.at(0.5)).collect()
    }

    /// Whether it can be recorded in a circuit.
    pub fn is_circuit(&self) -> bool {
        matches!(self.source, Source::Network(_))
    }

    /// Whether its predictions have kinks wherever a fit may go.
    pub fn has_kinks(&self) -> bool {
        matches!(self.source, Source::Network(Network { family: Family::MutationSampler { .. }, .. }))
    }

    /// Records the distinct predictions at `parameters`, so that a loss or a density can be built on them
    /// and differentiated. The model must be a circuit.
    pub fn record<'a>(&self, parameters: &[Value<'a>]) -> Result<Vec<Value<'a>>, TooLarge> {
        self.record_up_to(parameters, usize::MAX)
    }

    /// The same, but right only for chains of at most `longest` states.
    pub(crate) fn record_up_to<'a>(
        &self,
        parameters: &[Value<'a>],
        longest: usize,
    ) -> Result<Vec<Value<'a>>, TooLarge> {
        let Source::Network(network) = &self.source else { panic!("a function cannot be recorded") };
        let mut network = network.clone();
        if let Family::MutationSampler { longest: own } = &mut network.family {
            *own = longest.min(*own);
        }
        let answers = network.answers(parameters)?;
        let first = |column| self.columns.iter().position(|&own| own == column).expect("a query has it");
        Ok((0..self.distinct)
            .map(|column| answers[first(column)])
            .map(|answer| answer.part / answer.whole)
            .collect())
    }

    /// The answer to each query, for each run of parameters in `points`. NaN where evidence is impossible.
    pub fn predict(&self, points: &[f64]) -> Result<Vec<f64>, TooLarge> {
        let network = match &self.source {
            Source::Network(network) => network,
            Source::Function(function) => return Ok(function(points)),
        };
        // Dividing afterwards keeps a query's 0 / 0 from being cancelled, or shared with another query.
        let kernel = self.kernel(&self.ratios, |parameters| {
            let answers = network.answers(parameters)?.into_iter();
            Ok(answers.flat_map(|answer| [answer.part * answer.rest, answer.whole * answer.rest]).collect())
        })?;
        let ratios = self.tabulate(kernel, points, 2 * self.columns.len());
        Ok(ratios.chunks_exact(2).map(|ratio| (ratio[0] / ratio[1]).clamp(0.0, 1.0)).collect())
    }

    /// For each run of parameters in `points`: the distinct predictions, and then the slopes of each in
    /// turn along every parameter.
    pub fn differentiate(&self, points: &[f64]) -> Result<Vec<f64>, TooLarge> {
        if let Source::Function(function) = &self.source {
            return Ok(self.differences(function, points));
        }
        let kernel = self.kernel(&self.slopes, |parameters| {
            let predictions = self.record(parameters)?;
            let slopes = parameters[0].circuit.jacobian(&predictions, parameters)?;
            Ok([predictions, slopes.concat()].concat())
        })?;
        Ok(self.tabulate(kernel, points, self.distinct * (1 + self.size())))
    }

    /// Writes the distinct predictions after the parameters with which each of `frames` begins.
    pub fn run(&self, frames: &mut Frames<f64>) -> Result<(), TooLarge> {
        let (all, size) = (frames.all(), self.size());
        if let Source::Function(function) = &self.source {
            let points: Vec<f64> = (0..all.len() * LANES).flat_map(|at| frames.read(at, 0..size)).collect();
            function(&points)
                .chunks(self.distinct)
                .enumerate()
                .for_each(|(at, row)| frames.write(at, size, row));
        } else {
            self.kernel(&self.values, |parameters| self.record(parameters))?.run(frames, &all);
        }
        Ok(())
    }

    /// The kernel in `cell`, made on first use. It writes `outputs` after the parameters.
    fn kernel<'k>(
        &self,
        cell: &'k OnceLock<Result<Kernel<f64>, TooLarge>>,
        outputs: impl for<'a> FnOnce(&[Value<'a>]) -> Result<Vec<Value<'a>>, TooLarge>,
    ) -> Result<&'k Kernel<f64>, TooLarge> {
        let kernel = cell.get_or_init(|| {
            let circuit = Circuit::default();
            Kernel::new(&circuit, (self.size()..).zip(outputs(&circuit.inputs(0..self.size()))?), Arch::new())
        });
        kernel.as_ref().map_err(|&error| error)
    }

    fn tabulate(&self, kernel: &Kernel<f64>, points: &[f64], width: usize) -> Vec<f64> {
        let size = self.size();
        let mut frames = Frames::new((points.len() / size).div_ceil(LANES).min(4), size + width);
        let (all, mut table) = (frames.all(), Vec::with_capacity(points.len() / size * width));
        for points in points.chunks(4 * LANES * size) {
            points.chunks(size).enumerate().for_each(|(at, point)| frames.write(at, 0, point));
            kernel.run(&mut frames, &all);
            (0..points.len() / size).for_each(|at| table.extend(frames.read(at, size..size + width)));
        }
        table
    }

    fn differences(&self, function: &Function, points: &[f64]) -> Vec<f64> {
        let (size, queries) = (self.size(), self.distinct);
        let (mut probes, mut steps) = (Vec::new(), Vec::new());
        for point in points.chunks(size) {
            probes.extend(point);
            for (k, (&value, bounds)) in point.iter().zip(&self.bounds).enumerate() {
                // Steps point inward, and shrink near a bound, where predictions hang on ratios of tiny numbers.
                let (below, above) = (value - bounds.lower, bounds.upper - value);
                let length = (1e-3 * below.min(above)).clamp(1e-9 * bounds.span(), 1e-7 * bounds.span());
                let moved = value + length.copysign(above - below);
                probes
                    .extend(point.iter().enumerate().map(|(at, &other)| if at == k { moved } else { other }));
                steps.push(moved - value);
            }
        }
        let mut table = Vec::with_capacity(points.len() / size * queries * (1 + size));
        for (answers, steps) in function(&probes).chunks(queries * (1 + size)).zip(steps.chunks(size)) {
            table.extend(&answers[..queries]);
            for query in 0..queries {
                table.extend(
                    (0..size).map(|k| (answers[(1 + k) * queries + query] - answers[query]) / steps[k]),
                );
            }
        }
        table
    }
}

/// The place of each value among the distinct ones, in order of appearance.
fn distinct<'a>(values: impl Iterator<Item = Value<'a>>) -> Vec<usize> {
    let mut places = FxHashMap::default();
    let place = |value: Value| {
        let next = places.len();
        *places.entry(value.node).or_insert(next)
    };
    values.map(place).collect()
}
