//! Spearman's correlation of weighted rows. The rows are sorted once, so a resample costs one pass.

use crate::lanes::Row;

/// Numbers each distinct value in rising order. Gives each value's number, and how many there are.
fn levels(values: &[f64]) -> (Vec<u32>, usize) {
    let mut distinct = values.to_vec();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    (
        values.iter().map(|value| distinct.partition_point(|level| level < value) as u32).collect(),
        distinct.len(),
    )
}

pub struct Ranking {
    /// Each row that has a reference: its unit, the levels of its value and its reference, and its count.
    rows: Vec<([u32; 3], f64)>,
    levels: [usize; 2],
}

impl Ranking {
    pub fn new(units: &[u32], counts: &[f64], values: &[f64], references: &[f64]) -> Self {
        let rows: Vec<usize> = (0..values.len()).filter(|&row| !references[row].is_nan()).collect();
        let [first, second] = [values, references]
            .map(|column| levels(&rows.iter().map(|&row| column[row]).collect::<Vec<_>>()));
        let entry = |(at, &row): (usize, &usize)| ([units[row], first.0[at], second.0[at]], counts[row]);
        Self { rows: rows.iter().enumerate().map(entry).collect(), levels: [first.1, second.1] }
    }

    /// The correlation when each unit occurs `times`, with average ranks for ties. NaN if either side is
    /// constant.
    #[inline(always)]
    pub fn spearman(&self, times: &[Row<f64>]) -> Row<f64> {
        let mut ranks = vec![Row::splat(0.0); self.levels[0] + self.levels[1]];
        let (first, second) = ranks.split_at_mut(self.levels[0]);
        for &([unit, value, reference], count) in &self.rows {
            let weight = times[unit as usize] * Row::splat(count);
            first[value as usize] += weight;
            second[reference as usize] += weight;
        }
        let (spread, mut products) = (centre(first) * centre(second), Row::<f64>::splat(0.0));
        for &([unit, value, reference], count) in &self.rows {
            products +=
                times[unit as usize] * Row::splat(count) * first[value as usize] * second[reference as usize];
        }
        Row::from_fn(|lane| (products.0[lane] / spread.0[lane].sqrt()).clamp(-1.0, 1.0))
    }
}

/// Turns each level's count into its average rank less the mean rank. Gives the sum of squares.
#[inline(always)]
fn centre(counts: &mut [Row<f64>]) -> Row<f64> {
    let (half, mut below, mut squares) = (Row::splat(0.5), Row::splat(0.0), Row::splat(0.0));
    for &count in &*counts {
        below = below - half * count;
    }
    for count in counts {
        let rank = below + half * *count;
        squares += *count * rank * rank;
        below += *count;
        *count = rank;
    }
    squares
}

#[cfg(test)]
mod tests {
    use super::{Ranking, Row};

    fn spearman(values: &[f64], references: &[f64], weights: &[f64]) -> f64 {
        Ranking::new(&vec![0; values.len()], weights, values, references).spearman(&[Row::splat(1.0)]).get(0)
    }

    #[test]
    fn a_weight_counts_as_repeated_rows() {
        let weighted = spearman(&[0.1, 0.5, 0.3], &[0.2, 0.4, 0.9], &[2.0, 1.0, 1.0]);
        assert_eq!(weighted, spearman(&[0.1, 0.1, 0.5, 0.3], &[0.2, 0.2, 0.4, 0.9], &[1.0; 4]));
        assert!((weighted - 7.0 / 9.0).abs() < 1e-15);
    }

    #[test]
    fn a_constant_side_has_no_correlation() {
        assert!(spearman(&[0.5; 3], &[0.2, 0.4, 0.9], &[1.0; 3]).is_nan());
        assert!(spearman(&[0.2, 0.4], &[f64::NAN; 2], &[1.0; 2]).is_nan());
    }
}
