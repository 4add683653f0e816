//! Decides which values stay in registers: when one must go, it is that which is read latest (Belady).

use super::program::{Program, Step};
use crate::circuit::Operation;

const NEVER: u32 = u32::MAX;

/// Where a value can be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Register(usize),
    Frame(usize),
    Constant(usize),
    Scratch(usize),
}

/// A step on places. Only the last source can lie in memory, and only a copy can write to memory. The
/// sources of a fused multiplication or a `Select` begin with its last operand.
/// The target of a `Reciprocal` holds 1 beforehand.
pub struct Instruction {
    pub operation: Operation,
    pub target: Place,
    pub sources: [Place; 3],
}

pub struct Allocation<'a> {
    pub instructions: Vec<Instruction>,
    pub constants: Vec<f64>,
    /// How many scratch places are used.
    pub scratch: usize,
    program: &'a Program,
    /// Whether `Select` overwrites its last operand, as a fused multiplication does its addend.
    selects_in_place: bool,
    /// For each node, the times at which it is yet to be read, latest first.
    readings: Vec<Vec<u32>>,
    /// The node in each register, and the place of each node in memory.
    held: Vec<Option<usize>>,
    homes: Vec<Option<Place>>,
    vacant: Vec<usize>,
}

impl<'a> Allocation<'a> {
    pub fn new(program: &'a Program, registers: usize, selects_in_place: bool) -> Self {
        let mut readings = vec![Vec::new(); program.nodes.len()];
        for (time, &step) in program.steps.iter().enumerate().rev() {
            program.sources(step).for_each(|source| readings[source].push(time as u32));
        }
        let mut constants = vec![1.0];
        let homes = program.nodes.iter().zip(&readings).map(|(node, readings)| match node.constant() {
            Some(number) if !readings.is_empty() => {
                constants.push(number);
                Some(Place::Constant(constants.len() - 1))
            }
            _ => (node.operation == Operation::Input).then_some(Place::Frame(node.operands[0] as usize)),
        });
        let (homes, held) = (homes.collect(), vec![None; registers]);
        let (instructions, vacant) = (Vec::with_capacity(2 * program.steps.len()), Vec::new());
        let mut all = Self {
            instructions,
            constants,
            scratch: 0,
            program,
            selects_in_place,
            readings,
            held,
            homes,
            vacant,
        };
        for &step in &program.steps {
            match step {
                Step::Compute { node } => all.compute(node),
                Step::Store { node, row } => {
                    let source = all.load(node, &[]);
                    all.copy(Place::Frame(row), source);
                    all.readings[node].pop();
                    all.release(node);
                    // Each row is written once, so the value can be read back from there.
                    all.homes[node].get_or_insert(Place::Frame(row));
                }
            }
        }
        all
    }

    fn compute(&mut self, index: usize) {
        let node = self.program.nodes[index];
        let mut sources: Vec<usize> = node.sources().collect();
        let fused = matches!(node.operation, Operation::MultiplyAdd | Operation::MultiplySubtract);
        let in_place = fused || (node.operation == Operation::Select && self.selects_in_place);
        if sources.len() == 3 {
            sources.rotate_right(1);
        }
        let last = sources.len() - 1;
        let commutes = fused
            || matches!(
                node.operation,
                Operation::Add | Operation::Multiply | Operation::And | Operation::Or
            );
        if commutes && self.register(sources[last - 1]).is_none() {
            sources.swap(last - 1, last);
        }

        let mut places = [Place::Register(0); 3];
        for (at, &source) in sources.iter().enumerate() {
            // A value that would be evicted before its next reading is read where it lies.
            let again = self.readings[source].iter().rev().nth(1).copied().unwrap_or(NEVER);
            places[at] = match (self.register(source), self.homes[source]) {
                (None, Some(home))
                    if at == last && again >= self.victim(&sources).1.min(self.soon(source)) =>
                {
                    home
                }
                _ => self.load(source, &sources),
            };
        }
        sources.iter().for_each(|&source| _ = self.readings[source].pop());
        let target = if in_place && self.readings[sources[0]].is_empty() {
            places[0]
        } else if in_place || node.operation == Operation::Reciprocal {
            let target = self.vacate(&sources);
            self.copy(target, if in_place { places[0] } else { Place::Constant(0) });
            target
        } else {
            let dying = (0..=last).find(|&at| {
                self.readings[sources[at]].is_empty() && matches!(places[at], Place::Register(_))
            });
            dying.map_or_else(|| self.vacate(&[]), |at| places[at])
        };
        sources.iter().for_each(|&source| self.release(source));
        self.instructions.push(Instruction { operation: node.operation, target, sources: places });
        self.hold(target, index);
    }

    /// Values read later than this are not worth a register, as newer ones are likely to need it first.
    fn soon(&self, node: usize) -> u32 {
        self.readings[node].last().map_or(0, |now| now + 8)
    }

    fn register(&self, node: usize) -> Option<usize> {
        self.held.iter().position(|&held| held == Some(node))
    }

    fn hold(&mut self, place: Place, node: usize) {
        if let Place::Register(register) = place {
            self.held[register] = Some(node);
        }
    }

    fn copy(&mut self, target: Place, source: Place) {
        self.instructions.push(Instruction { operation: Operation::Copy, target, sources: [source; 3] });
    }

    /// Brings `node` into a register, and leaves those of `kept` alone.
    fn load(&mut self, node: usize, kept: &[usize]) -> Place {
        self.register(node).map(Place::Register).unwrap_or_else(|| {
            let target = self.vacate(kept);
            self.copy(target, self.homes[node].expect("a value is in a register or in memory"));
            self.hold(target, node);
            target
        })
    }

    /// The register that is best given up, and when its value is next read.
    fn victim(&self, kept: &[usize]) -> (usize, u32) {
        let next = |held: &Option<usize>| match *held {
            Some(node) if kept.contains(&node) => 0,
            Some(node) => self.readings[node].last().map_or(NEVER, |time| time + 1),
            None => NEVER,
        };
        self.held.iter().map(next).enumerate().max_by_key(|choice| choice.1).expect("there are registers")
    }

    fn vacate(&mut self, kept: &[usize]) -> Place {
        let register = self.victim(kept).0;
        if let Some(node) = self.held[register].take().filter(|&node| self.homes[node].is_none()) {
            let slot = self.vacant.pop().unwrap_or(self.scratch);
            self.scratch = self.scratch.max(slot + 1);
            self.homes[node] = Some(Place::Scratch(slot));
            self.copy(Place::Scratch(slot), Place::Register(register));
        }
        Place::Register(register)
    }

    /// Frees the places of `node` if it will not be read again.
    fn release(&mut self, node: usize) {
        if self.readings[node].is_empty() {
            if let Some(register) = self.register(node) {
                self.held[register] = None;
            }
            if let Some(Place::Scratch(slot)) = self.homes[node].take() {
                self.vacant.push(slot);
            }
        }
    }
}
