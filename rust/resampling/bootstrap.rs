//! Resamples of a cell's units, drawn and measured a batch at a time, and the intervals that they give.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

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

/// The measures of some draws of a cell's units.
#[derive(Default)]
pub struct Draws {
    pub parts: Vec<Table>,
    /// How often each draw came up, or None if each stands for itself.
    pub occurrences: Option<Vec<usize>>,
}

/// The measures of the resamples, or None if stopped. Each resample has a random stream of its own, so
/// neither threads nor batches change the result.
pub fn resample(measurer: &Measurer, progress: &Progress) -> Option<Draws> {
    let (units, resamples) = (measurer.cell.units(), measurer.plan.resamples);
    if units < 2 {
        progress.advance(resamples);
        return Some(Draws::default());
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
    let mut occurrences = FxHashMap::<_, usize>::default();
    for resample in 0..resamples {
        let mut times = [0; FEW_UNITS];
        draw(resample, &mut times);
        *occurrences.entry(times.map(|times| times as u8)).or_default() += 1;
    }
    let (draws, counts): (Vec<_>, Vec<_>) = occurrences.into_iter().unzip();
    let draw = |at: usize, times: &mut [u32]| times.copy_from_slice(&draws[at].map(u32::from)[..units]);
    let measured = in_batches(measurer, draws.len(), progress, |batch| {
        progress.advance(counts[batch.clone()].iter().sum());
        measurer.measure(batch, draw, 0.0)
    })?;
    Some(Draws { occurrences: Some(counts), ..measured })
}

/// The measures of the cell without each unit, or None if stopped. A lone unit is not left out.
pub fn leave_each_out(measurer: &Measurer, progress: &Progress) -> Option<Draws> {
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
) -> Option<Draws> {
    let size = measurer.batch();
    let batch =
        |batch: usize| (!progress.stopped()).then(|| measure(batch * size..count.min((batch + 1) * size)));
    let parts = (0..count.div_ceil(size)).into_par_iter().map(batch).collect::<Option<_>>()?;
    Some(Draws { parts, occurrences: None })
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
    pub fn of(&self, mut column: Vec<f64>, occurrences: Option<&[usize]>) -> [f64; 4] {
        let value = column.remove(0);
        let mut resamples = Resampled { values: column, occurrences: occurrences.map(<[_]>::to_vec) };
        let (drawn, mut sum) = (resamples.count(), resamples.sum());
        if sum.is_nan() {
            resamples.drop_undefined();
            sum = resamples.sum();
        }
        let count = resamples.count() as f64;
        if value.is_nan() || count == 0.0 || count < LEAST_DEFINED * drawn as f64 {
            return [value, f64::NAN, f64::NAN, f64::NAN];
        }
        let Some(stretch) = self.stretch else {
            return [value, resamples.quantile(0.025), resamples.quantile(0.975), sum / count];
        };
        resamples.values.iter_mut().for_each(|resample| *resample = (*resample - value).abs());
        let reach = stretch * resamples.quantile(0.95);
        [value, value - reach, value + reach, sum / count]
    }
}

/// One measure in the resamples.
struct Resampled {
    values: Vec<f64>,
    occurrences: Option<Vec<usize>>,
}

impl Resampled {
    fn count(&self) -> usize {
        self.occurrences.as_ref().map_or(self.values.len(), |times| times.iter().sum())
    }

    fn sum(&self) -> f64 {
        if let Some(times) = &self.occurrences {
            return self.values.iter().zip(times).map(|(value, &times)| value * times as f64).sum();
        }
        // This is an order that vectors can follow.
        let (rows, rest) = self.values.as_chunks();
        rows.iter().fold(Row::splat(0.0), |sum, &row| sum + Row(row)).0.iter().chain(rest).sum()
    }

    fn drop_undefined(&mut self) {
        let mut defined = self.values.iter().map(|value| !value.is_nan());
        self.occurrences.iter_mut().for_each(|times| times.retain(|_| defined.next() == Some(true)));
        self.values.retain(|value| !value.is_nan());
    }

    fn quantile(&self, share: f64) -> f64 {
        // These bits have the order of the numbers, and compare faster. Flipping them twice restores them.
        let flipped = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
        let keys = self.values.iter().map(|value| flipped(value.to_bits() as i64));
        let mut place = (share * (self.count() - 1) as f64).round() as usize;
        let key = match &self.occurrences {
            None => *Vec::from_iter(keys).select_nth_unstable(place).1,
            Some(times) => {
                let mut pairs: Vec<_> = keys.zip(times).collect();
                pairs.sort_unstable_by_key(|pair| pair.0);
                let reached = |&(_, &times): &(i64, &usize)| {
                    place.checked_sub(times).map(|rest| place = rest).is_none()
                };
                pairs.into_iter().find(reached).expect("the place is among the resamples").0
            }
        };
        f64::from_bits(flipped(key) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::Intervals;

    #[test]
    fn a_draw_that_recurs_counts_as_repeated_draws() {
        let values: Vec<f64> =
            (0..40).map(|at| if at == 7 { f64::NAN } else { f64::from(at * 17 % 40 - 20) }).collect();
        let times: Vec<usize> = (0..40).map(|at| 1 + at * at % 7).collect();
        let repeated =
            values.iter().zip(&times).flat_map(|(&value, &times)| std::iter::repeat_n(value, times));
        let repeated: Vec<f64> = [3.0].into_iter().chain(repeated).collect();
        for percentiles in [false, true] {
            let intervals = Intervals::new(5, percentiles);
            let found = intervals.of([&[3.0], &values[..]].concat(), Some(&times));
            assert_eq!(found, intervals.of(repeated.clone(), None));
            let reach = 21.0 * intervals.stretch.unwrap_or(0.0);
            assert_eq!(found[1..3], if percentiles { [-19.0, 15.0] } else { [3.0 - reach, 3.0 + reach] });
        }
    }
}
