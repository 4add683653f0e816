//! Spearman's correlation of weighted rows. The rows are sorted once, so a resample costs one pass.

/// Numbers each distinct value in rising order. Gives each value's number, and the distinct values.
pub fn levels(values: &[f64]) -> (Vec<usize>, Vec<f64>) {
    let mut distinct = values.to_vec();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    (values.iter().map(|value| distinct.partition_point(|level| level < value)).collect(), distinct)
}

pub struct Ranking {
    /// Each row that has a reference, with the levels of its value and its reference.
    rows: Vec<[usize; 3]>,
    levels: [usize; 2],
}

impl Ranking {
    pub fn new(values: &[f64], references: &[f64]) -> Self {
        let rows: Vec<usize> = (0..values.len()).filter(|&row| !references[row].is_nan()).collect();
        let [first, second] = [values, references]
            .map(|column| levels(&rows.iter().map(|&row| column[row]).collect::<Vec<_>>()));
        let rows = rows.iter().enumerate().map(|(index, &row)| [row, first.0[index], second.0[index]]);
        Self { rows: rows.collect(), levels: [first.1.len(), second.1.len()] }
    }

    /// The correlation when each row occurs `weights` times, with average ranks for ties.
    /// NaN if either side is constant.
    pub fn spearman(&self, weights: &[f64]) -> f64 {
        let mut ranks = vec![0.0; self.levels[0] + self.levels[1]];
        let (first, second) = ranks.split_at_mut(self.levels[0]);
        for &[row, value, reference] in &self.rows {
            first[value] += weights[row];
            second[reference] += weights[row];
        }
        let spread = centre(first) * centre(second);
        let products =
            self.rows.iter().map(|&[row, value, reference]| weights[row] * first[value] * second[reference]);
        (products.sum::<f64>() / spread.sqrt()).clamp(-1.0, 1.0)
    }
}

/// Turns each level's count into its average rank less the mean rank. Gives the sum of squares.
fn centre(counts: &mut [f64]) -> f64 {
    let mut below = -counts.iter().sum::<f64>() / 2.0;
    let mut squares = 0.0;
    for count in counts {
        let rank = below + *count / 2.0;
        squares += *count * rank * rank;
        below += *count;
        *count = rank;
    }
    squares
}

#[cfg(test)]
mod tests {
    use super::Ranking;

    #[test]
    fn a_weight_counts_as_repeated_rows() {
        let weighted = Ranking::new(&[0.1, 0.5, 0.3], &[0.2, 0.4, 0.9]).spearman(&[2.0, 1.0, 1.0]);
        let repeated = Ranking::new(&[0.1, 0.1, 0.5, 0.3], &[0.2, 0.2, 0.4, 0.9]).spearman(&[1.0; 4]);
        assert_eq!(weighted, repeated);
        assert!((weighted - 7.0 / 9.0).abs() < 1e-15);
    }

    #[test]
    fn a_constant_side_has_no_correlation() {
        assert!(Ranking::new(&[0.5; 3], &[0.2, 0.4, 0.9]).spearman(&[1.0; 3]).is_nan());
        assert!(Ranking::new(&[0.2, 0.4], &[f64::NAN; 2]).spearman(&[1.0; 2]).is_nan());
    }
}
