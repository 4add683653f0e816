//! Adds up a cell's judgments, with each unit counted some number of times: a draw in each lane.

use super::ranks::Ranking;
use super::{Cell, Plan};
use crate::lanes::Row;

/// `count` judgments of one query in one unit.
#[derive(Clone, Copy)]
pub struct Answer {
    pub unit: usize,
    pub value: f64,
    pub count: f64,
}

/// A cell, prepared for adding up many times.
pub struct Answers {
    /// For each query, its answers in order of value.
    pub by_query: Vec<Vec<Answer>>,
    /// The mean of all, and for each unit the squared distances of its judgments from that mean, and from
    /// the means of their own rows.
    centre: f64,
    squares: Vec<[f64; 2]>,
    ranking: Ranking,
}

pub struct Tally {
    /// How often each unit counts.
    pub times: Vec<Row<f64>>,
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

impl Tally {
    #[inline(always)]
    pub fn weight(&self, answer: &Answer) -> Row<f64> {
        self.times[answer.unit] * Row::splat(answer.count)
    }
}

impl Answers {
    pub fn new(cell: &Cell, queries: usize) -> Self {
        let sum: f64 = cell.value.iter().zip(cell.count).map(|(value, count)| value * count).sum();
        let centre = sum / cell.count.iter().sum::<f64>();
        let (mut by_query, mut squares) = (vec![Vec::new(); queries], vec![[0.0; 2]; cell.units()]);
        for row in 0..cell.unit.len() {
            let (unit, value, count) = (cell.unit[row] as usize, cell.value[row], cell.count[row]);
            by_query[cell.query[row] as usize].push(Answer { unit, value, count });
            squares[unit][0] += cell.scatter[row] + count * (value - centre).powi(2);
            squares[unit][1] += cell.scatter[row];
        }
        by_query.iter_mut().for_each(|answers| answers.sort_by(|a, b| a.value.total_cmp(&b.value)));
        Self {
            by_query,
            centre,
            squares,
            ranking: Ranking::new(cell.unit, cell.count, cell.value, cell.reference),
        }
    }

    /// `times` says how often each unit counts.
    #[inline(always)]
    pub fn tally(&self, plan: &Plan, times: Vec<Row<f64>>) -> Tally {
        let zero = Row::splat(0.0);
        let (mut counts, mut means) = (vec![zero; plan.tasks.len()], vec![zero; plan.tasks.len()]);
        let (mut task_counts, mut task_means) =
            (vec![zero; plan.task_count()], vec![zero; plan.task_count()]);
        let [mut total, mut grand, mut squares, mut scatter] = [zero; 4];
        for (query, (answers, &task)) in self.by_query.iter().zip(&plan.tasks).enumerate() {
            let (mut count, mut sum) = (zero, zero);
            for answer in answers {
                count += times[answer.unit] * Row::splat(answer.count);
                sum += times[answer.unit] * Row::splat(answer.count * answer.value);
            }
            (counts[query], means[query]) =
                (count, Row::from_fn(|lane| (sum.0[lane] / count.0[lane]).min(1.0)));
            task_counts[task] += count;
            task_means[task] += sum;
            (total, grand) = (total + count, grand + sum);
        }
        for (mean, &count) in task_means.iter_mut().zip(&task_counts) {
            *mean = *mean / count;
        }
        for (&times, &[about_centre, within]) in times.iter().zip(&self.squares) {
            squares += times * Row::splat(about_centre);
            scatter += times * Row::splat(within);
        }
        let drift = grand / total - Row::splat(self.centre);
        let (variance, spearman) = (squares / total - drift * drift, self.ranking.spearman(&times));
        Tally { times, counts, means, task_counts, task_means, total, scatter, variance, spearman }
    }
}
