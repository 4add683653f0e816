//! Arithmetic circuits: ordinary Rust arithmetic on [`Value`]s is recorded, and not yet done.
//!
//! Models, their derivatives and the solver's steps are all written this way, once, for any number of
//! parameters. [`crate::lanes`] then runs the record on many problems at a time.

mod derivatives;
mod fingerprint;
mod value;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use fingerprint::Fingerprint;
pub use value::{Value, dot};

/// The most operations that a circuit may hold. They take about 500 MB while it is built.
pub const MOST_OPERATIONS: usize = 8_000_000;

/// A circuit would hold more than [`MOST_OPERATIONS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

/// What a node does with its operands. A truth value has every bit set, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// The row of a frame that the first operand numbers.
    Input,
    /// The number whose bits the first two operands hold.
    Constant,
    Add,
    Subtract,
    Multiply,
    Reciprocal,
    /// The second operand, if either is NaN.
    Min,
    Max,
    Below,
    AtMost,
    And,
    Or,
    /// The second operand, and not the first.
    AndNot,
    Select,
    /// The second operand, which is known to be the exponential of the first.
    Exponential,
    /// `a * b + c`. This and the next two arise only when a circuit is lowered for running.
    MultiplyAdd,
    /// `c - a * b`
    MultiplySubtract,
    Copy,
}

impl Operation {
    pub(crate) fn arity(self) -> usize {
        match self {
            Self::Input | Self::Constant => 0,
            Self::Reciprocal | Self::Copy => 1,
            Self::Select | Self::MultiplyAdd | Self::MultiplySubtract => 3,
            _ => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub operation: Operation,
    pub operands: [u32; 3],
}

impl Node {
    /// The earlier nodes that this one reads.
    pub fn sources(&self) -> impl Iterator<Item = usize> + '_ {
        self.operands[..self.operation.arity()].iter().map(|&operand| operand as usize)
    }

    pub fn constant(&self) -> Option<f64> {
        let bits = u64::from(self.operands[0]) << 32 | u64::from(self.operands[1]);
        (self.operation == Operation::Constant).then(|| f64::from_bits(bits))
    }
}

/// A record of arithmetic, in which every function of the inputs is computed at most once.
///
/// # Example
/// Values that algebra makes equal are one and the same.
/// ```
/// let circuit = causalrun_core::circuit::Circuit::default();
/// let (p, m) = (circuit.input(0), circuit.input(1));
/// assert!(p * m + p * (1.0 - m) == p);
/// ```
#[derive(Default)]
pub struct Circuit(RefCell<Record>);

#[derive(Default)]
struct Record {
    nodes: Vec<Node>,
    fingerprints: Vec<Fingerprint>,
    known: FxHashMap<Fingerprint, u32>,
    constants: FxHashMap<u64, u32>,
    overflowed: bool,
}

impl Circuit {
    /// The number in row `row` of the frame that the circuit will run on.
    pub fn input(&self, row: usize) -> Value<'_> {
        let node = Node { operation: Operation::Input, operands: [row as u32, 0, 0] };
        self.intern(node, Fingerprint::opaque(node))
    }

    /// One input for each of `rows`.
    pub fn inputs(&self, rows: impl IntoIterator<Item = usize>) -> Vec<Value<'_>> {
        rows.into_iter().map(|row| self.input(row)).collect()
    }

    /// A finite number.
    pub fn constant(&self, number: f64) -> Value<'_> {
        let bits = (number + 0.0).to_bits(); // Minus zero would read as true.
        if let Some(&node) = self.0.borrow().constants.get(&bits) {
            return Value { circuit: self, node };
        }
        let node = Node { operation: Operation::Constant, operands: [(bits >> 32) as u32, bits as u32, 0] };
        let value = self.intern(node, Fingerprint::of(number));
        self.0.borrow_mut().constants.insert(bits, value.node);
        value
    }

    /// Whether `operations` more would fit. Once some have not, the circuit's values mean nothing.
    pub fn room_for(&self, operations: usize) -> Result<(), TooLarge> {
        let record = self.0.borrow();
        if record.overflowed || record.nodes.len() + operations > MOST_OPERATIONS {
            return Err(TooLarge);
        }
        Ok(())
    }

    pub(crate) fn nodes(&self) -> Vec<Node> {
        self.0.borrow().nodes.clone()
    }

    fn apply(&self, operation: Operation, operands: [u32; 3]) -> Value<'_> {
        let node = Node { operation, operands };
        let record = self.0.borrow();
        let [a, b, _] = operands.map(|operand| record.fingerprints[operand as usize]);
        let [first, second, _] = operands.map(|operand| record.nodes[operand as usize].constant());
        drop(record);
        let (fingerprint, folded) = match operation {
            Operation::Add => (a + b, first.zip(second).map(|(a, b)| a + b)),
            Operation::Subtract => (a - b, first.zip(second).map(|(a, b)| a - b)),
            Operation::Multiply => (a * b, first.zip(second).map(|(a, b)| a * b)),
            Operation::Reciprocal => (a.reciprocal().unwrap_or(Fingerprint::opaque(node)), None),
            _ => (Fingerprint::opaque(node), None),
        };
        folded.map_or_else(|| self.intern(node, fingerprint), |number| self.constant(number))
    }

    fn intern(&self, node: Node, fingerprint: Fingerprint) -> Value<'_> {
        if node.constant().is_none()
            && let Some(number) = fingerprint.small()
        {
            return self.constant(number);
        }
        let record = &mut *self.0.borrow_mut();
        record.overflowed |= record.nodes.len() == MOST_OPERATIONS;
        if record.overflowed {
            return Value { circuit: self, node: 0 };
        }
        let node = *record.known.entry(fingerprint).or_insert_with(|| {
            record.nodes.push(node);
            record.fingerprints.push(fingerprint);
            record.nodes.len() as u32 - 1
        });
        Value { circuit: self, node }
    }
}
