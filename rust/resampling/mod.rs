//! A cell's measures, and their intervals from resampling its units.

mod bootstrap;
mod measures;
mod ranks;
mod tally;

use std::sync::Arc;

use pulp::Arch;
use rayon::prelude::*;

use crate::circuit::TooLarge;
use crate::solver::Solver;
use crate::workers::Progress;
use bootstrap::Draws;
use measures::Measurer;
pub use measures::SCORES;

/// The judgments of one agent in one condition. A row stands for `count` judgments of one query in one unit.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// The independent unit that each row belongs to, numbered from 0 with no gaps.
    pub unit: &'a [u32],
    /// Each row's query.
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

/// Measures, each with a number for the whole cell and then for each different draw of its units. NaN marks what is
/// undefined. In order: each task's count, each task's mean, Spearman's correlation, then for each model its
/// parameters and its [`SCORES`], and last the caller's own.
pub type Table = Vec<Vec<f64>>;

/// The caller's own measures, from the place of a cell and its table.
pub type Extension<'a> = &'a (dyn Fn(usize, &Table) -> Table + Sync);

/// How to analyse every cell.
pub struct Plan<'a> {
    /// For each model to fit and compare, its solver of squared error. All have the same queries.
    pub solvers: Vec<Arc<Solver>>,
    /// The task of each query, numbered from 0 with no gaps. A fold holds out one task.
    pub tasks: Vec<usize>,
    /// Adds the caller's own measures.
    pub extend: Extension<'a>,
    /// Where Huber's loss turns linear. None for squared error.
    pub huber_delta: Option<f64>,
    /// What decides between the models.
    pub criterion: Criterion,
    /// How many resamples of each cell to draw.
    pub resamples: usize,
    /// Whether each draw is also fitted without each task. If not, it has no LOOCV R².
    pub resample_folds: bool,
    /// Whether intervals are plain percentiles, uncorrected for the number of units.
    pub percentiles: bool,
    /// The instruction set.
    pub arch: Arch,
}

impl Plan<'_> {
    fn task_count(&self) -> usize {
        self.tasks.iter().max().map_or(0, |last| last + 1)
    }
}

/// One cell's results.
pub struct Estimates {
    /// For each measure of a [`Table`] but the counts: its value, both ends of its 95% interval, and its
    /// mean over the resamples.
    pub measures: Vec<[f64; 4]>,
    /// For each model: its prediction for each task, then its prediction with that task held out.
    pub profiles: Vec<f64>,
}

/// Every measure of every cell, with intervals. Counts a step for each cell and each resample.
pub fn estimate(cells: &[Cell], plan: &Plan, progress: &Progress) -> Result<Vec<Estimates>, TooLarge> {
    each_cell(cells, plan, progress, bootstrap::resample, |cell, table, occurrences, profiles| {
        let intervals = bootstrap::Intervals::new(cell.units(), plan.percentiles);
        let measures =
            table.into_iter().skip(plan.task_count()).map(|column| intervals.of(column, occurrences));
        Estimates { measures: measures.collect(), profiles }
    })
}

/// For each cell, every measure of the whole cell and then of the cell without each unit in turn.
/// Counts a step for each cell.
pub fn jackknife(cells: &[Cell], plan: &Plan, progress: &Progress) -> Result<Vec<Table>, TooLarge> {
    each_cell(cells, plan, progress, bootstrap::leave_each_out, |_, table, _, _| table)
}

/// Measures each cell whole and as `draw` has it, and summarises the table, how often each draw came up,
/// and the profiles.
fn each_cell<T: Send>(
    cells: &[Cell],
    plan: &Plan,
    progress: &Progress,
    draw: fn(&Measurer, &Progress) -> Option<Draws>,
    summarise: impl Fn(&Cell, Table, Option<&[usize]>, Vec<f64>) -> T + Sync,
) -> Result<Vec<T>, TooLarge> {
    let measure = |(index, cell): (usize, &Cell)| {
        let measurer = (!progress.stopped()).then(|| Measurer::new(cell, plan))?;
        let results = measurer.map(|measurer| {
            let (mut table, profiles) = measurer.whole();
            progress.advance(1);
            let Draws { parts, occurrences } = draw(&measurer, progress)?;
            for (index, column) in table.iter_mut().enumerate() {
                column.reserve(parts.iter().map(|part| part[index].len()).sum());
                parts.iter().for_each(|part| column.extend(&part[index]));
            }
            drop(parts);
            table.extend((plan.extend)(index, &table));
            Some(summarise(cell, table, occurrences.as_deref(), profiles))
        });
        results.transpose()
    };
    cells.par_iter().enumerate().with_max_len(1).map(measure).while_some().collect()
}
