//! Resamples of a cell's units, drawn and measured a batch at a time, and the intervals that they give.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::measures::Measurer;
use crate::solver::Effort;
use crate::tails::t_quantile;
use crate::workers::Progress;

const Z_95: f64 = 1.959963984540054;
/// How many numbers a batch may hold. It is sized to stay in the L2 cache.
const BATCH_FOOTPRINT: usize = 40_000;
/// A measure gets an interval only if it is defined in this share of the resamples.
const LEAST_DEFINED: f64 = 0.9;

/// A row of measures for each resample, or None if stopped. Each resample has a random stream of its
/// own, so neither threads nor batches change the result.
pub fn bootstrap(measurer: &Measurer, progress: &Progress) -> Option<Vec<f64>> {
    let (units, resamples, width) = (measurer.cell.units(), measurer.plan.resamples, measurer.plan.width());
    if units < 2 {
        progress.advance(resamples);
        return Some(Vec::new());
    }
    let draw = |resample: usize| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(measurer.cell.seed.wrapping_add(resample as u64));
        let mut times = vec![0; units];
        (0..units).for_each(|_| times[random.random_range(0..units as u32) as usize] += 1);
        times
    };
    if units > 7 {
        return in_batches(measurer, resamples, progress, |batch| {
            progress.advance(batch.len());
            batch.map(draw).collect()
        });
    }
    // Few units allow few different resamples (35 for four), so each is measured once.
    let mut occurrences = BTreeMap::<_, usize>::new();
    (0..resamples).for_each(|resample| *occurrences.entry(draw(resample)).or_default() += 1);
    let (draws, counts): (Vec<_>, Vec<_>) = occurrences.into_iter().unzip();
    let rows = in_batches(measurer, draws.len(), progress, |batch| {
        progress.advance(counts[batch.clone()].iter().sum());
        draws[batch].to_vec()
    })?;
    Some(rows.chunks(width).zip(counts).map(|(row, count)| row.repeat(count)).collect::<Vec<_>>().concat())
}

/// A row of measures for the cell without each unit, or None if stopped.
pub fn leave_each_out(measurer: &Measurer, progress: &Progress) -> Option<Vec<f64>> {
    let units = measurer.cell.units();
    if units < 2 {
        return Some(vec![f64::NAN; units * measurer.plan.width()]);
    }
    in_batches(measurer, units, progress, |batch| {
        batch.map(|left_out| (0..units).map(|unit| u32::from(unit != left_out)).collect()).collect()
    })
}

fn in_batches(
    measurer: &Measurer,
    count: usize,
    progress: &Progress,
    draws: impl Fn(Range<usize>) -> Vec<Vec<u32>> + Sync,
) -> Option<Vec<f64>> {
    let size = (BATCH_FOOTPRINT / measurer.footprint()).max(1);
    let batches = (0..count.div_ceil(size)).into_par_iter().map(|batch| {
        let draws = (!progress.stopped()).then(|| draws(batch * size..count.min((batch + 1) * size)))?;
        Some(measurer.measure(&draws.iter().map(Vec::as_slice).collect::<Vec<_>>(), Effort::Quick, None))
    });
    Some(batches.collect::<Option<Vec<_>>>()?.concat())
}

/// Each measure's value, the ends of its 95% interval, and its mean over the resamples.
///
/// Unless `percentiles` are asked for, the interval is symmetric: it reaches as far as 95% of the
/// resamples do, stretched as Student's t stretches the normal interval for a mean of `units` values.
pub fn intervals(whole: &[f64], resampled: &[f64], units: usize, percentiles: bool) -> Vec<[f64; 4]> {
    let n = units as f64;
    let stretch = (n / (n - 1.0)).sqrt() * t_quantile(0.975, n - 1.0) / Z_95;
    let resamples = resampled.len() / whole.len();
    let mut column = Vec::with_capacity(resamples);
    let interval = |(index, &value): (usize, &f64)| {
        column.clear();
        if !value.is_nan() {
            column.extend(resampled.iter().skip(index).step_by(whole.len()).filter(|value| !value.is_nan()));
        }
        if column.is_empty() || (column.len() as f64) < LEAST_DEFINED * resamples as f64 {
            return [value, f64::NAN, f64::NAN, f64::NAN];
        }
        let mean = column.iter().sum::<f64>() / column.len() as f64;
        if percentiles {
            return [value, quantile(&mut column, 0.025), quantile(&mut column, 0.975), mean];
        }
        column.iter_mut().for_each(|resample| *resample = (*resample - value).abs());
        let reach = stretch * quantile(&mut column, 0.95);
        [value, value - reach, value + reach, mean]
    };
    whole.iter().enumerate().map(interval).collect()
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    let place = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}
