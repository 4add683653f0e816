//! Runs a program on any processor. Each step covers several frames, which spreads the cost of reading it.

use pulp::{Arch, Simd, WithSimd};

use super::program::{Program, Step};
use super::{Float, Frames, Row};
use crate::circuit::{Node, Operation};

const FRAMES_AT_ONCE: usize = 4;

enum Instruction {
    /// The node's operands are slots.
    Compute {
        node: Node,
        slot: usize,
    },
    Store {
        slot: usize,
        row: usize,
    },
}

pub struct Interpreter {
    instructions: Vec<Instruction>,
    slots: usize,
    arch: Arch,
}

impl Interpreter {
    /// Gives each value a slot, which is used again after the value's last reading.
    pub fn new(program: &Program, arch: Arch) -> Self {
        let mut last_read = vec![0; program.nodes.len()];
        for (time, &step) in program.steps.iter().enumerate() {
            program.sources(step).for_each(|source| last_read[source] = time);
        }
        let (mut instructions, mut slots, mut vacant) = (Vec::new(), 0, Vec::new());
        let mut slot_of = vec![None; program.nodes.len()];
        for (time, &step) in program.steps.iter().enumerate() {
            let computed = if let Step::Compute { node } = step { Some(node) } else { None };
            for index in program.sources(step).chain(computed) {
                if slot_of[index].is_none() {
                    let slot = vacant.pop().unwrap_or(slots);
                    let mut node = program.nodes[index];
                    for operand in &mut node.operands[..node.operation.arity()] {
                        *operand = slot_of[*operand as usize].expect("operands come first") as u32;
                    }
                    instructions.push(Instruction::Compute { node, slot });
                    (slot_of[index], slots) = (Some(slot), slots.max(slot + 1));
                }
            }
            if let Step::Store { node, row } = step {
                instructions.extend(slot_of[node].map(|slot| Instruction::Store { slot, row }));
            }
            for source in program.sources(step).filter(|&source| last_read[source] == time) {
                vacant.extend(slot_of[source].take());
            }
        }
        Self { instructions, slots, arch }
    }

    pub fn run<T: Float>(&self, frames: &mut Frames<T>, chosen: &[usize]) {
        let mut slots = std::mem::take(&mut frames.scratch);
        slots.resize(slots.len().max(self.slots * chosen.len().min(FRAMES_AT_ONCE)), Row::splat(0.0));
        for chosen in chosen.chunks(FRAMES_AT_ONCE) {
            self.arch.dispatch(Pass { instructions: &self.instructions, frames, chosen, slots: &mut slots });
        }
        frames.scratch = slots;
    }
}

struct Pass<'a, T> {
    instructions: &'a [Instruction],
    frames: &'a mut Frames<T>,
    chosen: &'a [usize],
    slots: &'a mut [Row<T>],
}

impl<T: Float> WithSimd for Pass<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { instructions, frames, chosen, slots } = self;
        let width = chosen.len();
        for instruction in instructions {
            let (node, slot) = match *instruction {
                Instruction::Compute { node, slot } => (node, slot * width),
                Instruction::Store { slot, row } => {
                    (0..width).for_each(|at| frames[chosen[at]][row] = slots[slot * width + at]);
                    continue;
                }
            };
            macro_rules! each {
                (|$($name:ident $place:literal),*| $number:expr) => {
                    for at in 0..width {
                        $(let $name = &slots[node.operands[$place] as usize * width + at].0;)*
                        slots[slot + at] = Row::from_fn(|lane| {
                            $(let $name = $name[lane];)*
                            $number
                        });
                    }
                };
            }
            match node.operation {
                Operation::Input => {
                    (0..width)
                        .for_each(|at| slots[slot + at] = frames[chosen[at]][node.operands[0] as usize]);
                }
                Operation::Constant => {
                    slots[slot..][..width].fill(Row::splat(node.constant().unwrap_or(0.0)))
                }
                Operation::Copy | Operation::Exponential => each!(|a 0| a),
                Operation::Add => each!(|a 0, b 1| a + b),
                Operation::Subtract => each!(|a 0, b 1| a - b),
                Operation::Multiply => each!(|a 0, b 1| a * b),
                Operation::Reciprocal => each!(|a 0| T::from_f64(1.0) / a),
                Operation::MultiplyAdd => each!(|a 0, b 1, c 2| a * b + c),
                Operation::MultiplySubtract => each!(|a 0, b 1, c 2| c - a * b),
                Operation::Min => each!(|a 0, b 1| if a < b { a } else { b }),
                Operation::Max => each!(|a 0, b 1| if a > b { a } else { b }),
                Operation::Below => each!(|a 0, b 1| T::from_bool(a < b)),
                Operation::AtMost => each!(|a 0, b 1| T::from_bool(a <= b)),
                Operation::And => each!(|a 0, b 1| T::from_bool(a.to_bool() & b.to_bool())),
                Operation::Or => each!(|a 0, b 1| T::from_bool(a.to_bool() | b.to_bool())),
                Operation::AndNot => each!(|a 0, b 1| T::from_bool(!a.to_bool() & b.to_bool())),
                Operation::Select => each!(|a 0, b 1, c 2| if a.to_bool() { b } else { c }),
            }
        }
    }
}
