//! Problems, checked, scaled, and laid side by side for vector code.

use pulp::{Simd, WithSimd};

use super::loss::Shape;

/// How many problems lie side by side.
pub const BLOCK: usize = 16;

/// One number from each problem of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row(pub [f64; BLOCK]);

const ZEROS: Row = Row([0.0; BLOCK]);

/// Some problems of one shape, each with weights that sum to 1.
pub struct Problems<'a> {
    pub shape: &'a Shape,
    pub count: usize,
    /// For each block, a row for each term's weight and then one for each term's value.
    pub rows: Vec<Row>,
}

impl Problems<'_> {
    /// The rows that hold `problem`, of which there are `depth`, and its place in them.
    #[inline(always)]
    pub fn find(&self, problem: usize, depth: usize) -> (&[Row], usize) {
        (&self.rows[problem / BLOCK * depth..][..depth], problem % BLOCK)
    }

    pub fn select(&self, chosen: &[usize]) -> Self {
        let depth = 2 * self.shape.terms();
        let mut rows = vec![ZEROS; chosen.len().div_ceil(BLOCK) * depth];
        for (block, problems) in rows.chunks_mut(depth).zip(chosen.chunks(BLOCK)) {
            for (lane, &problem) in problems.iter().enumerate() {
                let (source, place) = self.find(problem, depth);
                block.iter_mut().zip(source).for_each(|(row, source)| row.0[lane] = source.0[place]);
            }
        }
        Self { shape: self.shape, count: chosen.len(), rows }
    }
}

/// Reads problems that lie one after another. Gives None if any has a value outside 0 to 1, a weight
/// that is negative or not finite, or no weight at all.
pub struct Load<'a, 'b> {
    pub shape: &'a Shape,
    pub values: &'b [f64],
    pub weights: &'b [f64],
}

impl<'a> WithSimd for Load<'a, '_> {
    type Output = Option<Problems<'a>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let (shape, given, terms) = (self.shape, self.shape.places.len(), self.shape.terms());
        let count = self.values.len() / given;
        let mut rows = Vec::with_capacity(count.div_ceil(BLOCK) * 2 * terms);
        // Spare lanes of the last block keep what they held, which is a valid problem.
        let mut turned = vec![[Row([1.0; BLOCK]); 2]; given];
        let mut valid = true;
        for (values, weights) in self.values.chunks(BLOCK * given).zip(self.weights.chunks(BLOCK * given)) {
            let problems = values.chunks_exact(given).zip(weights.chunks_exact(given));
            for (lane, (values, weights)) in (0..BLOCK).zip(problems) {
                for (rows, (&value, &weight)) in turned.iter_mut().zip(values.iter().zip(weights)) {
                    (rows[0].0[lane], rows[1].0[lane]) = (weight, value);
                }
            }

            let first = rows.len();
            rows.resize(first + 2 * terms, ZEROS);
            let (merged, sums) = rows[first..].split_at_mut(terms);
            let mut scale = [0.0; BLOCK];
            for ([weights, values], &place) in turned.iter().zip(&shape.places) {
                let (mut merged_row, mut sum_row) = (merged[place], sums[place]);
                for lane in 0..BLOCK {
                    valid &= (0.0 <= values.0[lane]) & (values.0[lane] <= 1.0) & (0.0 <= weights.0[lane]);
                    merged_row.0[lane] += weights.0[lane];
                    sum_row.0[lane] += weights.0[lane] * values.0[lane];
                    scale[lane] += weights.0[lane];
                }
                (merged[place], sums[place]) = (merged_row, sum_row);
            }
            for total in &mut scale {
                valid &= (1e-290 <= *total) & (*total <= 1e290);
                *total = 1.0 / *total;
            }
            for (weights, sums) in merged.iter_mut().zip(sums) {
                for lane in 0..BLOCK {
                    sums.0[lane] /= weights.0[lane] + f64::MIN_POSITIVE;
                    weights.0[lane] *= scale[lane];
                }
            }
        }
        valid.then_some(Problems { shape, count, rows })
    }
}
