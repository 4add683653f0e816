//! Every measure of a cell, when each of its units is counted some number of times.

use std::ops::Range;
use std::sync::Arc;

use super::tally::{Answers, Tally};
use super::{Cell, Criterion, Plan, Table};
use crate::circuit::TooLarge;
use crate::lanes::{Frames, LANES, Row, vectorised};
use crate::solver::{Optima, Resamples, Solver};

/// The measures of a fit. `won` is 1 for the best model.
pub const SCORES: [&str; 7] = ["mse", "mae", "r2", "loocv_r2", "aic", "bic", "won"];

/// The fit of a whole draw ends when its next step promises less than this.
const CLOSE: f64 = 1e-8;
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
    /// For each value to fit: its query, and under Huber's loss which of that query's answers have it.
    given: Vec<(usize, Option<Range<usize>>)>,
    /// For each task: its queries, and its places among the values to fit.
    members: Vec<Vec<usize>>,
    held_out: Vec<Vec<usize>>,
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
        let answers = Answers::new(cell, plan.tasks.len());
        let once = answers.tally(plan, vec![Row::splat(1.0); cell.units()]);
        // Squared error needs only each query's mean, and Huber's loss each of its distinct values.
        let mut given = Vec::new();
        for (query, answers) in answers.by_query.iter().enumerate() {
            let mut end = 0;
            for run in answers.chunk_by(|a, b| a.value == b.value).filter(|_| plan.huber_delta.is_some()) {
                given.push((query, Some(end..end + run.len())));
                end += run.len();
            }
            given.extend(plan.huber_delta.is_none().then_some((query, None)));
        }
        let queries: Vec<usize> = given.iter().map(|entry| entry.0).collect();
        let by_task = |queries: &[usize]| {
            let mut places = vec![Vec::new(); plan.task_count()];
            queries.iter().enumerate().for_each(|(place, &query)| places[plan.tasks[query]].push(place));
            places
        };
        let (members, held_out) = (by_task(&Vec::from_iter(0..plan.tasks.len())), by_task(&queries));
        let mut measurer = Self { cell, plan, answers, once, given, members, held_out, models: Vec::new() };

        let whole =
            (0..queries.len()).map(|place| measurer.given(&measurer.once, place).map(|row| row.get(0)));
        let (weights, values): (Vec<f64>, Vec<f64>) = whole.map(<(f64, f64)>::from).unzip();
        let (mut weights, values) =
            (weights.repeat(1 + plan.task_count()), values.repeat(1 + plan.task_count()));
        for (task, fold) in weights.chunks_mut(queries.len()).skip(1).enumerate() {
            // A task that has all of the judgments is not held out.
            if measurer.once.task_counts[task].get(0) < measurer.once.total.get(0) {
                measurer.held_out[task].iter().for_each(|&place| fold[place] = 0.0);
            }
        }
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
        LANES * (BATCH_ROWS / (self.cell.units() + 6 * self.given.len())).clamp(1, 32)
    }

    /// The measures of the whole cell, and each model's profiles.
    pub fn whole(&self) -> (Table, Vec<f64>) {
        let tallies = std::slice::from_ref(&self.once);
        let fits: Vec<_> = self.models.iter().map(|model| self.fit(model, tallies, None)).collect();
        let profiles = fits.iter().flat_map(|fits| fits[0].profiles.iter().flatten()).map(|row| row.get(0));
        let profiles = profiles.collect();
        (self.tabulate(tallies, fits, 1), profiles)
    }

    /// The measures of some `draws`. `draw` counts each unit of one. A fold's fit ends when its next step
    /// promises less than the share `tolerance` of the loss, though never less than `CLOSE`.
    pub fn measure(&self, draws: Range<usize>, draw: impl Fn(usize, &mut [u32]), tolerance: f64) -> Table {
        let mut counted = vec![0; self.cell.units()];
        let mut frames = vec![vec![Row::splat(1.0); counted.len()]; draws.len().div_ceil(LANES)];
        for (at, index) in draws.clone().enumerate() {
            counted.fill(0);
            draw(index, &mut counted);
            frames[at / LANES]
                .iter_mut()
                .zip(&counted)
                .for_each(|(row, &times)| row.set(at % LANES, times.into()));
        }
        self.measure_frames(frames, draws.len(), tolerance)
    }

    fn measure_frames(&self, frames: Vec<Vec<Row<f64>>>, draws: usize, tolerance: f64) -> Table {
        vectorised(
            self.plan.arch,
            #[inline(always)]
            || {
                let (mut tallies, mut fits) = (Vec::with_capacity(frames.len()), Vec::new());
                for times in frames {
                    tallies.push(self.answers.tally(self.plan, times));
                }
                for model in &self.models {
                    fits.push(self.fit(model, &tallies, Some(tolerance)));
                }
                self.tabulate(&tallies, fits, draws)
            },
        )
    }

    /// A weight and a value to fit.
    #[inline(always)]
    fn given(&self, tally: &Tally, place: usize) -> [Row<f64>; 2] {
        let (query, run) = &self.given[place];
        let Some(run) = run else { return [tally.counts[*query], tally.means[*query]] };
        let (answers, mut weight) = (&self.answers.by_query[*query][run.clone()], Row::splat(0.0));
        for answer in answers {
            weight += tally.weight(answer);
        }
        [weight, Row::splat(answers[0].value)]
    }

    /// Fits every fold of every tally, or with no `tolerance` takes the fits of the whole cell as they are.
    #[inline(always)]
    fn fit(
        &self,
        (solver, optima): &(Arc<Solver>, Vec<Optima>),
        tallies: &[Tally],
        tolerance: Option<f64>,
    ) -> Vec<Fit> {
        let (model, size) = (solver.model(), solver.model().size());
        let mut resamples = Resamples::new(solver, &optima[0], tallies.len());
        let mut fitted = Frames::new(tallies.len(), size + model.distinct);
        let mut fits = vec![Fit::default(); tallies.len()];
        fits.iter_mut().for_each(|fit| fit.profiles[1].reserve(optima.len()));
        let folds = if tolerance.is_some() && !self.plan.resample_folds { 1 } else { optima.len() };
        for (fold, optima) in optima[..folds].iter().enumerate() {
            match (tolerance, fold) {
                (None, _) => (0..LANES).for_each(|lane| fitted.write(lane, 0, optima.best())),
                (Some(_), 0) => {
                    for (frame, tally) in tallies.iter().enumerate() {
                        resamples.pose(
                            frame,
                            #[inline(always)]
                            |place| self.given(tally, place),
                        );
                    }
                    resamples.fit(CLOSE, &mut fitted);
                }
                (Some(tolerance), _) => {
                    let tolerance = (tolerance * optima.loss).clamp(CLOSE, 1e-5);
                    resamples.fit_without(&self.held_out[fold - 1], optima, tolerance, &mut fitted);
                }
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
                if tolerance.is_none() {
                    fit.profiles[0] = (0..tally.task_means.len())
                        .map(|task| self.of_task(tally, task, predicted))
                        .collect();
                }
                let (mut squares, mut distance) = (tally.scatter, Row::splat(0.0));
                for (query, answers) in self.answers.by_query.iter().enumerate() {
                    let (predicted, mut sums) = (predicted(query), [Row::splat(0.0); 2]);
                    for answer in answers {
                        let (weight, error) = (tally.weight(answer), predicted - Row::splat(answer.value));
                        sums[0] += weight * error * error;
                        sums[1] += weight * Row::from_fn(|lane| error.get(lane).abs());
                    }
                    (squares, distance) = (squares + sums[0], distance + sums[1]);
                }
                fit.scores.reserve(SCORES.len());
                fit.scores.extend([squares / tally.total, distance / tally.total]);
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
        let (mut sum, count) = (Row::splat(0.0), tally.task_counts[task]);
        for &query in &self.members[task] {
            sum += tally.counts[query] * predicted(query);
        }
        let (mean, first) = (sum / count, predicted(self.members[task][0]));
        Row::from_fn(|lane| if count.get(lane) > 0.0 { mean.get(lane) } else { first.get(lane) })
    }

    /// `fits` has, for each model, a fit to each of `tallies`.
    #[inline(always)]
    fn tabulate(&self, tallies: &[Tally], mut fits: Vec<Vec<Fit>>, draws: usize) -> Table {
        for frame in 0..tallies.len() {
            let winners: [_; LANES] = std::array::from_fn(|lane| self.winner(&fits, frame, lane));
            for (model, fits) in fits.iter_mut().enumerate() {
                fits[frame].scores.push(Row::from_fn(|lane| f64::from(winners[lane] == Some(model))));
            }
        }
        let mut table = Vec::new();
        let mut add = |count: usize, rows: &dyn Fn(usize, usize) -> Row<f64>| {
            for at in 0..count {
                let mut column = Vec::with_capacity(tallies.len() * LANES);
                (0..tallies.len()).for_each(|frame| column.extend(rows(frame, at).0));
                column.truncate(draws);
                table.push(column);
            }
        };
        add(self.members.len(), &|frame, task| tallies[frame].task_counts[task]);
        add(self.members.len(), &|frame, task| tallies[frame].task_means[task]);
        add(1, &|frame, _| tallies[frame].spearman);
        for fits in &fits {
            add(fits[0].parameters.len(), &|frame, k| fits[frame].parameters[k]);
            add(SCORES.len(), &|frame, score| fits[frame].scores[score]);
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
