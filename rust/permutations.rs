//! Tests that rearrange whole profiles, which are the rows of a matrix with a column for each task.
//! NaN is a missing answer, and counts for neither side.
//!
//! Random rearrangements stop once enough have matched the data to show that p is large (Besag and
//! Clifford, 1991). The result is still an exact p-value, and only small ones cost all the draws.

use pulp::Arch;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::lanes::{LANES, Row, vectorised};

/// Matches after which drawing stops. The p-value then has a relative error of about 1 in 14.
const ENOUGH: usize = 200;
/// Up to this many units, going through every pattern of signs is as quick as drawing.
const MOST_ENUMERATED: usize = 16;
/// How many rows have as many patterns of signs as there are lanes.
const GROUP: usize = LANES.ilog2() as usize;

/// The p-value for a mean profile of zero, from the squared length of the rows' sum under changes of sign.
///
/// # Example
/// Six equal rows are matched only by the pattern that flips them all.
/// ```
/// assert_eq!(causalrun_core::permutations::sign_flips(&[1.0; 12], 2, 1000, 0), 2.0 / 64.0);
/// ```
pub fn sign_flips(values: &[f64], tasks: usize, draws: usize, seed: u64) -> f64 {
    let values = &Vec::from_iter(values.iter().map(|&value| if value.is_nan() { 0.0 } else { value }));
    let rows: Vec<&[f64]> = values.chunks_exact(tasks).filter(|row| squared(row) > 0.0).collect();
    let observed = least_match(squared(&signed_sum(&rows, 0, tasks)), values);
    if rows.len() <= MOST_ENUMERATED {
        return vectorised(
            Arch::new(),
            #[inline(always)]
            || every_pattern(&rows, tasks, observed),
        );
    }
    // With each group's sum under every pattern at hand, a draw adds a group at a time.
    let sums = rows.chunks(GROUP).flat_map(|group| (0..LANES).map(|signs| signed_sum(group, signs, tasks)));
    let (table, mut chosen) =
        (Profiles::new(&Vec::from_iter(sums).concat(), tasks), vec![0; rows.len().div_ceil(GROUP)]);
    sequential(
        draws,
        seed,
        #[inline(always)]
        |random| {
            let mut signs = 0u64;
            for (group, row) in chosen.iter_mut().enumerate() {
                signs = if group % (64 / GROUP) == 0 { random.random() } else { signs >> GROUP };
                *row = group * LANES + signs as usize % LANES;
            }
            let mut squares = Row::splat(0.0);
            for block in &table.0 {
                let sum = sum_of(block, &chosen);
                squares += sum * sum;
            }
            across(squares) >= observed
        },
    )
}

/// The share of all patterns of signs that reach `observed`. Those of the first rows lie in the lanes.
#[inline(always)]
fn every_pattern(rows: &[&[f64]], tasks: usize, observed: f64) -> f64 {
    let mut sums = vec![Row::<f64>::splat(0.0); tasks];
    let (first, others) = rows.split_at(rows.len().min(GROUP));
    for (index, row) in rows.iter().enumerate() {
        let signs = Row::from_fn(|lane| if index < first.len() { sign(lane, index) } else { 1.0 });
        for (sum, &value) in sums.iter_mut().zip(*row) {
            *sum += signs * Row::splat(value);
        }
    }
    // In a Gray code each pattern differs from the last in one sign. The last row keeps its own.
    let (patterns, mut matches) = (1_usize << others.len().saturating_sub(1), 0);
    for step in 0..patterns {
        let bit = step.trailing_zeros() as usize;
        let (change, mut squares) = (2.0 * sign(step ^ (step >> 1), bit), Row::splat(0.0));
        for (task, sum) in sums.iter_mut().enumerate() {
            *sum += Row::splat(others.get(bit).map_or(0.0, |row| change * row[task]));
            squares += *sum * *sum;
        }
        matches += squares.0.iter().filter(|&&squares| squares >= observed).count();
    }
    matches as f64 / (patterns * LANES) as f64
}

/// The p-value for equal mean profiles, from the sum of squares between groups as rows change places.
///
/// The groups are runs of rows with the given `sizes`, which must be positive and add up to all rows.
pub fn between_groups(values: &[f64], tasks: usize, sizes: &[usize], draws: usize, seed: u64) -> f64 {
    let values = &centred(values, tasks);
    let (table, mut rest) = (Profiles::new(values, tasks), 0..values.len() / tasks);
    let mut groups: Vec<Vec<usize>> = sizes.iter().map(|&size| rest.by_ref().take(size).collect()).collect();
    // The largest group is whatever the others leave, so its rows are neither drawn nor added up.
    groups.sort_by_key(Vec::len);
    let (mut order, mut sizes) = (groups.concat(), Vec::from_iter(groups.iter().map(Vec::len)));
    let largest = sizes.pop().expect("there are groups");
    let totals: Vec<Row<f64>> = table.0.iter().map(|block| sum_of(block, &order)).collect();
    let observed = least_match(table.between(&totals, &order, &sizes, largest), values);
    sequential(
        draws,
        seed,
        #[inline(always)]
        |random| {
            let count = order.len() as u32;
            for place in 0..count - largest as u32 {
                order.swap(place as usize, random.random_range(place..count) as usize);
            }
            table.between(&totals, &order, &sizes, largest) >= observed
        },
    )
}

/// Each answer less its task's mean. A missing one becomes zero, which then favours no group.
fn centred(values: &[f64], tasks: usize) -> Vec<f64> {
    let mean = |task: usize| {
        let known = values.iter().skip(task).step_by(tasks).filter(|value| !value.is_nan());
        known.clone().sum::<f64>() / known.count() as f64
    };
    let means: Vec<f64> = (0..tasks).map(mean).collect();
    values
        .iter()
        .zip(means.iter().cycle())
        .map(|(value, mean)| if value.is_nan() { 0.0 } else { value - mean })
        .collect()
}

/// Profiles with their tasks in lanes: for each block of tasks, a row for each profile.
struct Profiles(Vec<Vec<Row<f64>>>);

impl Profiles {
    fn new(values: &[f64], tasks: usize) -> Self {
        let part =
            |row: &[f64], first: usize| Row::from_fn(|lane| row.get(first + lane).copied().unwrap_or(0.0));
        let block = |first| values.chunks_exact(tasks).map(|row| part(row, first)).collect();
        Self((0..tasks).step_by(LANES).map(block).collect())
    }

    /// The sum of squares between runs of `order` with these `sizes`, and the `rest` that follows them.
    #[inline(always)]
    fn between(&self, totals: &[Row<f64>], order: &[usize], sizes: &[usize], rest: usize) -> f64 {
        let mut squares = Row::splat(0.0);
        for (block, &total) in self.0.iter().zip(totals) {
            let (mut left, mut first) = (total, 0);
            for &size in sizes {
                let sum = sum_of(block, &order[first..first + size]);
                squares += sum * sum * Row::splat(1.0 / size as f64);
                (left, first) = (left - sum, first + size);
            }
            squares += left * left * Row::splat(1.0 / rest as f64);
        }
        across(squares)
    }
}

#[inline(always)]
fn sequential(draws: usize, seed: u64, mut matches: impl FnMut(&mut Xoshiro256PlusPlus) -> bool) -> f64 {
    let (mut random, mut found) = (Xoshiro256PlusPlus::seed_from_u64(seed), 0);
    vectorised(
        Arch::new(),
        #[inline(always)]
        || {
            for draw in 1..=draws {
                found += usize::from(matches(&mut random));
                if found == ENOUGH {
                    return found as f64 / draw as f64;
                }
            }
            (found + 1) as f64 / (draws + 1) as f64
        },
    )
}

/// Sums in another order round differently, and a tie must still count as a match.
fn least_match(observed: f64, values: &[f64]) -> f64 {
    observed - 1e-9 * (observed + squared(values)) - 1e-18
}

#[inline(always)]
fn sign(signs: usize, bit: usize) -> f64 {
    1.0 - 2.0 * (signs.unbounded_shr(bit as u32) & 1) as f64
}

/// The sum of `rows`, of which those are flipped whose bit is set in `signs`.
fn signed_sum(rows: &[&[f64]], signs: usize, tasks: usize) -> Vec<f64> {
    let mut sum = vec![0.0; tasks];
    for (bit, row) in rows.iter().enumerate() {
        sum.iter_mut().zip(*row).for_each(|(total, value)| *total += sign(signs, bit) * value);
    }
    sum
}

#[inline(always)]
fn sum_of(block: &[Row<f64>], chosen: &[usize]) -> Row<f64> {
    let mut sum = Row::splat(0.0);
    for &row in chosen {
        sum += block[row];
    }
    sum
}

/// The sum of the lanes, by halves.
#[inline(always)]
fn across(row: Row<f64>) -> f64 {
    let halves: [f64; 8] = std::array::from_fn(|lane| row.0[lane] + row.0[lane + 8]);
    let quarters: [f64; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}

fn squared(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}
