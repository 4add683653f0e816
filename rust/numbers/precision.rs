//! One face for pulp's vectors of `f64` and of `f32`, so that the mathematics is written once.

use bytemuck::{NoUninit, Pod};
use pulp::Simd;

/// Vectors of `f64`.
#[derive(Clone, Copy)]
pub struct Double<S>(pub S);

/// Vectors of `f32`, which hold twice as many problems.
#[derive(Clone, Copy)]
pub struct Single<S>(pub S);

macro_rules! precision {
    ($($name:ident($($argument:ident: $kind:ident),*) -> $output:ident = $double:ident | $single:ident;)*) => {
        /// An instruction set and a type of number.
        pub trait Precision: Copy {
            type Float: Pod;
            type Vector: Pod;
            type Mask: NoUninit;

            fn splat(self, value: f64) -> Self::Vector;
            $(fn $name(self, $($argument: Self::$kind),*) -> Self::$output;)*
        }

        precision!(Double, f64, f64s, m64s, splat_f64s, $($name($($argument: $kind),*) -> $output = $double;)*);
        precision!(Single, f32, f32s, m32s, splat_f32s, $($name($($argument: $kind),*) -> $output = $single;)*);
    };
    ($precision:ident, $float:ty, $vector:ident, $mask:ident, $splat:ident,
     $($name:ident($($argument:ident: $kind:ident),*) -> $output:ident = $operation:ident;)*) => {
        impl<S: Simd> Precision for $precision<S> {
            type Float = $float;
            type Vector = S::$vector;
            type Mask = S::$mask;

            #[inline(always)]
            fn splat(self, value: f64) -> Self::Vector {
                self.0.$splat(value as $float)
            }

            $(#[inline(always)]
            fn $name(self, $($argument: Self::$kind),*) -> Self::$output {
                self.0.$operation($($argument),*)
            })*
        }
    };
}

precision! {
    add(a: Vector, b: Vector) -> Vector = add_f64s | add_f32s;
    sub(a: Vector, b: Vector) -> Vector = sub_f64s | sub_f32s;
    mul(a: Vector, b: Vector) -> Vector = mul_f64s | mul_f32s;
    div(a: Vector, b: Vector) -> Vector = div_f64s | div_f32s;
    min(a: Vector, b: Vector) -> Vector = min_f64s | min_f32s;
    max(a: Vector, b: Vector) -> Vector = max_f64s | max_f32s;
    neg(a: Vector) -> Vector = neg_f64s | neg_f32s;
    abs(a: Vector) -> Vector = abs_f64s | abs_f32s;
    mul_add(a: Vector, b: Vector, c: Vector) -> Vector = mul_add_e_f64s | mul_add_e_f32s;
    mul_sub(a: Vector, b: Vector, c: Vector) -> Vector = negate_mul_add_e_f64s | negate_mul_add_e_f32s;
    below(a: Vector, b: Vector) -> Mask = less_than_f64s | less_than_f32s;
    at_most(a: Vector, b: Vector) -> Mask = less_than_or_equal_f64s | less_than_or_equal_f32s;
    select(mask: Mask, yes: Vector, no: Vector) -> Vector = select_f64s | select_f32s;
    and(a: Mask, b: Mask) -> Mask = and_m64s | and_m32s;
    or(a: Mask, b: Mask) -> Mask = or_m64s | or_m32s;
    not(a: Mask) -> Mask = not_m64s | not_m32s;
}
