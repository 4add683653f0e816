//! Every measure of a cell, when each of its units is counted some number of times.

use super::ranks::{Ranking, levels};
use super::{Cell, Criterion, Plan};
use crate::models::{EVERY_QUERY, MOST_PARAMETERS, Model, TASKS};
use crate::solver::{Effort, Solver};

/// The measures that need no fit: three summaries, then the mean of each task.
#[rustfmt::skip]
pub const OBSERVED: [&str; 3 + TASKS] =
    ["ea", "mv_signed", "spearman", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI"];

/// The measures of one model. The first five are its parameters, and `won` is 1 for the best model.
#[rustfmt::skip]
pub const FITTED: [&str; MOST_PARAMETERS + 11] =
    ["0", "1", "2", "3", "4", "b", "m", "p", "bacs", "mse", "mae", "r2", "loocv_r2", "aic", "bic", "won"];
const LOOCV: usize = 12;
const AIC: usize = 13;
const BIC: usize = 14;
const WON: usize = 15;

/// A cell is fitted whole, and then without each task.
const FOLDS: usize = 1 + TASKS;
const QUERIES: usize = EVERY_QUERY.len();
/// A variance below this is rounding error.
const NO_VARIANCE: f64 = 1e-13;
/// The bounds on probabilities leave this much error in a perfect fit, so no fit counts as closer.
const LEAST_ERROR: f64 = 1e-10;
/// A model with more parameters must lead by this much to win.
const TIE: f64 = 1e-6;

/// A cell, prepared for measuring many times.
pub struct Measurer<'a> {
    pub cell: &'a Cell<'a>,
    pub plan: &'a Plan,
    ranking: Ranking,
    /// The distinct pairs of query and value, in order, and the pair of each row.
    answers: Vec<(usize, f64)>,
    answer_of: Vec<usize>,
}

/// One resample, added up.
struct Tally {
    /// The weight of each of the cell's distinct answers.
    answers: Vec<f64>,
    counts: [f64; QUERIES],
    sums: [f64; QUERIES],
    task_counts: [f64; TASKS],
    task_means: [f64; TASKS],
    scatter: f64,
    total: f64,
    variance: f64,
    spearman: f64,
}

impl<'a> Measurer<'a> {
    pub fn new(cell: &'a Cell, plan: &'a Plan) -> Self {
        let (level_of, values) = levels(cell.value);
        let keys = cell
            .query
            .iter()
            .zip(level_of)
            .map(|(&query, level)| (query as usize * values.len() + level) as f64);
        let (answer_of, keys) = levels(&keys.collect::<Vec<_>>());
        let answers =
            keys.iter().map(|&key| (key as usize / values.len(), values[key as usize % values.len()]));
        Self {
            cell,
            plan,
            ranking: Ranking::new(cell.value, cell.reference),
            answers: answers.collect(),
            answer_of,
        }
    }

    /// About how many numbers one resample takes in memory while it is measured.
    pub fn footprint(&self) -> usize {
        let terms = if self.plan.huber_delta.is_some() { self.answers.len() } else { QUERIES };
        self.cell.unit.len() + FOLDS * terms
    }

    /// A row of measures for each of `draws`, which say how often each unit counts.
    pub fn measure(&self, draws: &[&[u32]], effort: Effort, mut profiles: Option<&mut Vec<f64>>) -> Vec<f64> {
        let width = self.plan.width();
        let tallies: Vec<Tally> = draws.iter().map(|draw| self.tally(draw)).collect();
        let mut rows = vec![f64::NAN; draws.len() * width];
        for (index, model) in self.plan.models.iter().enumerate() {
            let parameters = self.fit(model, &tallies, effort);
            let predictions = model.predict(&parameters);
            let parameters = parameters.chunks(FOLDS * model.parameters.len());
            let folds = parameters.zip(predictions.chunks(FOLDS * model.queries().len()));
            for ((row, tally), (parameters, predictions)) in rows.chunks_mut(width).zip(&tallies).zip(folds) {
                let row = &mut row[OBSERVED.len() + index * FITTED.len()..][..FITTED.len()];
                let profile =
                    self.score(model, tally, &parameters[..model.parameters.len()], predictions, row);
                if let Some(profiles) = &mut profiles {
                    profiles.extend(profile.as_flattened());
                }
            }
        }
        for (row, tally) in rows.chunks_mut(width).zip(&tallies) {
            let (observed, fitted) = row.split_at_mut(OBSERVED.len());
            let [_, _, _, iv, v, vi, _, viii, ..] = tally.task_means;
            observed[..3].copy_from_slice(&[viii - vi, iv - v, tally.spearman]);
            observed[3..].copy_from_slice(&tally.task_means);
            self.mark_winner(fitted.as_chunks_mut().0);
        }
        rows
    }

    fn tally(&self, draw: &[u32]) -> Tally {
        let cell = self.cell;
        let mut answers = vec![0.0; self.answers.len()];
        let mut weights = vec![0.0; cell.unit.len()];
        let mut scatter = 0.0;
        for (row, weight) in weights.iter_mut().enumerate() {
            let times = f64::from(draw[cell.unit[row] as usize]);
            *weight = times * cell.count[row];
            answers[self.answer_of[row]] += *weight;
            scatter += times * cell.scatter[row];
        }
        let (mut counts, mut sums) = ([0.0; QUERIES], [0.0; QUERIES]);
        for (&(query, value), weight) in self.answers.iter().zip(&answers) {
            counts[query] += weight;
            sums[query] += weight * value;
        }
        let (task_counts, task_sums) = (by_task(counts), by_task(sums));
        let total: f64 = task_counts.iter().sum();
        let mean = task_sums.iter().sum::<f64>() / total;
        let squares =
            self.answers.iter().zip(&answers).map(|((_, value), weight)| weight * (value - mean).powi(2));
        let variance = (squares.sum::<f64>() + scatter) / total;
        let task_means = std::array::from_fn(|task| task_sums[task] / task_counts[task]);
        let spearman = self.ranking.spearman(&weights);
        Tally { answers, counts, sums, task_counts, task_means, scatter, total, variance, spearman }
    }

    /// The parameters for each fold of each tally.
    fn fit(&self, model: &Model, tallies: &[Tally], effort: Effort) -> Vec<f64> {
        let (queries, huber) = (model.queries(), self.plan.huber_delta.is_some());
        // Squared error needs only each query's mean. Huber's loss needs every distinct answer.
        let mut terms_per_query = vec![usize::from(!huber); queries.len()];
        if huber {
            self.answers.iter().for_each(|&(query, _)| terms_per_query[column(model, query)] += 1);
        }
        let tasks = queries.iter().zip(&terms_per_query).flat_map(|(query, &count)| vec![query.task; count]);
        let tasks: Vec<usize> = tasks.collect();

        let mut values = Vec::with_capacity(tallies.len() * FOLDS * tasks.len());
        let mut weights = Vec::with_capacity(values.capacity());
        for tally in tallies {
            let whole = values.len()..values.len() + tasks.len();
            if huber {
                values.extend(self.answers.iter().map(|answer| answer.1));
                weights.extend(&tally.answers);
            } else if queries.len() == TASKS {
                values.extend(tally.task_means.map(finite));
                weights.extend(tally.task_counts);
            } else {
                values.extend(tally.sums.iter().zip(tally.counts).map(|(sum, count)| finite(sum / count)));
                weights.extend(tally.counts);
            }
            for held_out in 0..TASKS {
                let first = values.len();
                values.extend_from_within(whole.clone());
                weights.extend_from_within(whole.clone());
                if tally.task_counts[held_out] < tally.total {
                    let terms = tasks.partition_point(|&task| task < held_out)
                        ..tasks.partition_point(|&task| task <= held_out);
                    weights[first..][terms].fill(0.0);
                }
            }
        }
        let mut parameters = vec![0.0; tallies.len() * FOLDS * model.parameters.len()];
        Solver::new(*model, self.plan.huber_delta, &terms_per_query, effort, self.plan.arch)
            .fit(&values, &weights, &mut parameters)
            .expect("a checked cell gives valid problems");
        parameters
    }

    /// Fills in one model's measures. Gives its prediction for each task, fitted and held out.
    fn score(
        &self,
        model: &Model,
        tally: &Tally,
        parameters: &[f64],
        folds: &[f64],
        row: &mut [f64],
    ) -> [[f64; TASKS]; 2] {
        let width = model.queries().len();
        let (mut squares, mut distance) = (tally.scatter, 0.0);
        for (&(query, value), weight) in self.answers.iter().zip(&tally.answers) {
            let error = folds[column(model, query)] - value;
            squares += weight * error * error;
            distance += weight * error.abs();
        }
        let [mut fitted, mut held_out] = [[0.0; TASKS]; 2];
        for (index, query) in EVERY_QUERY.iter().enumerate() {
            let share = match tally.task_counts[query.task] {
                0.0 => f64::from(query.asked == 0),
                count => tally.counts[index] / count,
            };
            fitted[query.task] += share * folds[column(model, index)];
            held_out[query.task] += share * folds[(1 + query.task) * width + column(model, index)];
        }

        let answered = || tally.task_means.iter().zip(held_out).filter(|(mean, _)| !mean.is_nan());
        let centre = answered().map(|(mean, _)| mean).sum::<f64>() / answered().count() as f64;
        let spread: f64 = answered().map(|(mean, _)| (mean - centre).powi(2)).sum();
        let missed: f64 = answered().map(|(mean, predicted)| (mean - predicted).powi(2)).sum();

        let (n, k) = (tally.total, parameters.len() as f64);
        let (mse, [b, m, p]) = (squares / n, model.summary(parameters));
        let deviance = n * mse.max(LEAST_ERROR).ln();
        let (r2, loocv_r2) = (explained(mse, tally.variance), explained(missed, spread));
        let measures =
            [b, m, p, m - b, mse, distance / n, r2, loocv_r2, deviance + 2.0 * k, deviance + n.ln() * k];
        row[..parameters.len()].copy_from_slice(parameters);
        row[MOST_PARAMETERS..WON].copy_from_slice(&measures);
        [fitted, held_out]
    }

    /// Ties go to the model with fewer parameters. BIC stands in for an undefined LOOCV R².
    fn mark_winner(&self, rows: &mut [[f64; FITTED.len()]]) {
        let merit = |index: usize| match self.plan.criterion {
            Criterion::Loocv if !rows[index][LOOCV].is_nan() => rows[index][LOOCV],
            Criterion::Aic => -rows[index][AIC],
            _ => -rows[index][BIC],
        };
        let best = (0..rows.len()).map(merit).fold(f64::NEG_INFINITY, f64::max);
        let winner = (0..rows.len())
            .filter(|&index| merit(index) >= best - TIE)
            .min_by_key(|&index| self.plan.models[index].parameters.len());
        for (index, row) in rows.iter_mut().enumerate() {
            row[WON] = f64::from(Some(index) == winner);
        }
    }
}

/// Where one of the 20 queries stands among those that `model` tells apart.
fn column(model: &Model, query: usize) -> usize {
    if model.queries().len() == TASKS { EVERY_QUERY[query].task } else { query }
}

fn by_task(amounts: [f64; QUERIES]) -> [f64; TASKS] {
    let mut tasks = [0.0; TASKS];
    EVERY_QUERY.iter().zip(amounts).for_each(|(query, amount)| tasks[query.task] += amount);
    tasks
}

/// A mean that the solver accepts. That of no judgments has no weight, so any number will do.
fn finite(mean: f64) -> f64 {
    mean.min(1.0)
}

fn explained(error: f64, variance: f64) -> f64 {
    if variance > NO_VARIANCE { 1.0 - error / variance } else { f64::NAN }
}
