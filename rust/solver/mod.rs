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
mod search;
mod settings;
mod sprint;
mod step;

use pulp::Arch;

use crate::models::{Model, TASKS};
use grid::{Grid, Scan};
use loss::Shape;
use problems::{BLOCK, Load};
use search::Search;
pub use settings::Effort;
use settings::{COARSE, Settings};
use sprint::Sprint;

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
        Self { shape: Shape::new(model, huber_delta.unwrap_or(f64::INFINITY), terms_per_query), effort, arch }
    }

    /// How many problems to fit in one call: enough to fill the lanes, and few enough to stop at once.
    pub fn batch(&self) -> usize {
        if Settings::new(self.effort, &self.shape).sprints { 4096 } else { BLOCK }
    }

    /// Writes the best parameters for each run of `values` and `weights` to `parameters`.
    ///
    /// # Example
    /// A model's own predictions give its parameters back.
    /// ```
    /// use causalrun_core::models::{Graph, Model};
    /// use causalrun_core::solver::{Effort, Solver};
    ///
    /// let model = Model::new("noisy-or", Graph::Fork).unwrap();
    /// let solver = Solver::new(model, None, &[1; 11], Effort::Standard, pulp::Arch::new());
    /// let mut fitted = [0.0; 3];
    /// solver.fit(&model.predict(&[0.2, 0.6, 0.5]), &[1.0; 11], &mut fitted).unwrap();
    /// assert!((fitted[1] - 0.6).abs() < 1e-6);
    /// ```
    pub fn fit(&self, values: &[f64], weights: &[f64], parameters: &mut [f64]) -> Result<(), InvalidProblem> {
        let (shape, size, arch) = (&self.shape, self.shape.model.parameters.len(), self.arch);
        let (settings, coarse) = (Settings::new(self.effort, shape), Grid::shared(shape, COARSE));
        if !settings.sprints {
            let problems = arch.dispatch(Load { shape, values, weights }).ok_or(InvalidProblem)?;
            let starts = arch.dispatch(Scan(&coarse, &problems));
            let starts = starts.iter().flat_map(|block| block.0).map(|start| coarse.point(0, start));
            let fits = Search { problems: &problems, settings: &settings, arch }.run(starts);
            for (row, fit) in parameters.chunks_mut(size).zip(fits) {
                row.copy_from_slice(&fit.parameters[..size]);
            }
            return Ok(());
        }

        let sprint = Sprint { shape, grid: &coarse, values, weights, parameters, settings: &settings };
        let left = arch.dispatch(sprint).ok_or(InvalidProblem)?;
        let rows = [values, weights].map(|rows| rows.as_chunks::<TASKS>().0);
        let (sparse, full): (Vec<usize>, Vec<usize>) = left.into_iter().partition(|&problem| {
            self.effort == Effort::Standard
                && rows[1][problem].iter().filter(|&&weight| weight == 0.0).count() > 1
        });
        for (left, settings) in [(full, &settings), (sparse, &settings.widened())] {
            for left in left.chunks(256) {
                let [values, weights] =
                    rows.map(|rows| left.iter().map(|&problem| rows[problem]).collect::<Vec<_>>());
                let load = Load { shape, values: values.as_flattened(), weights: weights.as_flattened() };
                let problems = arch.dispatch(load).ok_or(InvalidProblem)?;
                let starts = left.iter().map(|problem| &parameters[problem * size..][..size]);
                for (problem, fit) in
                    left.iter().zip(Search { problems: &problems, settings, arch }.run(starts))
                {
                    parameters[problem * size..][..size].copy_from_slice(&fit.parameters[..size]);
                }
            }
        }
        Ok(())
    }
}
