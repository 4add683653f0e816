//! One number from each of several problems, in the processor's vectors.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::Precision;

/// A step of the solver is one long chain of dependent operations. A second vector fills its waits.
const VECTORS: usize = 2;

/// Some numbers. No operation mixes lanes, so a problem's answer never depends on its neighbours.
#[derive(Clone, Copy)]
// pulp's vectors are aligned only as their elements are, and would straddle cache lines.
#[cfg_attr(target_arch = "x86_64", repr(align(64)))]
pub struct Lanes<P: Precision>(P, [P::Vector; VECTORS]);

/// A truth value for each lane.
#[derive(Clone, Copy)]
pub struct Mask<P: Precision>(P, [P::Mask; VECTORS]);

/// Applies one of pulp's operations to each vector of its arguments.
macro_rules! apply {
    ($output:ident, $operation:ident($first:ident $(, $rest:ident)*)) => {
        $output($first.0, [
            $first.0.$operation($first.1[0] $(, $rest.1[0])*),
            $first.0.$operation($first.1[1] $(, $rest.1[1])*),
        ])
    };
}

macro_rules! binary {
    ($($visible:vis fn $name:ident -> $output:ident = $operation:ident;)*) => {$(
        #[inline(always)]
        $visible fn $name(self, other: Self) -> $output<P> {
            apply!($output, $operation(self, other))
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident for $kind:ident: $name:ident = $operation:ident;)*) => {$(
        impl<P: Precision> $operator for $kind<P> {
            type Output = Self;
            binary! { fn $name -> $kind = $operation; }
        }
    )*};
}

operators! {
    Add for Lanes: add = add;
    Sub for Lanes: sub = sub;
    Mul for Lanes: mul = mul;
    Div for Lanes: div = div;
    BitAnd for Mask: bitand = and;
    BitOr for Mask: bitor = or;
}

impl<P: Precision> Lanes<P> {
    pub const COUNT: usize = VECTORS * size_of::<P::Vector>() / size_of::<P::Float>();

    binary! {
        pub fn min -> Lanes = min;
        pub fn max -> Lanes = max;
        pub fn below -> Mask = below;
        pub fn at_most -> Mask = at_most;
    }

    #[inline(always)]
    pub fn splat(precision: P, value: f64) -> Self {
        Self(precision, [precision.splat(value); VECTORS])
    }

    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.0, value)
    }

    /// `self + a * b`
    #[inline(always)]
    pub fn plus(self, a: Self, b: Self) -> Self {
        apply!(Self, mul_add(a, b, self))
    }

    /// `self - a * b`
    #[inline(always)]
    pub fn minus(self, a: Self, b: Self) -> Self {
        apply!(Self, mul_sub(a, b, self))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        apply!(Self, abs(self))
    }

    #[inline(always)]
    pub fn dot<const K: usize>(a: &[Self; K], b: &[Self; K]) -> Self {
        let mut sum = a[0] * b[0];
        for k in 1..K {
            sum = sum.plus(a[k], b[k]);
        }
        sum
    }

    /// The lanes as plain numbers.
    #[inline(always)]
    pub fn each(&self) -> &[P::Float] {
        bytemuck::cast_slice(&self.1)
    }

    #[inline(always)]
    pub fn each_mut(&mut self) -> &mut [P::Float] {
        bytemuck::cast_slice_mut(&mut self.1)
    }
}

impl<P: Precision> Neg for Lanes<P> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        apply!(Self, neg(self))
    }
}

impl<P: Precision> Mask<P> {
    #[inline(always)]
    pub fn choose(self, yes: Lanes<P>, no: Lanes<P>) -> Lanes<P> {
        apply!(Lanes, select(self, yes, no))
    }

    /// A bit for each lane, the first lane lowest.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        // AVX-512 keeps a bit for each lane already; other instruction sets keep a whole number.
        let bytes = bytemuck::cast_slice::<_, u8>(&self.1);
        let size = bytes.len() / Lanes::<P>::COUNT;
        let mut bits = 0;
        for index in 0..bytes.len().min(Lanes::<P>::COUNT) {
            bits |= if size == 0 {
                u64::from(bytes[index]) << (8 * index)
            } else {
                u64::from(bytes[index * size] & 1) << index
            };
        }
        bits
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        bytemuck::bytes_of(&self.0.or(self.1[0], self.1[1])) != &[0; 64][..size_of::<P::Mask>()]
    }
}

impl<P: Precision> Not for Mask<P> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        apply!(Self, not(self))
    }
}
