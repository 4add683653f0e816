//! Forward differentiation, so that a model's derivatives follow from its predictions.

use std::ops::{Add, Div, Mul, Sub};

use super::{Lanes, Mask, Precision};

/// The arithmetic that a model may use.
pub trait Number:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn constant(self, value: f64) -> Self;

    /// The smaller of the two, and `self` at a tie.
    fn min(self, other: Self) -> Self;

    /// The larger of the two, and `self` at a tie.
    fn max(self, other: Self) -> Self;

    /// Whether any lane is at `level` or above.
    fn reaches(self, level: f64) -> bool;

    /// The exponential, to rounding error for arguments from -3 to 3.
    fn exp(self) -> Self;

    #[inline(always)]
    fn complement(self) -> Self {
        self.constant(1.0) - self
    }

    /// The part that `self` makes up of `self + rest`.
    #[inline(always)]
    fn share(self, rest: Self) -> Self {
        self / (self + rest)
    }
}

/// A value with its slope along each of `K` parameters.
///
/// A `SPARSE` number tracks which slopes can differ from zero. Where the model is known at compile
/// time the tracking folds away, and the arithmetic on zeros goes with it.
#[derive(Clone, Copy)]
pub struct Dual<P: Precision, const K: usize, const SPARSE: bool> {
    pub value: Lanes<P>,
    pub slopes: [Lanes<P>; K],
    live: u32,
}

impl<P: Precision, const K: usize, const SPARSE: bool> Dual<P, K, SPARSE> {
    #[inline(always)]
    pub fn fixed(value: Lanes<P>) -> Self {
        Self { value, slopes: [value.constant(0.0); K], live: 0 }
    }

    /// Each of `values` as a parameter. Those past the first `K` get no slope.
    #[inline(always)]
    pub fn parameters<const N: usize>(values: &[Lanes<P>; N]) -> [Self; N] {
        let mut parameters = [Self::fixed(values[0]); N];
        for k in 0..N {
            parameters[k].value = values[k];
            if k < K {
                parameters[k].slopes[k] = values[k].constant(1.0);
                parameters[k].live = 1 << k;
            }
        }
        parameters
    }

    #[inline(always)]
    pub fn varies(&self, k: usize) -> bool {
        !SPARSE || self.live >> k & 1 == 1
    }

    #[inline(always)]
    fn choose(mask: Mask<P>, yes: Self, no: Self) -> Self {
        let mut slopes = yes.slopes;
        for k in 0..K {
            slopes[k] = mask.choose(yes.slopes[k], no.slopes[k]);
        }
        Self { value: mask.choose(yes.value, no.value), slopes, live: yes.live | no.live }
    }
}

/// An operator from its value, and its slope where both sides vary, only the left, or only the right.
macro_rules! operator {
    ($operator:ident::$name:ident($a:ident, $b:ident) { $(let $shared:ident = $definition:expr;)* => $value:ident,
     |$da:ident, $db:ident| $both:expr, $left:expr, $right:expr }) => {
        impl<P: Precision, const K: usize, const SPARSE: bool> $operator for Dual<P, K, SPARSE> {
            type Output = Self;

            #[inline(always)]
            #[allow(clippy::suspicious_arithmetic_impl)]
            fn $name(self, other: Self) -> Self {
                let ($a, $b) = (self.value, other.value);
                $(let $shared = $definition;)*
                let mut slopes = self.slopes;
                for k in 0..K {
                    let ($da, $db) = (self.slopes[k], other.slopes[k]);
                    slopes[k] = match (self.varies(k), other.varies(k)) {
                        (true, true) => $both,
                        (true, false) => $left,
                        (false, true) => $right,
                        (false, false) => $da,
                    };
                }
                Self { value: $value, slopes, live: self.live | other.live }
            }
        }
    };
}

operator!(Add::add(a, b) { let sum = a + b; => sum, |da, db| da + db, da, db });
operator!(Sub::sub(a, b) { let difference = a - b; => difference, |da, db| da - db, da, -db });
operator!(Mul::mul(a, b) { let product = a * b; => product, |da, db| (da * b).plus(a, db), da * b, a * db });
operator!(Div::div(a, b) {
    let inverse = b.constant(1.0) / b;
    let ratio = a * inverse;
    => ratio, |da, db| da.minus(ratio, db) * inverse, da * inverse, -(ratio * db * inverse)
});

impl<P: Precision, const K: usize, const SPARSE: bool> Number for Dual<P, K, SPARSE> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::fixed(self.value.constant(value))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self::choose(self.value.at_most(other.value), self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::choose(other.value.at_most(self.value), self, other)
    }

    #[inline(always)]
    fn reaches(self, level: f64) -> bool {
        self.value.constant(level).at_most(self.value).any()
    }

    #[inline(always)]
    fn exp(mut self) -> Self {
        // The series converges quickly on a sixteenth of the argument; four squarings undo the division.
        let one = self.value.constant(1.0);
        let mut power = one;
        for order in (1..=10).rev() {
            power = one.plus(power, self.value * one.constant(1.0 / f64::from(16 * order)));
        }
        for _ in 0..4 {
            power = power * power;
        }
        for k in 0..K {
            self.slopes[k] = self.slopes[k] * power;
        }
        Self { value: power, ..self }
    }
}
