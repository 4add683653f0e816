//! What the problems of one solver have in common, and where their numbers lie in a frame.

use std::ops::Range;
use std::sync::Arc;

use pulp::Arch;

use crate::circuit::{Circuit, TooLarge};
use crate::lanes::{Float, Kernel, Layout, Row};
use crate::models::Model;

/// A loss is a weighted sum of terms, each of which compares one value with one distinct prediction.
pub struct Shape {
    pub model: Arc<Model>,
    /// Where Huber's loss turns linear. None for squared error.
    pub delta: Option<f64>,
    /// For each value that a problem arrives with, the term that it is merged into.
    pub places: Vec<usize>,
    /// For each term, its distinct prediction.
    pub columns: Vec<usize>,
    pub rows: Rows,
}

/// The rows of a frame. Those before `height` carry a descent from one step to the next.
pub struct Rows {
    pub weights: Range<usize>,
    pub values: Range<usize>,
    /// The point to evaluate next, and in the end the answer.
    pub trial: Range<usize>,
    /// The best point so far, with its loss and half its gradient.
    pub point: Range<usize>,
    pub loss: usize,
    pub gradient: Range<usize>,
    /// The best point that an earlier descent found for the same problem, and its loss.
    pub known: Range<usize>,
    pub bar: usize,
    /// Steps taken. Zero starts a descent afresh.
    pub age: usize,
    pub damping: usize,
    /// The loss at `trial`, half its gradient, and the lower triangle of its Gauss-Newton curvature.
    pub height: usize,
    pub slope: Range<usize>,
    pub curvature: Range<usize>,
    /// The last step, where the next leads, and 1 for each parameter that it may move.
    pub moved: Range<usize>,
    pub target: Range<usize>,
    pub free: Range<usize>,
    /// Truth values: whether `trial` improved on `point`, whether more steps are due, whether all is done,
    /// and whether another optimum may be better.
    pub better: usize,
    pub running: usize,
    pub ended: usize,
    pub doubtful: usize,
    pub tolerance: usize,
    /// The weights and the values as a problem arrives with them, and the total of those weights.
    pub arrived: [Range<usize>; 2],
    pub total: usize,
    /// For a model that is no circuit, what `Model::differentiate` gives at `trial`.
    pub given: Range<usize>,
    pub depth: usize,
}

impl Shape {
    /// `queries` gives the query of each value that a problem arrives with.
    pub fn new(model: Arc<Model>, delta: Option<f64>, queries: &[usize]) -> Self {
        let given: Vec<usize> = queries.iter().map(|&query| model.columns[query]).collect();
        // Squared error needs only the mean of the values that share a prediction.
        let (places, columns): (Vec<usize>, Vec<usize>) = match delta {
            None => (given, (0..model.distinct).collect()),
            Some(_) => ((0..given.len()).collect(), given),
        };
        let (size, terms, mut layout) = (model.size(), columns.len(), Layout::default());
        let rows = Rows {
            weights: layout.rows(terms),
            values: layout.rows(terms),
            trial: layout.rows(size),
            point: layout.rows(size),
            loss: layout.row(),
            gradient: layout.rows(size),
            known: layout.rows(size),
            bar: layout.row(),
            age: layout.row(),
            damping: layout.row(),
            height: layout.row(),
            slope: layout.rows(size),
            curvature: layout.rows(size * (size + 1) / 2),
            moved: layout.rows(size),
            target: layout.rows(size),
            free: layout.rows(size),
            better: layout.row(),
            running: layout.row(),
            ended: layout.row(),
            doubtful: layout.row(),
            tolerance: layout.row(),
            arrived: [(); 2].map(|()| layout.rows(places.len())),
            total: layout.row(),
            given: layout.rows(if model.is_circuit() { 0 } else { model.distinct * (1 + size) }),
            depth: layout.depth,
        };
        Self { model, delta, places, columns, rows }
    }

    pub fn terms(&self) -> usize {
        self.columns.len()
    }

    /// A kernel that merges the `arrived` weights and values into terms whose weights sum to 1.
    pub fn merger<T: Float>(&self, arch: Arch) -> Result<Kernel<T>, TooLarge> {
        let (circuit, rows) = (Circuit::default(), &self.rows);
        let [weights, values] = rows.arrived.clone().map(|rows| circuit.inputs(rows));
        let mut sums = vec![[circuit.constant(0.0); 2]; self.terms()];
        let mut means = vec![None; self.terms()];
        for ((&weight, &value), &place) in weights.iter().zip(&values).zip(&self.places) {
            sums[place] = [sums[place][0] + weight, sums[place][1] + weight * value];
            let [total, sum] = sums[place];
            means[place] = Some(means[place].map_or(value, |_| sum / (total + T::LEAST)));
        }
        let total = sums.iter().fold(circuit.constant(0.0), |total, sum| total + sum[0]);
        let shares = sums.iter().map(|sum| sum[0] / total);
        let means = means.into_iter().map(|mean| mean.unwrap_or(circuit.constant(0.0)));
        Kernel::new(&circuit, (0..).zip(shares.chain(means)).chain([(rows.total, total)]), arch)
    }
}

/// The terms of some problems, one problem after another.
pub struct Problems {
    width: usize,
    terms: Vec<f64>,
}

impl Problems {
    pub fn new(shape: &Shape) -> Self {
        Self { width: 2 * shape.terms(), terms: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.terms.len() / self.width
    }

    /// Adds the problem in one lane of `frame`.
    pub fn push<T: Float>(&mut self, frame: &[Row<T>], lane: usize) {
        self.terms.extend(frame[..self.width].iter().map(|row| row.get(lane)));
    }

    pub fn terms(&self, problem: usize) -> &[f64] {
        &self.terms[problem * self.width..][..self.width]
    }
}

/// Some points, each with its loss.
#[derive(Clone)]
pub struct Fits {
    size: usize,
    pub points: Vec<f64>,
    pub losses: Vec<f64>,
}

impl Fits {
    /// `count` fits that any other beats.
    pub fn new(count: usize, size: usize) -> Self {
        Self::at(vec![0.0; count * size], size)
    }

    /// A fit at each run of `points`, whose loss is not known yet.
    pub fn at(points: Vec<f64>, size: usize) -> Self {
        Self { size, losses: vec![f64::INFINITY; points.len() / size], points }
    }

    pub fn point(&self, index: usize) -> &[f64] {
        &self.points[index * self.size..][..self.size]
    }

    pub fn point_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.points[index * self.size..][..self.size]
    }

    /// These fits, and then `others`.
    pub fn chain(mut self, others: Self) -> Self {
        if self.losses.is_empty() {
            return others;
        }
        self.points.extend(others.points);
        self.losses.extend(others.losses);
        self
    }

    /// Takes fit `from` of `others` in place of fit `index`, if it is better.
    #[inline]
    pub fn improve(&mut self, index: usize, others: &Self, from: usize) {
        if others.losses[from] < self.losses[index] {
            self.losses[index] = others.losses[from];
            self.point_mut(index).copy_from_slice(others.point(from));
        }
    }
}
