//! The local optima of a problem and its folds, from which the fits of their resamples start.

use super::grid::Grid;
use super::settings::Effort;
use super::{InvalidProblem, Solver};
use crate::lanes::{Frames, LANES, Row};

/// The most points kept for a fold, and for the whole problem.
const MOST_OPTIMA: [usize; 2] = [4, 12];
/// Two points are near if no parameter differs by more than this share of its range.
const NEAR: f64 = 0.1;

/// The local optima of one problem.
pub struct Optima {
    /// The best first, and each a region of its own.
    pub(super) grid: Grid,
    /// The least loss.
    pub loss: f64,
}

impl Optima {
    /// The parameters of least loss.
    pub fn best(&self) -> &[f64] {
        self.grid.point(0, 0.0)
    }
}

impl Solver {
    /// Searches thoroughly for the optima of each run of `values` and `weights`: a whole problem, and then
    /// its folds.
    pub fn optima(&self, values: &[f64], weights: &[f64]) -> Result<Vec<Optima>, InvalidProblem> {
        let (model, problems) = (self.model(), self.problems(values, weights)?);
        let found = self.search(&problems, self.middles(&problems), Effort::Thorough, true, 1);
        let mut ends = Vec::new();
        for problem in 0..problems.len() {
            let bar = 1.6 * found.best.losses[problem] + 0.02;
            let close =
                found.rivals_of(problem).into_iter().filter(|&rival| found.rivals.losses[rival] < bar);
            let close = close.map(|rival| found.rivals.point(rival));
            ends.push(self.spread([found.best.point(problem)].into_iter().chain(close), LANES / 2));
        }
        // A change in the data can bring out an optimum that the whole problem lacks, and the folds are such
        // changes. The whole problem therefore gets their optima too.
        let by_rank = (0..LANES / 2).flat_map(|rank| ends.iter().filter_map(move |ends| ends.get(rank)));
        ends[0] = self.spread(ends[0].iter().chain(by_rank).copied(), 2 * LANES);

        let optima = |(problem, ends): (usize, &Vec<&[f64]>)| {
            let mut points = self.in_other_basins(problems.terms(problem), ends);
            points.truncate(MOST_OPTIMA[usize::from(problem == 0)]);
            Optima { grid: Grid::new(model, points.concat(), 1), loss: found.best.losses[problem] }
        };
        Ok(ends.iter().enumerate().map(optima).collect())
    }

    pub(super) fn near(&self, first: &[f64], second: &[f64]) -> bool {
        let mut gaps = first.iter().zip(second).zip(&self.model().bounds);
        gaps.all(|((first, second), bounds)| (first - second).abs() <= NEAR * bounds.span())
    }

    /// The first `most` of `points` that are not near an earlier one.
    fn spread<'p>(&self, points: impl Iterator<Item = &'p [f64]>, most: usize) -> Vec<&'p [f64]> {
        let mut kept: Vec<&[f64]> = Vec::new();
        for point in points {
            if kept.len() < most && !kept.iter().any(|known| self.near(known, point)) {
                kept.push(point);
            }
        }
        kept
    }

    /// The first of `points`, and the others on the way to which the loss is not convex.
    fn in_other_basins<'p>(&self, terms: &[f64], points: &[&'p [f64]]) -> Vec<&'p [f64]> {
        let (shape, rows) = (&self.shape, &self.shape.rows);
        if points.len() == 1 {
            return points.to_vec();
        }
        let mut frames = Frames::<f64>::new((2 * points.len()).div_ceil(LANES), rows.depth);
        let all = frames.all();
        for &frame in &all {
            frames[frame].iter_mut().zip(terms).for_each(|(row, &term)| *row = Row::splat(term));
        }
        for (at, point) in points.iter().enumerate() {
            let midway: Vec<f64> = point.iter().zip(points[0]).map(|(a, b)| a.midpoint(*b)).collect();
            frames.write(2 * at, rows.trial.start, point);
            frames.write(2 * at + 1, rows.trial.start, &midway);
        }
        self.double.loss().evaluate(shape, &mut frames, &all);
        let loss = |at: usize| frames[at / LANES][rows.height].get(at % LANES);
        // Kinks make small dents everywhere, so among them only a true ridge counts.
        let chord =
            |at: usize| if shape.model.has_kinks() { loss(2 * at) } else { loss(0).midpoint(loss(2 * at)) };
        let apart = |&at: &usize| at == 0 || loss(2 * at + 1) > chord(at) + 1e-6;
        (0..points.len()).filter(apart).map(|at| points[at]).collect()
    }
}
