//! Recognises equal functions by their value at one random point, in exact arithmetic modulo a prime.
//!
//! This is polynomial identity testing (Schwartz 1980). It stands in for rules of simplification: it
//! finds the sums that make 1, the queries that have the same answer, and the derivatives that vanish.
//! Two different functions collide with a chance of about 1 in 10¹⁹.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Add, Mul, Sub};

const PRIME: u64 = u64::MAX - 58;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// For an input, or an operation about which algebra says nothing.
    pub fn opaque(identity: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Self(hasher.finish() % PRIME)
    }

    /// For a finite number, which is a whole number times a power of 2.
    pub fn of(number: f64) -> Self {
        let (bits, half) = (number.to_bits(), Self(PRIME / 2 + 1));
        let (exponent, fraction) = (bits >> 52 & 0x7ff, bits & ((1 << 52) - 1));
        let whole = Self(fraction | u64::from(exponent > 0) << 52);
        let size = whole * Self(2).power(exponent.max(1)) * half.power(1075);
        if number < 0.0 { Self(0) - size } else { size }
    }

    /// The constant that this stands for, if that is 0 or 1.
    pub fn small(self) -> Option<f64> {
        (self.0 <= 1).then_some(self.0 as f64)
    }

    pub fn reciprocal(self) -> Option<Self> {
        (self.0 != 0).then(|| self.power(PRIME - 2))
    }

    fn power(self, exponent: u64) -> Self {
        let bits = (0..u64::BITS - exponent.leading_zeros()).rev();
        bits.fold(Self(1), |power, bit| power * power * if exponent >> bit & 1 == 1 { self } else { Self(1) })
    }

    fn reduced(number: u128) -> Self {
        Self((number % u128::from(PRIME)) as u64)
    }
}

impl Add for Fingerprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::reduced(u128::from(self.0) + u128::from(other.0))
    }
}

impl Sub for Fingerprint {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::reduced(u128::from(self.0) + u128::from(PRIME - other.0))
    }
}

impl Mul for Fingerprint {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::reduced(u128::from(self.0) * u128::from(other.0))
    }
}
