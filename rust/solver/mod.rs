//! Finds the parameters of least loss, for many problems at once.
//!
//! A coarse grid picks a start and Levenberg-Marquardt descends from it. Where that leaves doubt, a
//! fine grid offers a rival start in each region of the parameters' range.

mod grid;
mod pool;
mod problems;
mod step;

use pulp::Arch;

use crate::models::{MOST_PARAMETERS, Model};
use grid::{Grid, Scan, Start, Zones};
pub use pool::STEPS;
use pool::{Fit, Job, Pool};
use problems::{Load, Problems, Shape};

const COARSE: Zones = &[&[0.1, 0.37, 0.63, 0.9]];
const FINE: Zones = &[&[0.001, 0.03, 0.15], &[0.33, 0.5, 0.67], &[0.85, 0.97, 0.999]];
const SPARSER: Zones = &[&[0.005, 0.12], &[0.37, 0.63], &[0.88, 0.995]];

/// How hard to look for the global optimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For resamples, where only the spread of thousands of fits matters.
    Quick,
    /// Rival starts wherever the first fit leaves doubt.
    Standard,
    /// Every rival start, always, and descents to the limit of precision.
    Exhaustive,
}

/// A value outside 0 to 1, a weight that is negative or not finite, or a problem with no weight.
#[derive(Debug, PartialEq, Eq)]
pub struct InvalidProblem;

/// Fits one model under one loss.
pub struct Solver {
    shape: Shape,
    effort: Effort,
    arch: Arch,
}

impl Solver {
    /// A solver for problems with `terms_per_query` values for each of the model's queries, in order.
    /// Errors beyond `huber_delta` count linearly.
    pub fn new(
        model: Model,
        huber_delta: Option<f64>,
        terms_per_query: &[usize],
        effort: Effort,
        arch: Arch,
    ) -> Self {
        let shape = Shape::new(model, huber_delta.unwrap_or(f64::INFINITY), terms_per_query);
        Self { shape, effort, arch }
    }

    /// How many problems to fit in one call: enough to fill the lanes, in a few hundredths of a second at most.
    pub fn batch(&self) -> usize {
        if self.shape.compact && self.effort != Effort::Exhaustive { 1024 } else { 16 }
    }

    /// Writes the best parameters for each run of `values` and `weights` to `parameters`.
    pub fn fit(&self, values: &[f64], weights: &[f64], parameters: &mut [f64]) -> Result<(), InvalidProblem> {
        let problems =
            self.arch.dispatch(Load { shape: &self.shape, values, weights }).ok_or(InvalidProblem)?;
        let size = self.shape.model.parameters.len();
        let all: Vec<usize> = (0..parameters.len() / size).collect();
        let coarse = Grid::shared(&self.shape, COARSE);
        let mut jobs = Vec::with_capacity(all.len());
        let report = |problem, start: Start| jobs.push(Job { problem, start: coarse.point(start.point) });
        self.arch.dispatch(Scan {
            grid: &coarse,
            problems: &problems,
            chosen: &all,
            every_region: false,
            report,
        });
        let mut fits = self.descend(&problems, &jobs, &vec![f64::INFINITY; all.len()]);

        let doubtful: Vec<usize> = all.into_iter().filter(|_| self.effort != Effort::Quick).collect();
        let fine = Grid::shared(&self.shape, if size == 3 { FINE } else { SPARSER });
        let bars: Vec<f64> = fits.iter().map(|fit| fit.loss).collect();
        jobs.clear();
        let report = |problem, start: Start| {
            if start.loss < 10.0 {
                jobs.push(Job { problem, start: fine.point(start.point) })
            }
        };
        self.arch.dispatch(Scan {
            grid: &fine,
            problems: &problems,
            chosen: &doubtful,
            every_region: true,
            report,
        });
        for (job, end) in jobs.iter().zip(self.descend(&problems, &jobs, &bars)) {
            if end.loss < fits[job.problem].loss {
                fits[job.problem] = end;
            }
        }
        for (row, fit) in parameters.chunks_exact_mut(size).zip(&fits) {
            row.copy_from_slice(&fit.parameters[..size]);
        }
        Ok(())
    }

    fn descend(&self, problems: &Problems, jobs: &[Job], bars: &[f64]) -> Vec<Fit> {
        let (tolerance, patience) = match self.effort {
            Effort::Quick => (1e-10, 0.01),
            Effort::Standard => (1e-10, 0.01),
            Effort::Exhaustive => (1e-15, 0.0),
        };
        let mut ends = vec![Fit { parameters: [0.0; MOST_PARAMETERS], loss: 0.0 }; jobs.len()];
        Pool { problems, jobs, bars, tolerance, patience, ends: &mut ends }.descend(self.arch);
        ends
    }
}
