//! Every measure of a cell, when each of its units is counted some number of times.

use std::sync::Arc;

use super::tally::{Answers, Tally};
use super::{Cell, Criterion, Plan, Table};
use crate::circuit::TooLarge;
use crate::lanes::{Float, Frames, LANES, Row};
use crate::solver::{Optima, Solver};

/// The measures of a fit. `won` is 1 for the best model.
pub const SCORES: [&str; 7] = ["mse", "mae", "r2", "loocv_r2", "aic", "bic", "won"];

/// A variance below this is rounding error.
const NO_VARIANCE: f64 = 1e-13;
/// The bounds on probabilities leave this much error in a perfect fit, so no fit counts as closer.
const LEAST_ERROR: f64 = 1e-10;
/// A model with more parameters must lead by this much to win.
const TIE: f64 = 1e-6;
/// How many rows of tallies a batch may hold. They are sized to stay in the L2 cache.
const BATCH_ROWS: usize = 4096;

/// A cell, prepared for measuring many times.
pub struct Measurer<'a> {
    pub cell: &'a Cell<'a>,
    pub plan: &'a Plan<'a>,
    answers: Answers,
    /// The tally that counts each unit once.
    once: Tally,
    /// Each model's solver, and its optima in each fold: for the whole cell, and then without each task.
    models: Vec<(Arc<Solver>, Vec<Optima>)>,
}

/// One model's fit to the draws of a tally.
#[derive(Clone, Default)]
struct Fit {
    parameters: Vec<Row<f64>>,
    scores: Vec<Row<f64>>,
    /// The prediction for each task, fitted and held out.
    profiles: [Vec<Row<f64>>; 2],
}

impl<'a> Measurer<'a> {
    pub fn new(cell: &'a Cell, plan: &'a Plan) -> Result<Self, TooLarge> {
        let answers = Answers::new(cell);
        let once = answers.tally(cell, plan, &[vec![1; cell.units()]]);
        let mut measurer = Self { cell, plan, answers, once, models: Vec::new() };
        let (mut weights, mut values) = (Vec::new(), Vec::new());
        for fold in 0..=plan.task_count() {
            let mut problem = [Vec::new(), Vec::new()];
            measurer.problem::<f64>(&measurer.once, fold, &mut problem);
            weights.extend(problem[0].iter().map(|row| row.get(0)));
            values.extend(problem[1].iter().map(|row| row.get(0)));
        }
        let queries: Vec<usize> = measurer.answers.distinct.iter().map(|answer| answer.0).collect();
        for solver in &plan.solvers {
            let huber = plan.huber_delta.map(|delta| solver.huber(delta, &queries).map(Arc::new));
            let solver = huber.unwrap_or_else(|| Ok(solver.clone()))?;
            let optima = solver.optima(&values, &weights).expect("a checked cell gives valid problems");
            measurer.models.push((solver, optima));
        }
        Ok(measurer)
    }

    /// How many draws to measure in one call.
    pub fn batch(&self) -> usize {
        LANES * (BATCH_ROWS / (self.answers.distinct.len() + 4 * self.plan.tasks.len())).clamp(1, 32)
    }

    /// The measures of the whole cell, and each model's profiles.
    pub fn whole(&self) -> (Table, Vec<f64>) {
        let tallies = std::slice::from_ref(&self.once);
        let fits: Vec<_> = self.models.iter().map(|model| self.fit(model, tallies, false)).collect();
        let profiles = fits.iter().flat_map(|fits| fits[0].profiles.iter().flatten()).map(|row| row.get(0));
        let profiles = profiles.collect();
        (self.tabulate(tallies, fits, 1), profiles)
    }

    /// The measures of each of `draws`, which say how often each unit counts.
    pub fn measure(&self, draws: &[Vec<u32>]) -> Table {
        self.plan.arch.dispatch(
            #[inline(always)]
            || {
                let (mut tallies, mut fits) = (Vec::new(), Vec::new());
                for draws in draws.chunks(LANES) {
                    tallies.push(self.answers.tally(self.cell, self.plan, draws));
                }
                for model in &self.models {
                    fits.push(self.fit(model, &tallies, true));
                }
                self.tabulate(&tallies, fits, draws.len())
            },
        )
    }

    /// The weights and values of a fold. Squared error needs only each query's mean; Huber's loss needs
    /// every distinct answer. A task that has all of the judgments is not held out.
    #[inline(always)]
    fn problem<T: Float>(&self, tally: &Tally, fold: usize, [weights, values]: &mut [Vec<Row<T>>; 2]) {
        let huber = self.plan.huber_delta.is_some();
        weights.clear();
        values.clear();
        for term in 0..if huber { tally.answers.len() } else { tally.counts.len() } {
            let (query, mut weight, value) = match huber.then(|| self.answers.distinct[term]) {
                Some((query, value)) => (query, tally.answers[term], Row::splat(value)),
                None => (term, tally.counts[term], tally.means[term]),
            };
            if 1 + self.plan.tasks[query] == fold {
                let lone = |lane: usize| tally.task_counts[fold - 1].get(lane) >= tally.total.get(lane);
                weight = Row::from_fn(|lane| if lone(lane) { weight.get(lane) } else { 0.0 });
            }
            weights.push(weight.cast());
            values.push(value.cast());
        }
    }

    /// Fits every fold of every tally, or else takes the fits of the whole cell as they are.
    #[inline(always)]
    fn fit(
        &self,
        (solver, optima): &(Arc<Solver>, Vec<Optima>),
        tallies: &[Tally],
        refits: bool,
    ) -> Vec<Fit> {
        let (model, size) = (solver.model(), solver.model().size());
        let (mut frames, mut fitted) =
            (solver.frames(tallies.len()), Frames::new(tallies.len(), size + model.distinct));
        let (mut fits, mut problem) = (vec![Fit::default(); tallies.len()], [Vec::new(), Vec::new()]);
        let folds = if refits && !self.plan.resample_folds { 1 } else { optima.len() };
        for (fold, optima) in optima[..folds].iter().enumerate() {
            if refits {
                for (frame, tally) in tallies.iter().enumerate() {
                    self.problem(tally, fold, &mut problem);
                    solver.pose(&problem[0], &problem[1], &mut frames[frame]);
                }
                solver.refit(&mut frames, optima, &mut fitted);
            } else {
                (0..LANES).for_each(|lane| fitted.write(lane, 0, optima.best()));
            }
            model.run(&mut fitted).expect("the loss, which is larger, was compiled");
            for (frame, (fit, tally)) in fits.iter_mut().zip(tallies).enumerate() {
                let (parameters, predictions) = fitted[frame].split_at(size);
                let predicted = |query: usize| predictions[model.columns[query]];
                if fold > 0 {
                    fit.profiles[1].push(self.of_task(tally, fold - 1, predicted));
                    continue;
                }
                fit.parameters = parameters.to_vec();
                if !refits {
                    fit.profiles[0] = (0..tally.task_means.len())
                        .map(|task| self.of_task(tally, task, predicted))
                        .collect();
                }
                let (mut squares, mut distance) = (tally.scatter, Row::splat(0.0));
                for (&(query, value), &weight) in self.answers.distinct.iter().zip(&tally.answers) {
                    let error = predicted(query) - Row::splat(value);
                    squares += weight * error * error;
                    distance += weight * Row::from_fn(|lane| error.get(lane).abs());
                }
                fit.scores = vec![squares / tally.total, distance / tally.total];
            }
        }
        for (fit, tally) in fits.iter_mut().zip(tallies) {
            let (n, k, mse) = (tally.total, Row::splat(size as f64), fit.scores[0]);
            let deviance = n * Row::from_fn(|lane| mse.get(lane).max(LEAST_ERROR).ln());
            let (r2, loocv_r2) =
                (explained(mse, tally.variance), cross_validated(&tally.task_means, &fit.profiles[1]));
            fit.scores.extend([
                r2,
                loocv_r2,
                deviance + k + k,
                deviance + k * Row::from_fn(|lane| n.get(lane).ln()),
            ]);
        }
        fits
    }

    /// The prediction for a task: that of each of its queries, in proportion to their judgments.
    #[inline(always)]
    fn of_task(&self, tally: &Tally, task: usize, predicted: impl Fn(usize) -> Row<f64>) -> Row<f64> {
        let (mut sum, mut first, count) = (Row::splat(0.0), None, tally.task_counts[task]);
        for query in (0..self.plan.tasks.len()).filter(|&query| self.plan.tasks[query] == task) {
            sum += tally.counts[query] * predicted(query);
            first = first.or(Some(query));
        }
        let (mean, first) = (sum / count, predicted(first.unwrap_or(0)));
        Row::from_fn(|lane| if count.get(lane) > 0.0 { mean.get(lane) } else { first.get(lane) })
    }

    /// `fits` has, for each model, a fit to each of `tallies`.
    fn tabulate(&self, tallies: &[Tally], mut fits: Vec<Vec<Fit>>, draws: usize) -> Table {
        let mut table = Vec::new();
        for (frame, tally) in tallies.iter().enumerate() {
            let winners: [_; LANES] = std::array::from_fn(|lane| self.winner(&fits, frame, lane));
            for (model, fits) in fits.iter_mut().enumerate() {
                fits[frame].scores.push(Row::from_fn(|lane| f64::from(winners[lane] == Some(model))));
            }
            let observed = tally.task_counts.iter().chain(&tally.task_means).chain([&tally.spearman]);
            let fitted =
                fits.iter().flat_map(|fits| fits[frame].parameters.iter().chain(&fits[frame].scores));
            for (column, row) in observed.chain(fitted).enumerate() {
                table.resize_with(table.len().max(column + 1), || Vec::with_capacity(draws));
                table[column].extend(&row.0[..LANES.min(draws - frame * LANES)]);
            }
        }
        table
    }

    /// Ties go to the model with fewer parameters. BIC stands in for an undefined LOOCV R².
    fn winner(&self, fits: &[Vec<Fit>], frame: usize, lane: usize) -> Option<usize> {
        let merit = |model: usize| {
            let [loocv_r2, aic, bic] = [3, 4, 5].map(|score| fits[model][frame].scores[score].get(lane));
            match self.plan.criterion {
                Criterion::Loocv if !loocv_r2.is_nan() => loocv_r2,
                Criterion::Aic => -aic,
                _ => -bic,
            }
        };
        let best = (0..fits.len()).map(merit).fold(f64::NEG_INFINITY, f64::max);
        (0..fits.len())
            .filter(|&model| merit(model) >= best - TIE)
            .min_by_key(|&model| fits[model][frame].parameters.len())
    }
}

/// R² of `predicted` over the `means` that are not NaN. NaN if there are no predictions.
#[inline(always)]
fn cross_validated(means: &[Row<f64>], predicted: &[Row<f64>]) -> Row<f64> {
    let answered = |mean: Row<f64>, amount: Row<f64>| {
        Row::from_fn(|lane| if mean.0[lane].is_nan() { 0.0 } else { amount.0[lane] })
    };
    let [mut count, mut sum, mut spread, mut missed] = [Row::splat(0.0); 4];
    for &mean in means {
        (count, sum) = (count + answered(mean, Row::splat(1.0)), sum + answered(mean, mean));
    }
    let centre = sum / count;
    // Without predictions there is no spread either, which leaves R² undefined.
    for (&mean, &predicted) in means.iter().zip(predicted) {
        spread += answered(mean, (mean - centre) * (mean - centre));
        missed += answered(mean, (mean - predicted) * (mean - predicted));
    }
    explained(missed, spread)
}

#[inline(always)]
fn explained(error: Row<f64>, variance: Row<f64>) -> Row<f64> {
    Row::from_fn(|lane| {
        if variance.0[lane] > NO_VARIANCE { 1.0 - error.0[lane] / variance.0[lane] } else { f64::NAN }
    })
}
