//! Finds the parameters of least loss, for many problems at once.
//!
//! A coarse grid picks a start and Levenberg-Marquardt descends from it. A fine grid then offers a rival
//! start in each region of the parameters' range. For the paper's two models, a quick first pass settles
//! the problems that leave no doubt.

mod descent;
mod evolution;
mod grid;
mod loss;
mod pool;
mod problems;
mod settings;
mod sprint;
mod step;

use pulp::Arch;

use crate::models::{Model, TASKS};
use evolution::Evolution;
use grid::{Grid, Scan};
use loss::Shape;
use pool::{Fit, Job, Pool};
use problems::{BLOCK, Load, Problems};
pub use settings::Effort;
use settings::{COARSE, Settings};
use sprint::Sprint;

/// A value outside 0 to 1, a weight that is negative or not finite, or a problem with no weight.
#[derive(Debug, PartialEq, Eq)]
pub struct InvalidProblem;

/// Fits one model under one loss.
pub struct Solver {
    shape: Shape,
    settings: Settings,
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
        Self { settings: Settings::new(effort, &shape), shape, arch }
    }

    /// How many problems to fit in one call: enough to fill the lanes, and few enough to stop at once.
    pub fn batch(&self) -> usize {
        if self.settings.sprints { 4096 } else { 16 }
    }

    /// Writes the best parameters for each run of `values` and `weights` to `parameters`.
    pub fn fit(&self, values: &[f64], weights: &[f64], parameters: &mut [f64]) -> Result<(), InvalidProblem> {
        let (shape, size) = (&self.shape, self.shape.model.parameters.len());
        let coarse = Grid::shared(shape, COARSE);
        if !self.settings.sprints {
            let problems = self.arch.dispatch(Load { shape, values, weights }).ok_or(InvalidProblem)?;
            let starts = self.arch.dispatch(Scan(&coarse, &problems));
            let starts = starts.iter().flat_map(|block| block.0).map(|start| coarse.point(0, start));
            for (row, fit) in parameters.chunks_mut(size).zip(self.search(&problems, starts)) {
                row.copy_from_slice(&fit.parameters[..size]);
            }
            return Ok(());
        }

        let sprint = Sprint { shape, grid: &coarse, values, weights, parameters, settings: &self.settings };
        let left = self.arch.dispatch(sprint).ok_or(InvalidProblem)?;
        for left in left.chunks(256) {
            let [values, weights] = [values, weights].map(|rows| {
                left.iter().map(|&problem| rows.as_chunks::<TASKS>().0[problem]).collect::<Vec<_>>()
            });
            let load = Load { shape, values: values.as_flattened(), weights: weights.as_flattened() };
            let problems = self.arch.dispatch(load).ok_or(InvalidProblem)?;
            let fits =
                self.search(&problems, left.iter().map(|problem| &parameters[problem * size..][..size]));
            for (problem, fit) in left.iter().zip(fits) {
                parameters[problem * size..][..size].copy_from_slice(&fit.parameters[..size]);
            }
        }
        Ok(())
    }

    /// The best fit from each problem's start and its rivals.
    fn search<'a>(&self, problems: &Problems, starts: impl Iterator<Item = &'a [f64]>) -> Vec<Fit> {
        let jobs: Vec<Job> =
            (0..problems.count).zip(starts).map(|(problem, start)| Job { problem, start }).collect();
        let mut fits = self.descend(problems, &jobs, &vec![Fit::NONE; problems.count]);

        let doubtful: Vec<usize> =
            (0..problems.count).filter(|&problem| fits[problem].loss >= self.settings.trusted).collect();
        let fine = Grid::shared(&self.shape, self.settings.zones);
        let mut jobs = Vec::new();
        let starts = self.arch.dispatch(Scan(&fine, &problems.select(&doubtful)));
        for (regions, block) in starts.chunks(fine.regions()).zip(doubtful.chunks(BLOCK)) {
            for (lane, &problem) in block.iter().enumerate() {
                // The grid knows only squared error, so under Huber's loss its own best point sets the bar.
                let least =
                    || regions.iter().map(|starts| starts.0[lane].error()).fold(f64::INFINITY, f64::min);
                let best = if self.shape.delta.is_finite() { least() } else { fits[problem].loss };
                let bar = 1.3 * best + self.settings.margin;
                let rivals = regions
                    .iter()
                    .map(|starts| starts.0[lane])
                    .enumerate()
                    .filter(|(_, start)| start.error() < bar);
                jobs.extend(rivals.map(|(region, start)| Job { problem, start: fine.point(region, start) }));
            }
        }
        let mut ends = self.descend(problems, &jobs, &fits).into_iter();
        let mut jobs = jobs.iter().peekable();
        let mut candidates = Vec::new();
        for problem in doubtful {
            candidates.clear();
            candidates.push(fits[problem]);
            while jobs.next_if(|job| job.problem == problem).is_some() {
                candidates.extend(ends.next());
            }
            fits[problem] = if self.settings.evolves {
                candidates.sort_by(Fit::order);
                candidates.dedup_by(|later, earlier| later.loss - earlier.loss < 1e-8);
                let tolerance = self.settings.tolerance.max(1e-12);
                self.arch.dispatch(Evolution { problems, problem, ends: &candidates, tolerance })
            } else {
                candidates.iter().copied().min_by(Fit::order).unwrap_or(Fit::NONE)
            };
        }
        fits
    }

    fn descend(&self, problems: &Problems, jobs: &[Job], known: &[Fit]) -> Vec<Fit> {
        let mut ends = vec![Fit::NONE; jobs.len()];
        Pool { problems, jobs, known, settings: &self.settings, ends: &mut ends }.descend(self.arch);
        ends
    }
}
