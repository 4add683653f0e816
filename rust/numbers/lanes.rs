//! One number from each of several problems, as wide as the processor's vectors.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use pulp::Simd;

/// A vector of `f64`. No operation mixes lanes, so a problem's answer never depends on its neighbours.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(pub S, pub S::f64s);

/// A truth value for each lane.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd>(S, S::m64s);

macro_rules! binary {
    ($($visible:vis fn $name:ident -> $output:ident = $operation:ident;)*) => {$(
        #[inline(always)]
        $visible fn $name(self, other: Self) -> $output<S> {
            $output(self.0, self.0.$operation(self.1, other.1))
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident for $kind:ident: $name:ident = $operation:ident;)*) => {$(
        impl<S: Simd> $operator for $kind<S> {
            type Output = Self;
            binary! { fn $name -> $kind = $operation; }
        }
    )*};
}

operators! {
    Add for Lanes: add = add_f64s;
    Sub for Lanes: sub = sub_f64s;
    Mul for Lanes: mul = mul_f64s;
    Div for Lanes: div = div_f64s;
    BitAnd for Mask: bitand = and_m64s;
    BitOr for Mask: bitor = or_m64s;
}

impl<S: Simd> Lanes<S> {
    binary! {
        pub fn min -> Lanes = min_f64s;
        pub fn max -> Lanes = max_f64s;
        pub fn below -> Mask = less_than_f64s;
        pub fn at_most -> Mask = less_than_or_equal_f64s;
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(simd, simd.splat_f64s(value))
    }

    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.0, value)
    }

    /// `self + a * b`
    #[inline(always)]
    pub fn plus(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f64s(a.1, b.1, self.1))
    }

    /// `self - a * b`
    #[inline(always)]
    pub fn minus(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.negate_mul_add_e_f64s(a.1, b.1, self.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f64s(self.1))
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
    pub fn each(&self) -> &[f64] {
        bytemuck::cast_slice(std::slice::from_ref(&self.1))
    }

    #[inline(always)]
    pub fn each_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(&mut self.1))
    }
}

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, self.0.neg_f64s(self.1))
    }
}

impl<S: Simd> Mask<S> {
    #[inline(always)]
    pub fn choose(self, yes: Lanes<S>, no: Lanes<S>) -> Lanes<S> {
        Lanes(self.0, self.0.select_f64s(self.1, yes.1, no.1))
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.first_true_m64s(self.1) < S::F64_LANES
    }
}

impl<S: Simd> Not for Mask<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(self.0, self.0.not_m64s(self.1))
    }
}
