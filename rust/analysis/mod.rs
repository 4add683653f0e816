//! A cell's measures, and their intervals from resampling its units.

mod measures;
mod ranks;
mod resampling;

use pulp::Arch;
use rayon::prelude::*;

use crate::models::Model;
use crate::solver::Effort;
use crate::workers::Progress;
use measures::Measurer;
pub use measures::{FITTED, OBSERVED};

/// The judgments of one agent in one condition. A row stands for `count` judgments of one query in one unit.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// The independent unit that each row belongs to, numbered from 0 with no gaps.
    pub unit: &'a [u32],
    /// Each row's place in [`crate::models::EVERY_QUERY`].
    pub query: &'a [u32],
    /// The mean of the row's judgments, from 0 to 1.
    pub value: &'a [f64],
    /// How many judgments the row stands for.
    pub count: &'a [f64],
    /// The sum of their squared distances from `value`.
    pub scatter: &'a [f64],
    /// What to correlate `value` with, or NaN.
    pub reference: &'a [f64],
    /// Starts the cell's own random streams.
    pub seed: u64,
}

impl Cell<'_> {
    fn units(&self) -> usize {
        self.unit.iter().max().map_or(0, |&last| last as usize + 1)
    }
}

/// What decides between models.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Criterion {
    /// The highest R² on held-out tasks.
    Loocv,
    /// The lowest AIC.
    Aic,
    /// The lowest BIC.
    Bic,
}

/// How to analyse every cell.
pub struct Plan {
    /// The models to fit and compare.
    pub models: Vec<Model>,
    /// Where Huber's loss turns linear. None for squared error.
    pub huber_delta: Option<f64>,
    /// What decides between the models.
    pub criterion: Criterion,
    /// How many resamples of each cell to draw.
    pub resamples: usize,
    /// Whether intervals are plain percentiles, uncorrected for the number of units.
    pub percentiles: bool,
    /// The instruction set.
    pub arch: Arch,
}

impl Plan {
    /// How many measures a cell has: [`OBSERVED`], then [`FITTED`] for each model.
    pub fn width(&self) -> usize {
        OBSERVED.len() + FITTED.len() * self.models.len()
    }
}

/// One cell's results. NaN marks what is undefined.
pub struct Estimates {
    /// For each measure: its value, both ends of its 95% interval, and its mean over the resamples.
    pub measures: Vec<[f64; 4]>,
    /// For each model: its prediction for each task, then its prediction with that task held out.
    pub profiles: Vec<f64>,
}

/// Every measure of every cell, with intervals. Counts a step for each cell and each resample.
pub fn estimate(cells: &[Cell], plan: &Plan, progress: &Progress) -> Vec<Estimates> {
    let estimate = |cell: &Cell| {
        let measurer = (!progress.stopped()).then(|| Measurer::new(cell, plan))?;
        let mut profiles = Vec::new();
        let whole = measurer.measure(&[&vec![1; cell.units()]], Effort::Thorough, Some(&mut profiles));
        progress.advance(1);
        let resampled = resampling::bootstrap(&measurer, progress)?;
        let measures = resampling::intervals(&whole, &resampled, cell.units(), plan.percentiles);
        Some(Estimates { measures, profiles })
    };
    cells.par_iter().with_max_len(1).map(estimate).while_some().collect()
}

/// For each cell, every measure of the whole cell and then of the cell without each unit in turn.
/// Counts a step for each cell.
pub fn jackknife(cells: &[Cell], plan: &Plan, progress: &Progress) -> Vec<Vec<f64>> {
    let leave_out = |cell: &Cell| {
        let measurer = (!progress.stopped()).then(|| Measurer::new(cell, plan))?;
        let mut measures = measurer.measure(&[&vec![1; cell.units()]], Effort::Thorough, None);
        measures.extend(resampling::leave_each_out(&measurer, progress)?);
        progress.advance(1);
        Some(measures)
    };
    cells.par_iter().with_max_len(1).map(leave_out).while_some().collect()
}
