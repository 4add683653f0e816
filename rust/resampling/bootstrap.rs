//! Resamples of a cell's units, drawn and measured a batch at a time, and the intervals that they give.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::Table;
use super::measures::Measurer;
use crate::lanes::Row;
use crate::tails::t_quantile;
use crate::workers::Progress;

const Z_95: f64 = 1.959963984540054;
const FEW_UNITS: usize = 7;
/// The tolerance for the folds of many resamples, as a share of the loss. Only their spread matters.
const ROUGH: f64 = 2e-3;
/// A measure gets an interval only if it is defined in this share of the resamples.
const LEAST_DEFINED: f64 = 0.9;

/// The measures of the resamples, in parts, or None if stopped. Each resample has a random stream of its
/// own, so neither threads nor batches change the result.
pub fn resample(measurer: &Measurer, progress: &Progress) -> Option<Vec<Table>> {
    let (units, resamples) = (measurer.cell.units(), measurer.plan.resamples);
    if units < 2 {
        progress.advance(resamples);
        return Some(Vec::new());
    }
    let draw = |resample: usize, times: &mut [u32]| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(measurer.cell.seed.wrapping_add(resample as u64));
        (0..units).for_each(|_| times[random.random_range(0..units as u32) as usize] += 1);
    };
    if units > FEW_UNITS {
        return in_batches(measurer, resamples, progress, |batch| {
            progress.advance(batch.len());
            measurer.measure(batch, draw, ROUGH)
        });
    }
    // Few units allow few different resamples (35 for four), so each is measured once.
    let mut occurrences = BTreeMap::<_, usize>::new();
    for resample in 0..resamples {
        let mut times = [0; FEW_UNITS];
        draw(resample, &mut times);
        *occurrences.entry(times).or_default() += 1;
    }
    let (draws, counts): (Vec<_>, Vec<_>) = occurrences.into_iter().unzip();
    in_batches(measurer, draws.len(), progress, |batch| {
        let table =
            measurer.measure(batch.clone(), |at, times| times.copy_from_slice(&draws[at][..units]), 0.0);
        let counts = &counts[batch];
        progress.advance(counts.iter().sum());
        let repeat = |column: &Vec<f64>| {
            let mut repeated = Vec::with_capacity(resamples);
            column
                .iter()
                .zip(counts)
                .for_each(|(&value, &count)| repeated.extend(std::iter::repeat_n(value, count)));
            repeated
        };
        table.iter().map(repeat).collect()
    })
}

/// The measures of the cell without each unit, in parts, or None if stopped. A lone unit is not left out.
pub fn leave_each_out(measurer: &Measurer, progress: &Progress) -> Option<Vec<Table>> {
    let units = measurer.cell.units();
    let without = |left_out: usize, times: &mut [u32]| {
        times.fill(1);
        times[left_out] = u32::from(units == 1);
    };
    in_batches(measurer, units, progress, |batch| measurer.measure(batch, without, 0.0))
}

fn in_batches(
    measurer: &Measurer,
    count: usize,
    progress: &Progress,
    measure: impl Fn(Range<usize>) -> Table + Sync,
) -> Option<Vec<Table>> {
    let size = measurer.batch();
    let batch =
        |batch: usize| (!progress.stopped()).then(|| measure(batch * size..count.min((batch + 1) * size)));
    (0..count.div_ceil(size)).into_par_iter().map(batch).collect()
}

/// How to turn a measure's resamples into its 95% interval.
///
/// Unless percentiles are asked for, the interval is symmetric: it reaches as far as 95% of the resamples
/// do, stretched as Student's t stretches the normal interval for a mean of as many values as there are units.
pub struct Intervals {
    stretch: Option<f64>,
}

impl Intervals {
    pub fn new(units: usize, percentiles: bool) -> Self {
        let n = units as f64;
        Self { stretch: (!percentiles).then(|| (n / (n - 1.0)).sqrt() * t_quantile(0.975, n - 1.0) / Z_95) }
    }

    /// From a measure's value and its resamples: the value, the interval's ends, and the resamples' mean.
    pub fn of(&self, mut column: Vec<f64>) -> [f64; 4] {
        let (value, resamples) = (column.swap_remove(0), column.len());
        let mut sum = total(&column);
        if sum.is_nan() {
            column.retain(|resample| !resample.is_nan());
            sum = total(&column);
        }
        if value.is_nan() || column.is_empty() || (column.len() as f64) < LEAST_DEFINED * resamples as f64 {
            return [value, f64::NAN, f64::NAN, f64::NAN];
        }
        let mean = sum / column.len() as f64;
        let last = (column.len() - 1) as f64;
        let place = |share: f64| (share * last).round() as usize;
        let Some(stretch) = self.stretch else {
            let [low, high] =
                [0.025, 0.975].map(|share| *column.select_nth_unstable_by(place(share), f64::total_cmp).1);
            return [value, low, high, mean];
        };
        // Numbers that are not negative have the order of their bits, which compare faster.
        let mut distances: Vec<u64> =
            column.into_iter().map(|resample| (resample - value).abs().to_bits()).collect();
        let reach = stretch * f64::from_bits(*distances.select_nth_unstable(place(0.95)).1);
        [value, value - reach, value + reach, mean]
    }
}

/// The sum, in an order that vectors can follow.
fn total(values: &[f64]) -> f64 {
    let (rows, rest) = values.as_chunks();
    rows.iter().fold(Row::splat(0.0), |sum, &row| sum + Row(row)).0.iter().chain(rest).sum()
}
