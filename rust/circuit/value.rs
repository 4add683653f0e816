//! The arithmetic that a circuit can record.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::{Circuit, Operation};

/// A number or a truth value, for each lane. Two are equal if they are the same function of the inputs.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) circuit: &'a Circuit,
    pub(crate) node: u32,
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.node == other.node
    }
}

/// A value, or a plain number that can become one.
pub trait Operand<'a>: Copy {
    fn within(self, circuit: &'a Circuit) -> Value<'a>;
}

impl<'a> Operand<'a> for Value<'a> {
    fn within(self, _: &'a Circuit) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn within(self, circuit: &'a Circuit) -> Value<'a> {
        circuit.constant(self)
    }
}

impl<'a> Value<'a> {
    fn apply(self, operation: Operation, other: impl Operand<'a>) -> Self {
        self.circuit.apply(operation, [self.node, other.within(self.circuit).node, 0])
    }

    /// A constant in the same circuit.
    pub fn constant(self, number: f64) -> Self {
        self.circuit.constant(number)
    }

    /// Whether this is 0 whatever the inputs are.
    pub fn vanishes(self) -> bool {
        self == self.constant(0.0)
    }

    /// The smaller of the two, and `other` if either is NaN.
    pub fn min(self, other: impl Operand<'a>) -> Self {
        if self == other.within(self.circuit) { self } else { self.apply(Operation::Min, other) }
    }

    /// The larger of the two, and `other` if either is NaN.
    pub fn max(self, other: impl Operand<'a>) -> Self {
        if self == other.within(self.circuit) { self } else { self.apply(Operation::Max, other) }
    }

    /// The nearest number from `lower` to `upper`, and `lower` for NaN.
    pub fn clamp(self, lower: f64, upper: f64) -> Self {
        self.max(lower).min(upper)
    }

    /// The absolute value.
    pub fn abs(self) -> Self {
        self.max(-self)
    }

    /// Whether this is less than `other`.
    pub fn below(self, other: impl Operand<'a>) -> Self {
        self.apply(Operation::Below, other)
    }

    /// Whether this is greater than `other`.
    pub fn above(self, other: impl Operand<'a>) -> Self {
        other.within(self.circuit).below(self)
    }

    /// Whether this is less than `other` or equal to it.
    pub fn at_most(self, other: impl Operand<'a>) -> Self {
        self.apply(Operation::AtMost, other)
    }

    /// Whether this is greater than `other` or equal to it.
    pub fn at_least(self, other: impl Operand<'a>) -> Self {
        other.within(self.circuit).at_most(self)
    }

    /// Whether this is true and `other` false.
    pub fn unless(self, other: Self) -> Self {
        other.apply(Operation::AndNot, self)
    }

    /// `yes` where this is true, and `no` elsewhere.
    pub fn choose(self, yes: impl Operand<'a>, no: impl Operand<'a>) -> Self {
        let (yes, no) = (yes.within(self.circuit), no.within(self.circuit));
        if yes == no { yes } else { self.circuit.apply(Operation::Select, [self.node, yes.node, no.node]) }
    }

    /// The exponential, to rounding error for arguments from -`reach` to `reach`.
    pub fn exp(self, reach: f64) -> Self {
        // The series converges quickly on a small part of the argument, and squarings undo the division.
        let squarings = (5.0 * reach).log2().ceil().max(0.0) as i32;
        let term = |order: i32| self * (0.5f64.powi(squarings) / f64::from(order));
        let series = (1..=10).rev().fold(self.constant(1.0), |sum, order| 1.0 + sum * term(order));
        self.apply(Operation::Exponential, (0..squarings).fold(series, |power, _| power * power))
    }
}

/// The sum of the products of `a` and `b`, which must not be empty.
pub fn dot<'a>(a: &[Value<'a>], b: &[Value<'a>]) -> Value<'a> {
    a.iter().zip(b).fold(a[0].constant(0.0), |sum, (&a, &b)| sum + a * b)
}

macro_rules! operators {
    ($($operator:ident::$name:ident($a:ident, $b:ident) = $body:expr;)*) => {$(
        impl<'a, T: Operand<'a>> $operator<T> for Value<'a> {
            type Output = Self;

            #[allow(clippy::suspicious_arithmetic_impl)]
            fn $name(self, other: T) -> Self {
                let ($a, $b) = (self, other.within(self.circuit));
                $body
            }
        }

        impl<'a> $operator<Value<'a>> for f64 {
            type Output = Value<'a>;

            fn $name(self, other: Value<'a>) -> Value<'a> {
                other.constant(self).$name(other)
            }
        }
    )*};
}

operators! {
    Add::add(a, b) = a.apply(Operation::Add, b);
    Sub::sub(a, b) = a.apply(Operation::Subtract, b);
    Mul::mul(a, b) = a.apply(Operation::Multiply, b);
    Div::div(a, b) = a * b.apply(Operation::Reciprocal, b);
    BitAnd::bitand(a, b) = if a.vanishes() { a } else { a.apply(Operation::And, b) };
    BitOr::bitor(a, b) = if a.vanishes() { b } else { a.apply(Operation::Or, b) };
}

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        0.0 - self
    }
}

impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.constant(0.0).at_most(0.0).unless(self)
    }
}
