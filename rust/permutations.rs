//! Tests that rearrange whole profiles, which are the rows of a matrix with a column for each task.
//!
//! Random rearrangements stop once enough have matched the data to show that p is large (Besag and
//! Clifford, 1991). The result is still an exact p-value, and only small ones cost all the draws.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Matches after which drawing stops. The p-value then has a relative error of about 1 in 14.
const ENOUGH: usize = 200;
/// Up to this many units, going through every pattern of signs is as quick as drawing.
const MOST_ENUMERATED: usize = 13;
const GROUP: usize = 4;
const PATTERNS: usize = 1 << GROUP;

/// The p-value for a mean profile of zero, from the squared length of the rows' sum under changes of sign.
///
/// # Example
/// Six equal rows are matched only by the pattern that flips them all.
/// ```
/// assert_eq!(causalrun_core::permutations::sign_flips(&[1.0; 12], 2, 1000, 0), 2.0 / 64.0);
/// ```
pub fn sign_flips(values: &[f64], tasks: usize, draws: usize, seed: u64) -> f64 {
    let rows: Vec<&[f64]> = values.chunks_exact(tasks).filter(|row| squared(row) > 0.0).collect();
    let mut sum = vec![0.0; tasks];
    rows.iter().for_each(|row| add(&mut sum, row, 1.0));
    let observed = least_match(squared(&sum), values);
    if rows.len() <= MOST_ENUMERATED {
        // In a Gray code each pattern differs from the last in one sign. The last row keeps its own.
        let patterns = 1_usize << rows.len().saturating_sub(1);
        let matches = (1..patterns).filter(|step| {
            let row = step.trailing_zeros() as usize;
            let flipped = (step ^ (step >> 1)) >> row & 1 == 1;
            add(&mut sum, rows[row], if flipped { -2.0 } else { 2.0 });
            squared(&sum) >= observed
        });
        return (1 + matches.count()) as f64 / patterns as f64;
    }
    let table = signed_sums(&rows, tasks);
    sequential(draws, seed, |random| {
        sum.fill(0.0);
        for word in table.chunks(64 / GROUP * PATTERNS * tasks) {
            let signs: u64 = random.random();
            for (group, sums) in word.chunks_exact(PATTERNS * tasks).enumerate() {
                let pattern = (signs >> (GROUP * group)) as usize % PATTERNS;
                add(&mut sum, &sums[pattern * tasks..][..tasks], 1.0);
            }
        }
        squared(&sum) >= observed
    })
}

/// The sum of each group of rows under every pattern of signs, so that a draw adds a group at a time.
fn signed_sums(rows: &[&[f64]], tasks: usize) -> Vec<f64> {
    let mut table = vec![0.0; rows.len().div_ceil(GROUP) * PATTERNS * tasks];
    for (group, sums) in rows.chunks(GROUP).zip(table.chunks_exact_mut(PATTERNS * tasks)) {
        for (pattern, sum) in sums.chunks_exact_mut(tasks).enumerate() {
            for (bit, row) in group.iter().enumerate() {
                add(sum, row, 1.0 - 2.0 * (pattern >> bit & 1) as f64);
            }
        }
    }
    table
}

/// The p-value for equal mean profiles, from the sum of squares between groups as rows change places.
///
/// The groups are runs of rows with the given `sizes`, which must be positive and add up to all rows.
pub fn between_groups(values: &[f64], tasks: usize, sizes: &[usize], draws: usize, seed: u64) -> f64 {
    let mut rows: Vec<&[f64]> = values.chunks_exact(tasks).collect();
    let mut sum = vec![0.0; tasks];
    let mut statistic = |rows: &[&[f64]]| -> f64 {
        let mut rest = rows.iter();
        let group = |&size: &usize| {
            sum.fill(0.0);
            rest.by_ref().take(size).for_each(|row| add(&mut sum, row, 1.0));
            squared(&sum) / size as f64
        };
        sizes.iter().map(group).sum()
    };
    let observed = least_match(statistic(&rows), values);
    sequential(draws, seed, |random| {
        for last in 1..rows.len() {
            rows.swap(last, random.random_range(0..=last));
        }
        statistic(&rows) >= observed
    })
}

fn sequential(draws: usize, seed: u64, mut matches: impl FnMut(&mut Xoshiro256PlusPlus) -> bool) -> f64 {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut found = 0;
    for draw in 1..=draws {
        found += usize::from(matches(&mut random));
        if found == ENOUGH {
            return found as f64 / draw as f64;
        }
    }
    (found + 1) as f64 / (draws + 1) as f64
}

/// Sums in another order round differently, and a tie must still count as a match.
fn least_match(observed: f64, values: &[f64]) -> f64 {
    observed - 1e-9 * (observed + squared(values)) - 1e-18
}

fn add(sum: &mut [f64], row: &[f64], factor: f64) {
    sum.iter_mut().zip(row).for_each(|(total, value)| *total += factor * value);
}

fn squared(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}
