//! Adds up a cell's judgments, with each unit counted some number of times: a draw in each lane.

use super::ranks::{Ranking, levels};
use super::{Cell, Plan};
use crate::lanes::Row;

/// A cell, prepared for adding up many times.
pub struct Answers {
    /// The distinct pairs of query and value, in order.
    pub distinct: Vec<(usize, f64)>,
    /// The pair of each row.
    of_row: Vec<usize>,
    ranking: Ranking,
}

pub struct Tally {
    /// The weight of each of the cell's distinct answers.
    pub answers: Vec<Row<f64>>,
    /// For each query. The mean of no judgments has no weight, so any number will do.
    pub counts: Vec<Row<f64>>,
    pub means: Vec<Row<f64>>,
    /// For each task. The mean of no judgments is NaN.
    pub task_counts: Vec<Row<f64>>,
    pub task_means: Vec<Row<f64>>,
    pub total: Row<f64>,
    pub scatter: Row<f64>,
    pub variance: Row<f64>,
    pub spearman: Row<f64>,
}

impl Answers {
    pub fn new(cell: &Cell) -> Self {
        let (level_of, values) = levels(cell.value);
        let key = |(&query, level): (&u32, usize)| (query as usize * values.len() + level) as f64;
        let (of_row, keys) = levels(&cell.query.iter().zip(level_of).map(key).collect::<Vec<_>>());
        let pair = |&key: &f64| (key as usize / values.len(), values[key as usize % values.len()]);
        Self {
            distinct: keys.iter().map(pair).collect(),
            of_row,
            ranking: Ranking::new(cell.value, cell.reference),
        }
    }

    /// Each of `draws` says how often each unit counts. Spare lanes repeat the last.
    #[inline(always)]
    pub fn tally(&self, cell: &Cell, plan: &Plan, draws: &[Vec<u32>]) -> Tally {
        let zero = Row::splat(0.0);
        let times = |unit: usize| Row::from_fn(|lane| f64::from(draws[lane.min(draws.len() - 1)][unit]));
        let times: Vec<Row<f64>> = (0..draws[0].len()).map(times).collect();
        let (mut weights, mut scatter) = (Vec::with_capacity(cell.unit.len()), zero);
        let mut answers = vec![zero; self.distinct.len()];
        for (row, &unit) in cell.unit.iter().enumerate() {
            weights.push(times[unit as usize] * Row::splat(cell.count[row]));
            answers[self.of_row[row]] += weights[row];
            scatter += times[unit as usize] * Row::splat(cell.scatter[row]);
        }

        let (mut counts, mut means) = (vec![zero; plan.tasks.len()], vec![zero; plan.tasks.len()]);
        for (&(query, value), &weight) in self.distinct.iter().zip(&answers) {
            counts[query] += weight;
            means[query] += weight * Row::splat(value);
        }
        let (mut task_counts, mut task_means) =
            (vec![zero; plan.task_count()], vec![zero; plan.task_count()]);
        let (mut total, mut sum) = (zero, zero);
        for (query, &task) in plan.tasks.iter().enumerate() {
            task_counts[task] += counts[query];
            task_means[task] += means[query];
            (total, sum) = (total + counts[query], sum + means[query]);
            means[query] = Row::from_fn(|lane| (means[query].get(lane) / counts[query].get(lane)).min(1.0));
        }
        for (mean, &count) in task_means.iter_mut().zip(&task_counts) {
            *mean = *mean / count;
        }

        let (mean, mut squares) = (sum / total, scatter);
        for (&(_, value), &weight) in self.distinct.iter().zip(&answers) {
            squares += weight * (Row::splat(value) - mean) * (Row::splat(value) - mean);
        }
        let (variance, spearman) = (squares / total, self.ranking.spearman(&weights));
        Tally { answers, counts, means, task_counts, task_means, total, scatter, variance, spearman }
    }
}
